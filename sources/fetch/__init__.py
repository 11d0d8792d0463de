"""Fetching sources: the schedule, per-host politeness, requests and their results."""
