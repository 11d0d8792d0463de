"""The parts of fit_ranker.py."""
