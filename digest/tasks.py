"""Runs items through the pipeline, for both background sweeps and management commands."""

import time
from collections.abc import Callable

from aggregator.jobs.sweeps import stopping, wake
from digest.assess.category_updates import awaiting_meaning
from digest.assess.field_changes import apply_changed_field
from digest.assess.pipeline import assess_waiting
from digest.assess.rule_changes import apply_changed_rules
from digest.models import Membership
from sources.item_queue import waiting
from sources.models import Stage
from sources.tasks import read_waiting

# A command has no other work to yield to, and each batch makes a few queries for every source in it.
BATCH, COMMAND_BATCH = 200, 500
SWEEP_SECONDS = 120
Progress = Callable[[int, int], None]


def read_and_assess() -> bool:
    """The "read" sweep."""
    deadline = time.monotonic() + SWEEP_SECONDS
    apply_changed_rules()
    apply_changed_field()
    while not stopping():
        read, assessed = read_waiting(BATCH), assess_waiting(BATCH)
        if assessed:
            wake("group")
        if not (read or assessed):
            break
        if time.monotonic() > deadline:
            return True
    return False


def backlog() -> int:
    """Count the items that are not yet in a story, or whose grouping or meaning has still to be judged."""
    queued = sum(waiting(stage).count() for stage in (Stage.NEW, Stage.READ, Stage.ASSESSED))
    return queued + Membership.objects.filter(unsettled=True).count() + awaiting_meaning().count()


def drain(stage: Stage, step: Callable[[int], int], progress: Progress) -> int:
    """Runs one stage in the foreground until nothing more can be taken."""
    done, total = 0, waiting(stage).count()
    while handled := step(COMMAND_BATCH):
        done += handled
        progress(done, max(done, total))
    return done
