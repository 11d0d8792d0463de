"""Admin screens for issues and editions."""
