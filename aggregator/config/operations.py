"""Settings for backups and external monitoring."""

import re
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from aggregator.config.environment import text


def backup_folder(data: Path) -> Path:
    """Return the backup folder. A missing one does not stop start-up, because its disk may not be mounted yet."""
    return Path(text("COPYDESK_BACKUP_DIR", str(data / "backups"))).expanduser().resolve()


def heartbeat_url() -> str:
    given = text("COPYDESK_HEARTBEAT_URL")
    if given and not re.fullmatch(r"https?://[^/\s]\S*", given, re.IGNORECASE):
        raise ImproperlyConfigured(
            "COPYDESK_HEARTBEAT_URL must be the whole address that your monitoring service gave you, "
            "beginning with https:// or http://."
        )
    return given


def metrics_token() -> str:
    given = text("COPYDESK_METRICS_TOKEN")
    if given and not re.fullmatch(r"[!-~]{16,}", given):
        raise ImproperlyConfigured("COPYDESK_METRICS_TOKEN must be 16 or more random ASCII characters, with no spaces.")
    return given
