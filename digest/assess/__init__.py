"""Assesses each item: its relevance, score, category, tags and summary."""
