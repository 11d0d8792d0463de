"""Admin screens for sources, their fetch log, and rules."""
