"""The archive as static pages, in a folder."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError
from django.utils.translation import gettext as _

from aggregator.commands import Command
from digest.models import Publication
lazy from digest.web.static_export import write_site


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, help=_("A new or empty folder, or that of an earlier export."))
    parser.add_argument("--allow-private", action="store_true", help=_("Export the site even if it is private."))


def run(command: Command, options: dict[str, Any]) -> None:
    folder = options["folder"]
    if Publication.current().private and not options["allow_private"]:
        raise CommandError(
            _("This site is private, and a static copy has no login. To write one, add --allow-private.")
        )
    try:
        with command.progress(_("Writing pages")) as report:
            count = write_site(folder, report)
    except OSError as fault:
        values = {"folder": folder, "reason": fault.strerror}
        raise CommandError(_("Cannot write to %(folder)s: %(reason)s.") % values) from fault
    command.stdout.write(_("Wrote %(count)s files to %(folder)s.") % {"count": count, "folder": folder})
