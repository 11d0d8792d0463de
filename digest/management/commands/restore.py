from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError, call_command
from django.utils.translation import gettext as _

from aggregator import commands
from digest.editorial.audit import ActionRefused
from digest.operations.backups.opt_outs import import_journals
from digest.operations.backups.restore import load
from digest.operations.locks import not_serving


class Command(commands.Command):
    help = _("Fills an installation that has no content yet from a backup.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument(
            "--no-migrate", action="store_true", help=_("Keep the database as the backup's release had it.")
        )

    def handle(self, *args: Any, **options: Any) -> None:
        path = options["file"].expanduser()
        try:
            with not_serving():
                header = load(path, self.progress)
                import_journals(path.parent)
                if not options["no_migrate"]:
                    call_command("migrate", verbosity=0, no_backup=True, stdout=self.stdout, stderr=self.stderr)
        except ActionRefused as refusal:
            raise CommandError(str(refusal)) from refusal
        self.stdout.write(_("Restored the backup of %(time)s.") % {"time": f"{header.made_at:%Y-%m-%d %H:%M} UTC"})
