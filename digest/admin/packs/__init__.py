"""Admin screens for packs."""
