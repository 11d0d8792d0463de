"""The read layer for everything public. It alone decides what is visible, and returns frozen records."""
