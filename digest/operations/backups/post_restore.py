"""Steps after a restore: rebuilds the search index, applies later opt-outs and holds back possibly sent messages."""

from datetime import datetime

from django.apps import apps
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from aggregator.jobs.leases import RELEASED
from aggregator.jobs.models import Leased
from aggregator.signing_keys import Key
from aggregator.text.messages import StoredMessage, stored_message
from digest.compose.send_times import current_slot, is_skipped
from digest.delivery.channels import create_channel_deliveries
from digest.delivery.recipients import create_deliveries, is_superseded
from digest.delivery.sending import MAX_ISSUE_AGE
from digest.editorial.approve import is_due, skip
from digest.models import Channel, Delivery, Digest, Edition, Mailing, Memo, Outgoing, Publication
from digest.operations.backups.create import Progress
from digest.operations.backups.opt_outs import replay_opt_outs
from digest.operations.backups.schema import RESTORE_PENDING_KEY
from digest.operations.indexing import index_everything

MAY_HAVE_GONE = stored_message("It may have gone out after the backup was made, so the restore held it back.")


def finish_restore(progress: Progress) -> list[StoredMessage]:
    """Finish a restore and return messages for the operator."""
    made_at = datetime.fromisoformat(Key.objects.get(name=RESTORE_PENDING_KEY).value)
    index_everything(progress)
    with transaction.atomic():
        for model in apps.get_models():
            if issubclass(model, Leased):
                model._default_manager.exclude(lease="").update(**RELEASED)
        Key.objects.filter(name=RESTORE_PENDING_KEY).delete()
        opt_out_messages = replay_opt_outs(made_at)
        _create_pending_deliveries(made_at)
        return [
            *opt_out_messages,
            *_mark_messages_unknown(),
            *_pause_due_drafts(made_at),
            *_skip_missed_issues(made_at),
        ]


def _create_pending_deliveries(made_at: datetime) -> None:
    """Create a delivery for every recipient, to be marked unknown.

    A pause is not enough, because `issue send` lifts it.
    """
    ready = Q(state=Digest.State.APPROVED) | Q(published_at__gte=made_at - MAX_ISSUE_AGE)
    for digest in Digest.objects.filter(ready, edition__is_sample=False):
        if not (digest.published_at or is_due(digest, timezone.now())):
            continue
        if not Mailing.objects.get_or_create(digest=digest)[0].listed_at:
            create_deliveries(digest, made_at)
        channels = digest.edition.channels.filter(enabled=True, takes=Channel.Takes.PUBLISHED)
        for channel in channels.filter(created_at__lte=digest.published_at or made_at):
            create_channel_deliveries(digest, channel)


def _mark_messages_unknown() -> list[StoredMessage]:
    unfinished = Q(state__in=[Outgoing.State.WAITING, Outgoing.State.SENDING])
    not_sent = Q(state=Outgoing.State.NOT_SENT)
    Memo.objects.filter(unfinished | not_sent).update(state=Outgoing.State.UNKNOWN, detail=MAY_HAVE_GONE)
    # EMAIL_URL may have been set since, which sends each edition's current issue.
    previewed = Digest.objects.filter(pk__in=Delivery.objects.filter(not_sent).values("digest"))
    unfinished |= not_sent & Q(digest__in=[digest.pk for digest in previewed if not is_superseded(digest)])
    # Without `next_try_at`, a platform's unknown post is not retried until a publisher asks.
    Delivery.objects.filter(state=Outgoing.State.UNKNOWN).update(next_try_at=None)
    held = {"state": Outgoing.State.UNKNOWN, "detail": MAY_HAVE_GONE, "next_try_at": None}
    if not (count := Delivery.objects.filter(unfinished).update(**held)):
        return []
    return [
        stored_message(
            "Messages that were still waiting when the backup was made: %(count)s. "
            "They are marked unknown, and can be sent under Deliveries.",
            count=count,
        )
    ]


def _pause_due_drafts(made_at: datetime) -> list[StoredMessage]:
    """Pause the sending of drafts that are due. Their entries may still change, so they have no deliveries to mark.

    Whoever approves one must also resume it.
    """
    drafts = Digest.objects.filter(state=Digest.State.DRAFT, date__gte=(made_at - MAX_ISSUE_AGE).date())
    notes = []
    for digest in drafts.filter(edition__is_sample=False):
        if is_due(digest, timezone.now()):
            held = {"pause": Mailing.Pause.EDITOR, "trouble": MAY_HAVE_GONE}
            Mailing.objects.update_or_create(digest=digest, defaults=held)
            sentence = stored_message(
                "%(issue)s may have gone out since, so its sending is paused. Resume it under Deliveries.",
                issue=str(digest),
            )
            notes.append(sentence)
    return notes


def _skip_missed_issues(made_at: datetime) -> list[StoredMessage]:
    """Skip issues that fell due after the backup.

    They may have been sent already, and the schedule would make them again.
    """
    now, zone, notes = timezone.now(), Publication.current().zone, []
    for edition in Edition.objects.filter(enabled=True, is_sample=False):
        slot = current_slot(edition, now, zone)
        if not slot or not made_at < slot.send_at <= now or is_skipped(edition, slot.date):
            continue
        if not edition.issues.filter(date=slot.date).exists():
            skip(None, edition, slot.date)
            notes.append(
                stored_message(
                    "%(issue)s may have gone out since, so the schedule skips it. You can bring it back on Today.",
                    issue=f"{edition} {slot.date}",
                )
            )
    return notes
