"""Groups articles about the same event into stories."""
