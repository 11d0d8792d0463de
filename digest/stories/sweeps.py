"""Registers the background sweeps for grouping."""

from datetime import timedelta

from aggregator.jobs.sweeps import Sweep, register

register(Sweep("group", "digest.stories.grouping.sweep", "think"))
register(Sweep("categories", "digest.assess.category_updates.update_categories", "think"))
# Not on the `think` cluster, because it must run when that cluster is behind or down.
register(Sweep("provisional", "digest.stories.provisional.create_overdue_stories"))
register(Sweep("heat", "digest.stories.denormalize.decay_heat", every=timedelta(minutes=10)))
