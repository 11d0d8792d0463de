"""Outbound links: extracting and storing them, and collecting the pages that they lead to."""
