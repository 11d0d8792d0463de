"""Registers the nightly job and the monitoring job."""

from datetime import timedelta

from aggregator.jobs.sweeps import Sweep, register

register(Sweep("nightly", "digest.operations.nightly.run_nightly", every=timedelta(minutes=10)))
register(Sweep("watch", "digest.operations.monitor.check_and_alert", every=timedelta(minutes=5)))
