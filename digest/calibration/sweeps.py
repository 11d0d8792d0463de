"""Registers the background sweeps for training and evaluation."""

from aggregator.jobs.sweeps import Sweep, register

register(Sweep("learn", "digest.calibration.tasks.sweep", "think"))
register(Sweep("bench", "digest.calibration.tasks.advance_llm_runs"))
