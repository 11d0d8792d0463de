"""Evaluations on labelled examples.

Each module returns a plain dict that both the admin and the `evaluate` command show.
"""
