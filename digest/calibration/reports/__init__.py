"""Maintenance reports for editors: source value, missed stories, keywords and summary corrections."""

from datetime import timedelta

MONTH = timedelta(days=30)
MAX_LINES = 15
