"""Builds a balanced draft of an issue from stories."""
