"""The base class of our management commands: database error messages and a progress bar."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from django.db import OperationalError, ProgrammingError
from django.utils.translation import gettext as _
lazy from rich.console import Console
lazy from rich.progress import Progress

# Matches the error messages of both SQLite and PostgreSQL.
_NO_SUCH_TABLE = re.compile(r"no such (table|column)|^(relation|column) \S+ does not exist")
_UNREACHABLE = re.compile(r"unable to open database|^(connection (failed|timeout)|failed to resolve)")


class Command(BaseCommand):
    # System checks import every URL, and so the whole admin, which is slow. `serve` runs them.
    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except (OperationalError, ProgrammingError) as fault:
            if _UNREACHABLE.search(str(fault)):
                text = _("The database cannot be reached (%(cause)s). Start it, or correct DATABASE_URL.")
                raise CommandError(text % {"cause": str(fault).splitlines()[0]}) from fault
            if not _NO_SUCH_TABLE.search(str(fault)):
                raise
            raise CommandError(_("The database is not ready. Run `copydesk migrate` first.")) from fault

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        """Yields `report(done, total)`, which draws a bar when standard error is a terminal."""
        if not self.stderr.isatty():
            yield lambda done, total: None
            return

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
