"""Registers the periodic jobs for topic matching and IndexNow."""

from datetime import timedelta

from aggregator.jobs.sweeps import Sweep, register

register(Sweep("topics", "digest.publication.topic_matching.match_topics", every=timedelta(minutes=2)))
register(Sweep("outlets", "digest.web.indexnow.submit_changed_urls", every=timedelta(minutes=15)))
