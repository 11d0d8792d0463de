"""The nightly job: a backup, and then pruning. If a night was missed, it runs as soon as possible."""

from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.utils import timezone, translation

from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.jobs.sweeps import stopping
from aggregator.text.language import locale_of
from aggregator.text.messages import stored_message
from digest.editorial.audit import ActionRefused
from digest.models import Housekeeping, Publication, Subscriber
from digest.operations import STATUS_PAGE
from sources.models import Source
lazy from digest.operations.backups import storage
lazy from digest.operations.retention import prune

RUN_AT = time(3)
TRY_AGAIN_AFTER = timedelta(hours=1)
ALERT = "backup"


class BackupInterrupted(Exception):
    pass


def last_night(now: datetime, zone: ZoneInfo) -> datetime:
    today = now.astimezone(zone).date()
    nights = (datetime.combine(today - timedelta(days=back), RUN_AT, zone) for back in (0, 1))
    return next(night for night in nights if night.timestamp() <= now.timestamp())


def had_content(by: datetime) -> bool:
    sources = Source.objects.filter(is_sample=False, created_at__lt=by)
    return sources.exists() or Subscriber.objects.filter(created_at__lt=by).exists()


def _since(done_at: datetime | None, start: datetime, now: datetime) -> bool:
    """Whether the work was done since `start`.

    A future time was written while the clock was wrong, and does not count.
    """
    return done_at is not None and start <= done_at <= now


def run_nightly(now: datetime | None = None) -> None:
    """The "nightly" sweep."""
    now, state, publication = now or timezone.now(), Housekeeping.current(), Publication.current()
    night = last_night(now, publication.zone)
    due = state.backups_kept and had_content(night) and not _since(state.backed_up_at, night, now)
    with translation.override(locale_of(publication.language)):
        if state.backup_wanted:
            _back_up("asked", "", state, now)
        elif due and not _since(state.backup_tried_at, now - TRY_AGAIN_AFTER, now):
            _back_up("nightly", str(night.date()), state, now)
        elif not state.backups_kept:
            resolve_alert(ALERT)
    if had_content(night) and not _since(state.pruned_at, night, now):
        prune(now)
        if not stopping():
            Housekeeping.objects.update(pruned_at=now)


def _back_up(kind: str, name: str, state: Housekeeping, now: datetime) -> None:

    def give_way(done: int, total: int) -> None:
        if stopping():
            raise BackupInterrupted

    # Recorded first, so that a backup which crashes its worker is not restarted every few minutes.
    Housekeeping.objects.update(backup_tried_at=now, backup_wanted=False)
    try:
        storage.create_and_rotate(kind, name, state.backups_kept if name else storage.KEPT_OF_OTHER_KINDS, give_way)
    except BackupInterrupted:
        Housekeeping.objects.update(backup_tried_at=None)
    except ActionRefused as refusal:
        raise_alert(ALERT, stored_message("The backup failed. %(why)s", why=str(refusal)), STATUS_PAGE)
    else:
        Housekeeping.objects.update(backed_up_at=now, backup_tried_at=None)
        resolve_alert(ALERT)
