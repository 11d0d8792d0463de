"""The background tasks for training and evaluation. Each imports its heavy libraries only when it has work."""

import time
from datetime import timedelta

from django.utils import timezone

from aggregator.jobs.leases import hold_lease
from aggregator.jobs.shares import model_job
from digest.calibration import pending, runs
from digest.calibration.labels_from_decisions import collect_examples
from digest.models import Digest, Run
lazy from digest.calibration import embeddings, train
lazy from digest.calibration.predict import apply_trained_models

LEASE, WAIT_FOR_LEASE = "learning", 120
WAIT_FOR_MODEL = 5
APPLYING_SECONDS = 20
DRIFT_EVERY = timedelta(days=7)


def sweep() -> bool:
    """Does one short step at a time, because grouping shares this worker."""
    with hold_lease(LEASE) as ours:
        return ours and (
            collect_examples() or _apply() or _train() or _report_drift() or runs.advance_run(Run.State.WAITING)
        )


def train_and_apply_now() -> None:
    """Trains whatever is due and applies it, in the foreground."""
    with hold_lease(LEASE, WAIT_FOR_LEASE) as ours:
        while ours and (collect_examples() or _train() or _apply()):
            pass


def advance_llm_runs() -> bool:
    if runs.advance_run(Run.State.TO_PRICE):
        return True
    if not Run.objects.filter(state=Run.State.ASKING).exists():
        return False
    with model_job().hold_all(WAIT_FOR_MODEL) as ours:
        return ours and runs.advance_run(Run.State.ASKING)


def _apply() -> bool:
    if not pending.stale_assessments().exists():
        return False

    deadline = time.monotonic() + APPLYING_SECONDS
    while apply_trained_models() and time.monotonic() < deadline:
        pass
    return True


def _train() -> bool:
    if not (skills := pending.skills_to_train(timezone.now())):
        return False

    if not embeddings.embed_stored():
        train.train_models(skills)
    return True


def _report_drift() -> bool:
    week_ago = timezone.now() - DRIFT_EVERY
    if Run.objects.filter(kind=Run.Kind.DRIFT, made_at__gt=week_ago).exists():
        return False
    if is_due := Digest.objects.filter(edition__is_sample=False, published_at__lt=week_ago).exists():
        runs.start_run(Run.Kind.DRIFT)
    return is_due
