"""Registers the periodic jobs that fetch sources and check their health."""

from datetime import timedelta

from aggregator.jobs.sweeps import Sweep, register

register(Sweep("fetch", "sources.tasks.fetch_sweep", shared=True))
register(Sweep("page-retries", "sources.tasks.requeue_postponed_pages"))
register(Sweep("follow-links", "sources.discovery.follow.follow_links", every=timedelta(minutes=5)))
register(Sweep("health", "sources.health.monitor.check_all_sources", every=timedelta(hours=1)))
register(Sweep("reference-pages", "sources.newsletters.pages.fetch_issue_pages", every=timedelta(hours=1)))
register(Sweep("newsletters", "sources.newsletters.messages.process_messages", every=timedelta(minutes=5)))
