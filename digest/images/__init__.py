"""Prepares the images that issues print: the logo, editors' uploads, and the image of the top story."""
