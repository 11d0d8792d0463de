"""Turning fetched entries into stored items, without duplicates."""
