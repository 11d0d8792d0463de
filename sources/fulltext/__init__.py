"""Downloading an article's page and extracting its text."""
