from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from aggregator import commands
from sources.catalog import importer, opml
from sources.models import Source


class Command(commands.Command):
    help = _("Imports or exports the list of sources.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        adding = actions.add_parser("import", help=_("add sources from OPML, CSV or one address a line"))
        adding.add_argument("file", type=Path)
        adding.add_argument("--full-text", choices=Source.FullText.values, help=_("whether to read teasers' pages"))
        adding.add_argument("--timezone", metavar="ZONE", help=_("the zone of dates that name none (default: UTC)"))
        adding.add_argument("--discovery", action="store_true", help=_("add them as trial sources"))
        actions.add_parser("export", help=_("write the feeds as OPML"))

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] == "export":
            self.stdout.write(opml.write(Source.objects.all()))
            return
        try:
            zone = options["timezone"] and importer.parse_time_zone(options["timezone"])
            with options["file"].open("rb") as file:
                data = file.read(importer.MAX_FILE_BYTES + 1)
            result = importer.import_list(
                data, full_text=options["full_text"], time_zone=zone, in_discovery=options["discovery"]
            )
        except OSError as fault:
            raise CommandError(
                _("Cannot read %(file)s: %(reason)s.") % {"file": options["file"], "reason": fault.strerror}
            ) from fault
        except ValueError as fault:
            raise CommandError(str(fault)) from fault
        for problem in result.problems:
            self.stdout.write(problem)
        self.stdout.write(result.summary)
