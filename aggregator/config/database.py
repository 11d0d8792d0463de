"""Settings for the data folder, the secret key and the database."""

import os
import secrets
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured
lazy import environ

from aggregator.config.environment import text

SQLITE_OPTIONS = {
    # A deferred transaction that starts to write fails at once when another writer is active; an immediate one waits.
    "transaction_mode": "IMMEDIATE",
    "timeout": 60,
    # With a checkpoint every 40 MB and not every 4, index pages that each batch changes are copied a tenth as often.
    "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA journal_size_limit=67108864; "
    "PRAGMA wal_autocheckpoint=10000; PRAGMA cache_size=-16000",
}
POSTGRES_OPTIONS = {
    "connect_timeout": 10,
    # Keepalives let each end notice within a minute that the other has gone, so neither waits on it or its locks.
    "keepalives_idle": 30,
    "tcp_user_timeout": 60_000,
    "options": "-c lock_timeout=60s -c idle_in_transaction_session_timeout=5min -c jit=off "
    "-c tcp_keepalives_idle=30 -c tcp_keepalives_interval=10 -c tcp_keepalives_count=3",
}
_BAD_URL_MESSAGE = (
    "DATABASE_URL must look like postgres://user:password@host:5432/name or sqlite:////path/to/file.sqlite3, "
    "or be left unset. In a password, write signs such as / and # as %2F and %23."
)


def data_folder(checkout: Path | None) -> Path:
    usual = checkout / "data" if checkout else Path(text("XDG_DATA_HOME", "~/.local/share")) / "copydesk"
    folder = Path(text("COPYDESK_DATA_DIR", str(usual))).expanduser().resolve()
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise ImproperlyConfigured(
            f"Cannot write to {folder}. Set COPYDESK_DATA_DIR to a folder that you can write to."
        )
    return folder


def secret_key(folder: Path) -> str:
    if given := text("SECRET_KEY"):
        return given
    path = folder / "secret_key"
    if not path.exists():
        # The file is written first and then hard-linked, so two processes starting together agree on one complete key.
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(48))
            draft.flush()
            os.link(draft.name, path)
    return path.read_text().strip()


def database(folder: Path) -> dict[str, Any]:
    url = text("DATABASE_URL")
    config = _postgres(url) if url.startswith(("postgres://", "postgresql://")) else _sqlite(url, folder)
    return config | {"CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}


def _parsed(url: str) -> dict[str, Any]:
    try:
        return dict(environ.Env.db_url_config(url))
    except ValueError:
        raise ImproperlyConfigured(_BAD_URL_MESSAGE) from None


def _sqlite(url: str, folder: Path) -> dict[str, Any]:
    if url and not url.startswith("sqlite:///"):
        raise ImproperlyConfigured(_BAD_URL_MESSAGE)
    name = _parsed(url)["NAME"] if url else str(folder / "copydesk.sqlite3")
    if not Path(name).parent.is_dir():
        raise ImproperlyConfigured(f"DATABASE_URL names {name}, whose folder does not exist. Create it.")
    return {"ENGINE": "django.db.backends.sqlite3", "NAME": name, "OPTIONS": SQLITE_OPTIONS}


def _postgres(url: str) -> dict[str, Any]:
    if not find_spec("psycopg"):
        raise ImproperlyConfigured("DATABASE_URL names PostgreSQL. Install its driver: pip install 'psycopg[binary]'")
    config = _parsed(url)
    if not config["NAME"]:
        raise ImproperlyConfigured(_BAD_URL_MESSAGE)
    return config | {"OPTIONS": POSTGRES_OPTIONS | config.get("OPTIONS", {})}
