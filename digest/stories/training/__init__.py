"""Fitting and evaluating the clustering weights on labelled data."""
