"""Databases for the product's own processes, of whichever kind the tests run on."""

import atexit
import fcntl
import hashlib
import os
import subprocess
import sys
import tempfile
import uuid
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.db import connection
lazy import psycopg

ROOT = Path(__file__).parents[2]
SERVER = os.environ.get("TEST_DATABASE_URL", "")
needs_postgres = pytest.mark.skipif(not SERVER, reason="TEST_DATABASE_URL names no PostgreSQL server")
_MIGRATE_AND_EMPTY = """
from django.core.management import call_command
from django.db import connection
call_command("migrate", verbosity=0, skip_checks=True)
call_command("flush", verbosity=0, interactive=False, inhibit_post_migrate=True)
connection.close()
"""


def on_server(name, server=SERVER):
    return urlsplit(server)._replace(path=f"/{name}").geturl()


def own_url():
    """The database that this test's own queries use. Other processes see only what it has committed."""
    name = connection.settings_dict["NAME"]
    return on_server(name) if SERVER else f"sqlite:///{name}"


@cache
def url_for(folder):
    """An installation's DATABASE_URL: a database of its own on the server, or "" for SQLite in its data folder."""
    if not SERVER:
        return ""
    name = f"copydesk_{uuid.uuid4().hex}"
    _administer(f"CREATE DATABASE {name}")
    atexit.register(_administer, f"DROP DATABASE {name} WITH (FORCE)")
    return on_server(name)


def migrated_sqlite(folder):
    """An SQLite file in `folder` with every table and no rows. It is made again only when a migration changes."""
    inputs = [
        ROOT / "requirements.txt",
        *sorted(ROOT.glob("*/migrations/*.py")),
        *sorted(ROOT.glob("sources/search/*.py")),
    ]
    file = folder / f"{hashlib.sha256(b''.join(path.read_bytes() for path in inputs)).hexdigest()[:16]}.sqlite3"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not file.exists():
            with tempfile.TemporaryDirectory(dir=folder) as data:
                script = [sys.executable, ROOT / "manage.py", "shell", "-v0", "-c", _MIGRATE_AND_EMPTY]
                subprocess.run(script, env=os.environ | {"COPYDESK_DATA_DIR": data}, check=True)
                Path(data, "copydesk.sqlite3").rename(file)
    return file


def _administer(statement):
    with psycopg.connect(SERVER, autocommit=True) as server:
        server.execute(statement)
