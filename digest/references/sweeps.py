"""Registers the background sweep for references."""

from datetime import timedelta

from aggregator.jobs.sweeps import Sweep, register

register(Sweep("references", "digest.references.tasks.sweep", "think", every=timedelta(minutes=15)))
