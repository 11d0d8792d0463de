"""An append-only file of opt-outs beside the backups, from which a restore learns who has left since its backup.

A journal is complete from its last start record on. That record holds the file's inode number, so a copy of the file,
which may lack the latest opt-outs, is never taken as complete.
"""

import json
import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from aggregator.db.durability import flush_on_commit
from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.jobs.models import Alert, Heartbeat
from aggregator.text.messages import stored_message
from digest.delivery.signed_links import LinkSigner
from digest.models import Subscriber

FILE_PATTERN = "opt-outs-*.journal"
START, ERASED = "start", "erased"
WRITE_ALERT = "opt-out journal"
HEARTBEAT_MAX_AGE = timedelta(minutes=5)
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class JournalRecord:
    """`event` is START, ERASED or a Consent.Event. `editions` are the slugs that a CHANGED event removed."""

    at: datetime
    event: str
    fingerprint: str = ""
    editions: Sequence[str] = ()
    inode: int = 0


def get_journal_path() -> Path:
    """The name derives from the subscribers' signing key, so two installations never share a journal."""
    return Path(settings.BACKUP_DIR) / FILE_PATTERN.replace("*", LinkSigner().mark("journal", "").encode().hex()[:16])


def read_records(path: Path) -> list[JournalRecord]:
    """Skip a line that a power cut has truncated. Its transaction was never committed."""
    records = []
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(ValueError, KeyError, TypeError):
            fields = json.loads(line)
            records.append(JournalRecord(**fields | {"at": datetime.fromisoformat(fields["at"])}))
    return records


def get_start_time(path: Path) -> datetime | None:
    """Return the time since which the journal at `path` holds every opt-out, or None."""
    starts = [record for record in read_records(path) if record.event == START]
    return starts[-1].at if starts and starts[-1].inode == path.stat().st_ino else None


def append_records(path: Path, records: Iterable[JournalRecord], start_time: datetime | None = None) -> None:
    """Append `records`, and a start record for `start_time` if given, and flush them to disk. Raises OSError."""
    # Parent directories are not created, because the backup disk may be unmounted.
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with open(os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "wb") as file:
        start = [JournalRecord(start_time, START, inode=os.fstat(file.fileno()).st_ino)] if start_time else []
        file.write("".join(f"\n{json.dumps(asdict(each), default=str)}" for each in [*records, *start]).encode())
        file.flush()
        os.fsync(file.fileno())


def invalidate_journal(path: Path) -> None:
    """Mark the journal at `path` as incomplete, with a start record that matches no inode."""
    append_records(path, [JournalRecord(timezone.now(), START)])


def record_opt_outs(emails: Sequence[str], event: str, editions: Sequence[str] = ()) -> None:
    """Call in the opt-out's transaction, after its Consent row is written. A write error only raises an alert."""
    if not emails:
        return
    flush_on_commit()
    signer, now = LinkSigner(), timezone.now()
    records = [JournalRecord(now, event, signer.fingerprint(email), editions) for email in emails]
    try:
        append_records(get_journal_path(), records, now if _has_missed_records() else None)
    except OSError as error:
        logger.warning("The opt-out journal could not be written: %s", error)
        message = stored_message(
            "Opt-outs cannot be recorded beside the backups (%(reason)s). Check COPYDESK_BACKUP_DIR, then back up.",
            reason=error.strerror,
        )
        raise_alert(WRITE_ALERT, message, "/admin/status/")
    else:
        resolve_alert(WRITE_ALERT)


def start_journal() -> None:
    """Call before a backup is made, so that the journal covers the time after it."""
    if not (Subscriber._meta.db_table in connection.introspection.table_names() and Subscriber.objects.exists()):
        return
    path, now = get_journal_path(), timezone.now()
    hosts = Heartbeat.objects.filter(at__gte=now - HEARTBEAT_MAX_AGE).values("host").distinct()
    # If this fails, a restore finds no complete journal and pauses sending.
    with suppress(OSError):
        if hosts.count() > 1:
            # Each machine may have its own BACKUP_DIR, with only the opt-outs that it handled.
            invalidate_journal(path)
        elif _has_missed_records() or not get_start_time(path):
            append_records(path, [], now)
        resolve_alert(WRITE_ALERT)


def _has_missed_records() -> bool:
    return Alert.objects.filter(cause=WRITE_ALERT, resolved_at=None).exists()
