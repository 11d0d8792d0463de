"""Parsing dates, URLs and HTML."""
