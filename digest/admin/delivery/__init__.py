"""Admin screens for subscribers, channels, and the delivery of each issue."""
