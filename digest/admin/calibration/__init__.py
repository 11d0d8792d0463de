"""Admin screens for labelling, evaluation, training, replays and maintenance reports."""
