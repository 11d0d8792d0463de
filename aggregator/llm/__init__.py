"""Clients for LLMs and for the local embedding model."""
