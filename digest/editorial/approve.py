"""Approves, publishes and skips issues. The admin, the scheduler and the commands all use these functions."""

from datetime import date, datetime

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.alerts import resolve_alert
from aggregator.jobs.sweeps import wake
from aggregator.text.messages import render_message
from digest.compose.entry_sync import attach_corrections, refresh_draft
from digest.compose.entry_text import drop_stale_introduction
from digest.compose.findings import PreflightFinding
from digest.compose.preflight import preflight
from digest.compose.send_times import DAY, next_slot, slot_of
from digest.editorial import crud
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.draft_edits import check_and_bump_version
from digest.editorial.roles import Actor, Role, require_role
from digest.editorial.sample import remove_sample
from digest.models import Decision, Digest, Edition, Membership, Publication
from digest.publication.issues import MOST_EARLY
from digest.stories.denormalize import refresh_stories


class PreflightBlocked(ActionRefused):
    def __init__(self, findings: list[PreflightFinding]) -> None:
        super().__init__(" ".join(render_message(finding.message) for finding in findings))
        self.findings = findings


def _back_to_draft(decision: Decision) -> None:
    approved = Digest.objects.filter(pk=decision.target_id, state=Digest.State.APPROVED)
    if not approved.update(state=Digest.State.DRAFT, approved_at=None, override_reason="", version=F("version") + 1):
        raise ActionRefused(_("It has been published. You can correct or withdraw its entries."))


APPROVE = Action("approve", gettext_lazy("Approved"), _back_to_draft, Role.PUBLISHER)
PUBLISH = Action("publish", gettext_lazy("Published"), role=Role.PUBLISHER)


def alert_cause(edition: Edition) -> str:
    return f"issue not out: {edition.slug}"


def approve(
    actor: Actor, digest: Digest, version: int | None = None, override: str = "", unattended: bool = False
) -> Decision:
    """Approve a draft, to be published at its send time.

    A blocking preflight finding stops it unless `override` gives a reason.
    """
    require_role(actor, Role.PUBLISHER)
    refresh_draft(digest)
    with editorial_transaction():
        check_and_bump_version(digest, version)
        blocks = [finding for finding in preflight(digest, unattended) if finding.blocks]
        if blocks and not (override.strip() and digest.entries.exists()):
            raise PreflightBlocked(blocks)
        digest.state, digest.approved_at = Digest.State.APPROVED, timezone.now()
        digest.override_reason = override.strip() if blocks else ""
        digest.save(update_fields=["state", "approved_at", "override_reason", "changed_at"])
        overridden = {"reason": digest.override_reason, "overrode": [b.message for b in blocks]} if blocks else {}
        return record_decision(actor, APPROVE, digest, after=overridden)


def is_due(digest: Digest, now: datetime) -> bool:
    return slot_of(digest, Publication.current().zone).send_at <= now


def refuse_if_too_early(digest: Digest) -> None:
    """Tomorrow's issue and the edition's next one can be published early. A later date is taken for a mistake."""
    now, zone = timezone.now(), Publication.current().zone
    today, coming = now.astimezone(zone).date(), next_slot(digest.edition, now, zone)
    latest = min(max(today + DAY, coming.date if coming else today), today + MOST_EARLY)
    if digest.date > latest:
        text = _("It is too early to publish the issue of %(date)s. The latest date that can go out now is %(latest)s.")
        raise ActionRefused(text % {"date": digest.date, "latest": latest})


@editorial_transaction()
def publish(actor: Actor, digest: Digest) -> None:
    """Publish an approved issue. Safe to repeat."""
    require_role(actor, Role.PUBLISHER)
    now = timezone.now()
    approved = Digest.objects.filter(pk=digest.pk, state=Digest.State.APPROVED)
    won = approved.update(state=Digest.State.PUBLISHED, published_at=now, changed_at=now, version=F("version") + 1)
    digest.refresh_from_db()
    if digest.state == Digest.State.DRAFT:
        raise ActionRefused(_("Approve the draft first."))
    if not won:
        return
    refuse_if_too_early(digest)
    _drop_what_was_rejected_since(digest)
    attach_corrections(digest)
    # Each story's page takes the main report that was published.
    refresh_stories(Membership.objects.filter(item__in=digest.entries.values("lead")).values_list("story", flat=True))
    record_decision(actor, PUBLISH, digest)
    if not digest.edition.is_sample:
        remove_sample(None)
        resolve_alert(alert_cause(digest.edition))
        wake("deliver")
        wake("outlets")
        wake("references")


def _drop_what_was_rejected_since(digest: Digest) -> None:
    """This is the last moment at which a rejection changes the issue."""
    gone = digest.entries.filter(lead__assessment__rejected=True) | digest.entries.exclude(story__withdrawn_at=None)
    drop_stale_introduction(digest, list(gone.values_list("pk", flat=True)))
    gone.delete()
    if not digest.entries.exists():
        raise ActionRefused(
            _("Every entry was rejected or withdrawn after approval. Undo the approval and draft it again.")
        )
    for entry in digest.entries.filter(items__assessment__rejected=True).distinct():
        rejected = set(entry.items.filter(assessment__rejected=True).values_list("url", flat=True))
        entry.links = entry.links[:1] + [link for link in entry.links[1:] if link["url"] not in rejected]
        entry.save(update_fields=["links"])


def skip(actor: Actor, edition: Edition, day: date, skipped: bool = True) -> Decision | None:
    """Make the schedule skip this date, or stop skipping it. Its stories wait for the next issue."""
    days = set(edition.skip_dates) - {day.isoformat()}
    edition.skip_dates = sorted(days | {day.isoformat()} if skipped else days)
    decision = crud.change(actor, edition, ["skip_dates"], Role.PUBLISHER)
    resolve_alert(alert_cause(edition))
    return decision
