"""Reports the clusters' heartbeats and free disk space."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db.models import Max
from django.utils import timezone

from aggregator.jobs.models import Heartbeat

SILENT_AFTER = timedelta(minutes=5)
MIN_FREE_BYTES = 500_000_000


def last_heartbeats() -> dict[str, datetime | None]:
    """When each cluster last worked, on any machine."""
    found = dict(Heartbeat.objects.values_list("process").annotate(Max("at")))
    return {name: found.get(name) for name in settings.CLUSTER_WORKERS}


def silent_clusters() -> list[str]:
    return [name for name, at in last_heartbeats().items() if at is None or timezone.now() - at > SILENT_AFTER]


def free_bytes() -> dict[Path, int]:
    """Return the free space for the data folder, and for the backup folder if it is on another disk."""
    data, backups = Path(settings.DATA_DIR), Path(settings.BACKUP_DIR)
    apart = backups.is_dir() and backups.stat().st_dev != data.stat().st_dev
    return {folder: shutil.disk_usage(folder).free for folder in ([data, backups] if apart else [data])}
