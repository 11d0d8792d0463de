"""The "fetch and draft now" job: fetches every source and drafts one edition, recording its progress in a row."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial

from django.utils import timezone

from aggregator.db.bulk import chunks
from aggregator.jobs.models import Progress
from aggregator.jobs.progress import report_progress
from aggregator.jobs.sweeps import stopping, wake
from aggregator.text.messages import StoredMessage, stored_message
from digest.assess.category_updates import awaiting_meaning
from digest.assess.field_changes import apply_changed_field
from digest.compose.send_times import DAY, is_issue_day, is_skipped
from digest.editorial import draft_entries
from digest.editorial.audit import ActionRefused
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Digest, Edition, Publication
from digest.stories.provisional import create_provisional_stories
from digest.tasks import backlog
from sources.item_queue import waiting
from sources.models import Stage
from sources.tasks import fetch_sources, pollable_sources

JOB = "draft-now"
# Seconds without progress after which the draft is built from what is ready. The longer timeout applies while more
# than MAX_UNGROUPED articles have no group, because loading the embedding model or one batch can take minutes.
STALL_TIMEOUT, GROUPING_STALL_TIMEOUT = 90, 900
MAX_UNGROUPED = 10


def job_name(edition: Edition) -> str:
    return f"{JOB}-{edition.pk}"


def request_draft(actor: Actor, edition: Edition) -> None:
    require_role(actor, Role.EDITOR)
    if edition not in _requested():
        report_progress(job_name(edition), stored_message("Waiting for a worker"))
    wake(JOB)


def _requested() -> list[Edition]:
    running = set(Progress.objects.filter(state=Progress.State.RUNNING).values_list("name", flat=True))
    return [edition for edition in Edition.objects.filter(is_sample=False) if job_name(edition) in running]


def _report(message: StoredMessage, done: int = 0, total: int = 0) -> None:
    for edition in _requested():
        report_progress(job_name(edition), message, done, total)


def date_to_draft(edition: Edition) -> date:
    """The edition's first day, from today, that is not skipped and whose issue has not been approved."""
    today = timezone.localdate(timezone=Publication.current().zone)
    finished = set(edition.issues.filter(date__gte=today).exclude(state=Digest.State.DRAFT).dates("date", "day"))
    days = (today + ahead * DAY for ahead in range(400))
    return next(
        (d for d in days if is_issue_day(edition, d) and not is_skipped(edition, d) and d not in finished), today
    )


def draft_now() -> None:
    """The "draft-now" sweep. It does nothing unless an editor has asked, and starts again if a restart interrupted
    it.
    """
    if not (editions := _requested()):
        return
    with _reporting_failure(editions):
        fetch_sources(everything=True, progress=partial(_report, stored_message("Fetching the sources")))
        _wait_for_other_fetches()
        _wait_for_the_pipeline()
    for edition in [] if stopping() else _requested():
        with _reporting_failure([edition]):
            report_progress(job_name(edition), stored_message("Drafting"))
            draft_entries.build(None, edition, date_to_draft(edition))
            report_progress(job_name(edition), stored_message("The draft is ready"), state=Progress.State.DONE)


@contextmanager
def _reporting_failure(editions: list[Edition]) -> Iterator[None]:
    try:
        yield
    except Exception as fault:
        message = stored_message("It could not be drafted: %(why)s", why=str(fault))
        for edition in editions:
            report_progress(job_name(edition), message, state=Progress.State.FAILED)
        if not isinstance(fault, ActionRefused):
            raise


def _wait_for_other_fetches() -> None:
    """Wait for the sources that the "fetch" sweep had leased, which `fetch_sources` skips."""
    leased = list(pollable_sources().filter(leased_until__gt=timezone.now()).values_list("lease", flat=True).distinct())
    deadline = time.monotonic() + GROUPING_STALL_TIMEOUT
    while not stopping() and time.monotonic() < deadline:
        if not pollable_sources().filter(lease__in=leased, leased_until__gt=timezone.now()).exists():
            return
        time.sleep(0.5)


def _wait_for_the_pipeline() -> None:
    apply_changed_field()
    wake("read")
    total, previous_counts, progressed_at = 0, (0, 0, 0), time.monotonic()
    while (remaining := backlog()) and not stopping():
        total = max(total, remaining)
        unread, unassessed, assessed = (waiting(stage).count() for stage in (Stage.NEW, Stage.READ, Stage.ASSESSED))
        if (counts := (remaining, unread, unassessed)) != previous_counts:
            previous_counts, progressed_at = counts, time.monotonic()
            message = stored_message("Reading, scoring and grouping the articles")
            _report(message, 2 * total - remaining - unread, 2 * total)
        timeout = GROUPING_STALL_TIMEOUT if unread + unassessed + assessed > MAX_UNGROUPED else STALL_TIMEOUT
        if time.monotonic() - progressed_at >= timeout:
            # Only an article with a story can be drafted.
            for item_ids in chunks(list(waiting(Stage.ASSESSED).values_list("pk", flat=True))):
                create_provisional_stories(item_ids)
            return
        if remaining == awaiting_meaning().count():
            wake("categories")
        time.sleep(0.5)
