from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.utils.translation import gettext as _

from aggregator import commands
from digest.delivery.opt_out_journal import start_journal
from digest.editorial.audit import ActionRefused
from digest.operations.backups.create import back_up


class Command(commands.Command):
    help = _("Writes everything stored to one file. Copydesk may be running.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help=_("Compressed, unless its name ends in .jsonl."))

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["file"].expanduser().resolve()
        start_journal()
        try:
            with self.progress(_("Backing up")) as progress:
                rows = back_up(path, progress)
        except ActionRefused as refusal:
            raise CommandError(str(refusal)) from refusal
        self.stdout.write(_("Backed up to %(file)s. Rows: %(rows)s.") % {"file": path, "rows": rows})
