"""Settings that are read from the environment, with one module for each subject."""
