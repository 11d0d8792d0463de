"""The schedule: collect two hours before an edition's send time, draft one hour before, and publish on time.

Each step looks at the rows to see whether it is still to be done, so a restart or a change of the clock neither
skips an issue nor makes it twice.
"""

import logging
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from django.db.models import Min, QuerySet
from django.urls import reverse
from django.utils import timezone

from aggregator.jobs.alerts import raise_alert
from aggregator.jobs.leases import CLOCK_TOLERANCE, hold_lease
from aggregator.jobs.models import Alert
from aggregator.jobs.sweeps import stopping, wake
from aggregator.text.messages import StoredMessage, stored_message
from digest.compose.drafts import rerank_stories
from digest.compose.send_times import DAY, SendSlot, current_slot, is_skipped, slot_of
from digest.compose.types import InfeasibleDraft
from digest.editorial import draft_entries
from digest.editorial.approve import PreflightBlocked, alert_cause, approve, is_due, publish
from digest.editorial.audit import ActionRefused
from digest.models import Digest, Edition, Publication
from digest.stories.embedding_download import embeddings_are_pending, ready_model_key
from digest.stories.locked import GROUPING_LEASE
from digest.tasks import backlog
from sources.models import Source
from sources.tasks import fetch_sources

# After a late start, the draft waits this long for collection and the pipeline, and no longer.
MAX_PIPELINE_WAIT = timedelta(minutes=15)
logger = logging.getLogger(__name__)


def _scheduled() -> QuerySet[Edition]:
    return Edition.objects.filter(enabled=True, is_sample=False)


def _current_slot(edition: Edition, now: datetime, zone: ZoneInfo) -> SendSlot | None:
    """The edition's current slot, or that of an issue of the same or a later date which has its own send time."""
    usual = current_slot(edition, now, zone)
    dates = (usual.date if usual else now.astimezone(zone).date(), now.astimezone(zone).date() + DAY)
    for digest in edition.issues.filter(date__range=dates).exclude(send_time=None):
        if (own := slot_of(digest, zone)).collect_at <= now:
            return own
        if usual and usual.date == digest.date:
            return None
    return usual


def _due(now: datetime) -> list[tuple[Edition, SendSlot]]:
    """Return the editions' current slots, leaving out issues that were due before the edition, or any source,
    existed.
    """
    since = Source.objects.filter(is_sample=False).aggregate(at=Min("created_at"))["at"]
    zone = Publication.current().zone
    slots = [(edition, _current_slot(edition, now, zone)) for edition in _scheduled()] if since else []
    return [(e, s) for e, s in slots if s and s.send_at > max(since, e.created_at) and not is_skipped(e, s.date)]


def _collected(at: datetime | None, slot: SendSlot) -> bool:
    """A time in the future was stored while the clock was fast, and does not count."""
    return at is not None and slot.collect_at <= at <= timezone.now() + CLOCK_TOLERANCE


def collect_for_issues() -> None:
    """The "round" sweep: fetch every source before an issue, in addition to regular polling."""
    due = [edition.pk for edition, slot in _due(timezone.now()) if not _collected(edition.round_finished_at, slot)]
    if due:
        fetch_sources(everything=True)
        if not stopping():
            Edition.objects.filter(pk__in=due).update(round_finished_at=timezone.now())
        wake("read")


def run_schedule(now: datetime | None = None) -> None:
    """The "schedule" sweep."""
    now = now or timezone.now()
    rebuild_drafts_awaiting_embeddings()
    for edition, slot in _due(now):
        try:
            _advance(edition, slot, now)
        except (ActionRefused, InfeasibleDraft) as refusal:
            _alert(edition, slot.date, stored_message("It could not be drafted: %(why)s", why=str(refusal)))
        except Exception:
            logger.exception("The issue of %s for %s failed.", edition.slug, slot.date)
            _alert(
                edition, slot.date, stored_message("Something failed while it was being made; the log has the details.")
            )
    for digest in Digest.objects.filter(state=Digest.State.APPROVED, edition__in=_scheduled()):
        if is_due(digest, now) and not is_skipped(digest.edition, digest.date):
            try:
                publish(None, digest)
            except ActionRefused as refusal:
                _alert(
                    digest.edition, digest.date, stored_message("It could not be published: %(why)s", why=str(refusal))
                )


def rebuild_drafts_awaiting_embeddings() -> None:
    """Rebuild the unopened drafts that were made without the embedding model, once it has regrouped the news."""
    drafts = list(Digest.objects.filter(state=Digest.State.DRAFT, awaits_embeddings=True, opened_at=None))
    if not drafts or not ready_model_key():
        return
    with hold_lease(GROUPING_LEASE, 0) as idle:
        if not idle or embeddings_are_pending() or backlog():
            return
    for digest in drafts:
        # Cleared first, so that a draft which cannot be rebuilt is not tried again every minute.
        Digest.objects.filter(pk=digest.pk).update(awaits_embeddings=False)
        if digest.is_shaped_by_hand():
            continue
        try:
            draft_entries.rebuild(None, digest, None)
        except ActionRefused as refusal:
            logger.warning("The draft of %s could not be rebuilt with the embedding model: %s", digest, refusal)


def _advance(edition: Edition, slot: SendSlot, now: datetime) -> None:
    digest = edition.issues.filter(date=slot.date).first()
    if digest and digest.state != Digest.State.DRAFT:
        return
    if edition.round_started_at is None or not _collected(edition.round_started_at, slot):
        edition.round_started_at = now
        edition.save(update_fields=["round_started_at"])
        wake("round")
    # Version 0 is an empty row whose first build never finished.
    if digest is None or digest.version == 0 or digest.ranked_at < slot.draft_at:
        ready = _collected(edition.round_finished_at, slot) and not backlog()
        if now < slot.draft_at or not (ready or now - edition.round_started_at >= MAX_PIPELINE_WAIT):
            return
        if digest and _is_protected(digest, slot):
            rerank_stories(digest)
        else:
            digest = draft_entries.build(None, edition, slot.date)
    if now < slot.send_at:
        return
    if not edition.unattended:
        _alert(edition, slot.date, stored_message("It is waiting for approval, and will be sent once it is approved."))
        return
    try:
        approve(None, digest, unattended=True)
    except PreflightBlocked as blocked:
        _alert(edition, slot.date, blocked.findings[0].message)
        # The cause may be temporary, such as a network outage, so rebuild the draft for the next tick to try.
        is_replaceable = not (digest.is_shaped_by_hand() or _is_protected(digest, slot))
        if is_replaceable and now - digest.built_at > MAX_PIPELINE_WAIT:
            draft_entries.build(None, edition, slot.date)


def _is_protected(digest: Digest, slot: SendSlot) -> bool:
    """Whether a person has opened `digest`, so that the schedule must not replace its entries.

    Nobody may return to an unattended edition, so there an unedited draft opened before `slot.collect_at` is rebuilt.
    """
    if not digest.opened_at:
        return False
    is_preview = digest.edition.unattended and digest.opened_at < slot.collect_at
    return digest.is_shaped_by_hand() or (not is_preview and digest.entries.exists())


def _alert(edition: Edition, day: date, why: StoredMessage) -> None:
    digest = edition.issues.filter(date=day).first()
    link = (
        reverse("admin:issue", args=[digest.pk])
        if digest
        else reverse("admin:digest_edition_change", args=[edition.pk])
    )
    message = stored_message(
        "%(edition)s for %(date)s has not gone out. %(why)s", edition=edition.name, date=str(day), why=why
    )
    # Each day gets a new alert. The previous one is closed without a recovery notice, as that issue never went out.
    earlier = Alert.objects.filter(cause=alert_cause(edition), resolved_at=None).exclude(message__with__date=str(day))
    earlier.update(resolved_at=timezone.now(), recovery_told_at=timezone.now())
    raise_alert(alert_cause(edition), message, link)
