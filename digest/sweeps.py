"""Registers the sweeps of the pipeline and the schedule."""

from datetime import timedelta

from aggregator.jobs.sweeps import Sweep, register

register(Sweep("read", "digest.tasks.read_and_assess", shared=True))
register(Sweep("schedule", "digest.schedule.run_schedule"))
register(Sweep("round", "digest.schedule.collect_for_issues", every=timedelta(minutes=5)))
register(Sweep("draft-now", "digest.draft_now.draft_now", every=timedelta(minutes=5)))
register(Sweep("field", "digest.field.proposal.make_proposal", "think"))
register(Sweep("quality", "digest.assess.pipeline.update_source_quality", every=timedelta(hours=1)))
