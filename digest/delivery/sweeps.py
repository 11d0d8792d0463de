"""Registers the periodic jobs for delivery, watchlists and bounces, and the preflight checks for mail."""

from datetime import timedelta

from aggregator.jobs.sweeps import Sweep, register
from digest.compose import preflight

register(Sweep("deliver", "digest.delivery.sending.sweep", shared=True))
register(Sweep("watchlists", "digest.delivery.watchlists.notify_watchers"))
register(Sweep("bounces", "digest.delivery.mail.returned.read_returned_mail", every=timedelta(minutes=10)))
preflight.register("digest.delivery.checks.mail_findings")
