"""Applies the opt-outs that were recorded after a backup to the restored subscribers."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.db.models import Max
from django.db.models.functions import Coalesce

from aggregator.jobs.alerts import raise_alert
from aggregator.jobs.models import Pause
from aggregator.jobs.pause import Switch
from aggregator.text.messages import StoredMessage, stored_message
from digest.delivery import opt_out_journal as journal
from digest.delivery import subscribers
from digest.delivery.sending import MISSING_OPT_OUTS_ALERT
from digest.delivery.signed_links import LinkSigner
from digest.models import Consent, Subscriber, Suppression


def import_journals(directory: Path) -> None:
    """Copy the records of the journals in `directory` to this installation's BACKUP_DIR."""
    for source in directory.glob(journal.FILE_PATTERN):
        target = Path(settings.BACKUP_DIR) / source.name
        # If this fails, `replay_opt_outs` finds no complete journal and pauses sending.
        with suppress(OSError):
            if not (target.exists() and target.samefile(source)):
                records = [record for record in journal.read_records(source) if record.event != journal.START]
                journal.append_records(target, records, journal.get_start_time(source))
                # From now on opt-outs are written to `target`.
                journal.invalidate_journal(source)


def replay_opt_outs(backup_time: datetime) -> list[StoredMessage]:
    """Return messages for the operator. Pauses sending unless the journal covers all the time since `backup_time`."""
    if not Subscriber.objects.exists():
        return []
    path, records, start_time = journal.get_journal_path(), [], None
    with suppress(OSError):
        records, start_time = journal.read_records(path), journal.get_start_time(path)
    messages = []
    if count := _apply_records([record for record in records if record.event != journal.START]):
        messages.append(stored_message("Opt-outs since the backup that were applied: %(count)s.", count=count))
    if not (start_time and start_time <= backup_time) and Subscriber.objects.filter(state="active").exists():
        message = stored_message(
            "Sending is paused, because no complete record was found of who has unsubscribed since the backup of "
            "%(time)s. Unsubscribe anyone who has, then resume sending under Status.",
            time=f"{backup_time:%Y-%m-%d %H:%M} UTC",
        )
        Pause.objects.get_or_create(switch=Switch.SENDING)
        raise_alert(MISSING_OPT_OUTS_ALERT, message, "/admin/status/")
        messages.append(message)
    return messages


def _apply_records(records: list[journal.JournalRecord]) -> int:
    """Return the number of subscribers affected. A Consent row later than a record shows that the backup has it."""
    signer, affected = LinkSigner(), set()
    rows = Subscriber.objects.values_list("email", "pk").annotate(
        changed_at=Coalesce(Max("consents__at"), "created_at")
    )
    restored = {signer.fingerprint(email): (pk, changed_at) for email, pk, changed_at in rows} if records else {}
    for record in records:
        pk, changed_at = restored.get(record.fingerprint, (0, None))
        if changed_at is None:
            # They joined after the backup. No import may add them again.
            if record.event != Consent.Event.CHANGED:
                Suppression.objects.get_or_create(fingerprint=record.fingerprint)
        elif record.at > changed_at and _apply_record(record, pk):
            affected.add(pk)
    return len(affected)


def _apply_record(record: journal.JournalRecord, subscriber_id: int) -> bool:
    """Return whether `record` changed the subscriber."""
    if not (subscriber := Subscriber.objects.filter(pk=subscriber_id).first()):
        return False
    if record.event == journal.ERASED:
        subscribers.erase(subscriber)
        return True
    consent_count = subscriber.consents.count()
    if record.event == Consent.Event.CHANGED:
        remaining = list(subscriber.editions.exclude(slug__in=record.editions))
        subscribers.change_editions(subscriber, remaining, by_reader=True)
    elif record.event == Consent.Event.BOUNCED:
        subscribers.mark_bounced(subscriber.email, "")
    else:
        subscribers.mark_unsubscribed(subscriber, record.event)
    return subscriber.consents.count() > consent_count
