"""Compares our issues with those of reference newsletters, and learns from what they print."""
