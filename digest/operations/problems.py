"""Detects current problems that no other module reports. Each message gives the fix."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db.models import Exists, OuterRef

from aggregator.jobs.models import Alert, Pause, Progress, SweepState
from aggregator.jobs.pause import PAUSE_MESSAGES, Switch, paused
from aggregator.jobs.sweeps import SWEEPS
from aggregator.text.messages import StoredMessage, stored_message
from digest.delivery.actions import delivery_page
from digest.models import Delivery, Housekeeping, Mailing
from digest.operations import STATUS_PAGE, nightly, system_status
from digest.operations.backlogs import ITEM_STAGES, backlogs, failing_sources, recent_issues
from digest.operations.stored_secrets import undecryptable_secrets
from sources.tasks import pollable_sources
lazy from aggregator.llm.embeddings import download

# The prefix of the cause of every alert that is raised for one of these problems.
PREFIX = "watch "
GRACE_PERIOD = timedelta(minutes=9)
MAX_BACKLOG_AGE = timedelta(hours=1)
LONG_PAUSE = timedelta(days=1)
BACKUP_OVERDUE = timedelta(days=2)
MIN_FAILING_FOR_OUTAGE = 3
MANY_FAILING = 1 / 5
EMBEDDING = "embedding model"


@dataclass(frozen=True)
class SystemProblem:
    """A current problem. It becomes an alert once it has lasted for `patience`."""

    cause: str
    message: StoredMessage
    link: str = STATUS_PAGE
    patience: timedelta = GRACE_PERIOD


def find_problems(now: datetime) -> list[SystemProblem]:
    looks = (
        cluster_problems,
        _disks,
        _sweeps,
        _pipeline,
        _outage,
        _embedding_model,
        _backup,
        _unsent,
        _pauses,
        _secrets,
    )
    return [trouble for look in looks for trouble in look(now)]


def cluster_problems(now: datetime) -> Iterator[SystemProblem]:
    for name in system_status.silent_clusters():
        sentence = stored_message(
            "The %(name)s workers are not running. Start `copydesk serve`, or read the log.", name=name
        )
        yield SystemProblem(f"cluster {name}", sentence)


def low_disk_problems(least: int) -> Iterator[SystemProblem]:
    for folder, free in system_status.free_bytes().items():
        if free < least:
            sentence = stored_message(
                "The disk that holds %(folder)s has %(free)s MB left. Make room, or keep fewer backups.",
                folder=str(folder),
                free=free // 1_000_000,
            )
            yield SystemProblem(f"disk {folder}"[:150], sentence, patience=timedelta())


def _disks(now: datetime) -> Iterator[SystemProblem]:
    # Double the limit while an alert is open, so that a disk which hovers at the limit raises only one.
    told = Alert.objects.filter(cause__startswith=f"{PREFIX}disk ", resolved_at=None).exists()
    return low_disk_problems(system_status.MIN_FREE_BYTES * (2 if told else 1))


def _is_open(cause: str) -> bool:
    return Alert.objects.filter(cause=cause, resolved_at=None).exists()


def _sweeps(now: datetime) -> Iterator[SystemProblem]:
    for state in SweepState.objects.filter(name__in=list(SWEEPS)).exclude(error=""):
        sentence = stored_message(
            "The job “%(name)s” is failing (%(error)s). The log has the details.", name=state.name, error=state.error
        )
        yield SystemProblem(f"sweep {state.name}", sentence)


def _pipeline(now: datetime) -> Iterator[SystemProblem]:
    queues = [each for each in backlogs() if each.step in ITEM_STAGES]
    # A cluster that is down has its own alert.
    if any(each.age > MAX_BACKLOG_AGE for each in queues) and not system_status.silent_clusters():
        sentence = stored_message(
            "Processing is more than an hour behind. Articles waiting: %(count)s. Status shows at which stage.",
            count=sum(each.waiting for each in queues),
        )
        yield SystemProblem("backlog", sentence, patience=3 * GRACE_PERIOD)
    if aside := sum(each.failed for each in queues):
        sentence = stored_message(
            "Articles whose processing failed three times: %(count)s. You can retry them under Status.", count=aside
        )
        yield SystemProblem("set aside", sentence)


def _outage(now: datetime) -> Iterator[SystemProblem]:
    """Detect that many sources are failing.

    Each source's own alert waits for its health to fall, which is too late for our outage.
    """
    failing, total = failing_sources().count(), pollable_sources().count()
    if failing < MIN_FAILING_FOR_OUTAGE:
        return
    if failing * 2 > total and not pollable_sources().filter(last_success_at__gte=now - MAX_BACKLOG_AGE / 2).exists():
        sentence = stored_message(
            "No source can be fetched. Check this machine's network, COPYDESK_NETWORKS and COPYDESK_PROXY."
        )
        yield SystemProblem("outage", sentence, "/admin/sources/fetchrun/")
    elif failing >= total * MANY_FAILING:
        sentence = stored_message("%(failing)s of %(total)s sources are failing.", failing=failing, total=total)
        yield SystemProblem(
            "failing sources", sentence, "/admin/sources/source/?state=failing", patience=MAX_BACKLOG_AGE
        )


def _embedding_model(now: datetime) -> Iterator[SystemProblem]:
    last = Progress.objects.filter(name=EMBEDDING).exclude(state=Progress.State.DONE).first()
    # A download that is being retried has not recovered yet.
    failed = last and (last.state == Progress.State.FAILED or _is_open(PREFIX + EMBEDDING))
    if last and failed and download.configured_model_key() and not download.is_ready():
        sentence = stored_message(
            "%(why)s Stories are grouped by words alone. To do without it, set COPYDESK_EMBEDDING_MODEL to off.",
            why=last.message,
        )
        yield SystemProblem(EMBEDDING, sentence)


def _backup(now: datetime) -> Iterator[SystemProblem]:
    """Detect an overdue backup, such as one that never finishes. A backup that fails raises its own alert."""
    state = Housekeeping.current()
    stale = state.backed_up_at is None or now - state.backed_up_at > BACKUP_OVERDUE
    if state.backups_kept and stale and nightly.had_content(now - BACKUP_OVERDUE) and not _is_open(nightly.ALERT):
        sentence = stored_message("No backup has been made for two days. Run `copydesk backup FILE` to see why.")
        yield SystemProblem("backup", sentence, patience=2 * MAX_BACKLOG_AGE)


def _unsent(now: datetime) -> Iterator[SystemProblem]:
    """Detect a published issue whose sending is paused. The schedule reports an issue that was never published."""
    if paused(Switch.SENDING):
        return
    waiting = Delivery.objects.filter(digest=OuterRef("pk"), state=Delivery.State.WAITING)
    for digest in recent_issues().filter(Exists(waiting), mailing__pause=Mailing.Pause.EDITOR):
        sentence = stored_message(
            "%(issue)s is published, but its sending is paused. Resume it to send it.", issue=str(digest)
        )
        yield SystemProblem(f"unsent {digest.pk}", sentence, delivery_page(digest), 3 * GRACE_PERIOD)


def _secrets(now: datetime) -> Iterator[SystemProblem]:
    for kind, message, link in undecryptable_secrets():
        yield SystemProblem(f"secrets {kind}", message, link, patience=timedelta())


def _pauses(now: datetime) -> Iterator[SystemProblem]:
    for pause in Pause.objects.filter(since__lt=now - LONG_PAUSE):
        yield SystemProblem(f"paused {pause.switch}", PAUSE_MESSAGES[Switch(pause.switch)], patience=timedelta())
