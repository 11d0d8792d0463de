"""Classifies items by what kind of text they are."""
