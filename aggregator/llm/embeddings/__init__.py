"""Downloads, converts and runs the local embedding model."""
