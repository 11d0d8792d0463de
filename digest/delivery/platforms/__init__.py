"""Sends issues to publishing platforms, such as Ghost and WordPress, as posts."""
