"""Scoring each source's health, and alerting editors to failing ones."""
