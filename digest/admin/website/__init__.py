"""Admin screens for the readers' site."""
