"""The entry point of both `copydesk` and `manage.py`."""

import gc
import importlib
import io
import os
import sys

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line


def main() -> None:
    # At the default of 700, collecting garbage took a quarter of the time of a first `migrate`.
    gc.set_threshold(20_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Headlines and names must print even where the locale is ASCII, as under cron.
        sys.stdout.reconfigure(encoding="utf-8")
    # Our matrices are small, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ["DJANGO_SETTINGS_MODULE"] = "aggregator.settings"
    try:
        # Django would swallow a settings error and then report the command as unknown.
        importlib.import_module("aggregator.settings")
        execute_from_command_line(sys.argv)
    except ImproperlyConfigured as fault:
        sys.exit(f"Copydesk cannot start: {fault}")
