"""Lists, creates and rotates the automatic backups in the backup folder."""

import logging
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from digest.delivery.opt_out_journal import start_journal
from digest.editorial.audit import ActionRefused
from digest.operations.backups.archive import UNFINISHED
from digest.operations.backups.create import Progress, back_up

SUFFIX = ".jsonl.gz"
KEPT_OF_OTHER_KINDS = 3
ABANDONED_SECONDS = 3600
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BackupFile:
    path: Path
    size: int
    made_at: datetime


def list_backups(kind: str = "") -> list[BackupFile]:
    """Return the backups, newest first."""
    found = [(path, path.stat()) for path in Path(settings.BACKUP_DIR).glob(f"{kind}*{SUFFIX}") if path.is_file()]
    listed = [BackupFile(path, facts.st_size, datetime.fromtimestamp(facts.st_mtime, UTC)) for path, facts in found]
    return sorted(listed, key=lambda copy: (copy.made_at, copy.path), reverse=True)


def create_and_rotate(
    kind: str, name: str = "", keep: int = KEPT_OF_OTHER_KINDS, progress: Progress = lambda *_: None
) -> Path:
    """Make a backup, and only then delete the oldest ones of its kind. Raises ActionRefused."""
    folder = Path(settings.BACKUP_DIR)
    path = folder / f"{kind}-{name or format(datetime.now(UTC), '%Y-%m-%d-%H%M%S')}{SUFFIX}"
    try:
        # Parent folders are not created: if the backup disk is not mounted, backups would silently fill the one
        # beneath.
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as fault:
        text = _("The folder %(folder)s cannot be made (%(reason)s). Check COPYDESK_BACKUP_DIR.")
        raise ActionRefused(text % {"folder": folder, "reason": fault.strerror}) from fault
    for left in folder.glob(f"{UNFINISHED}*"):
        if left.stat().st_mtime < time.time() - ABANDONED_SECONDS:
            left.unlink(missing_ok=True)
    start_journal()
    rows = back_up(path, progress)
    logger.info("Backed up %s rows to %s.", rows, path)
    for old in [copy for copy in list_backups(f"{kind}-[0-9]") if copy.path != path][keep - 1 :]:
        old.path.unlink(missing_ok=True)
    return path
