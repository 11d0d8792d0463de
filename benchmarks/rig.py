"""Importing this sets Django up on a throw-away installation that is confined to loopback."""

import atexit
import os
import platform
import shutil
import sys
import tempfile
from pathlib import Path

import django

sys.path.insert(0, str(Path(__file__).parents[1]))
FOLDER = Path(tempfile.mkdtemp(prefix="copydesk-benchmark-"))
atexit.register(shutil.rmtree, FOLDER, ignore_errors=True)
os.environ.pop("DATABASE_URL", None)
os.environ |= {
    "DJANGO_SETTINGS_MODULE": "aggregator.settings",
    "COPYDESK_DATA_DIR": str(FOLDER / "data"),
    "COPYDESK_NETWORKS": "127.0.0.0/8",
}
django.setup()


def print_machine_info():
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
