"""Deciding how important a story is."""
