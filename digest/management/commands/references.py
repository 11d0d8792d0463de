from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from aggregator import commands
from digest.editorial.audit import ActionRefused
from digest.editorial.references import add_reference, import_back_issues
from sources.newsletters.files import MAX_FILE_BYTES, SUFFIXES


class Command(commands.Command):
    help = _("Adds a reference newsletter by its feed, or imports its back issues.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("add", help=_("follow a newsletter's feed as a reference")).add_argument("address")
        importing = actions.add_parser("import", help=_("import HTML, Markdown or .eml files, or folders of them"))
        importing.add_argument("name", help=_("the newsletter's name"))
        importing.add_argument("paths", nargs="+", type=Path, metavar="file")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            if options["action"] == "add":
                source = add_reference(None, options["address"])
                self.stdout.write(_("%(source)s is added as a reference.") % {"source": source})
                return
            result = import_back_issues(None, options["name"], _read_files(options["paths"]))
        except ActionRefused as refusal:
            raise CommandError(str(refusal)) from refusal
        except OSError as fault:
            text = _("Cannot read %(file)s: %(reason)s.") % {"file": fault.filename, "reason": fault.strerror}
            raise CommandError(text) from fault
        for problem in result.problems:
            self.stdout.write(problem)
        if not (result.added or result.known):
            raise CommandError(result.summary)
        self.stdout.write(result.summary)


def _read_files(paths: list[Path]) -> Iterator[tuple[str, bytes]]:
    for path in paths:
        inside = (file for file in sorted(path.rglob("*")) if file.suffix.lower() in SUFFIXES and file.is_file())
        for each in inside if path.is_dir() else [path]:
            with each.open("rb") as file:
                yield each.name, file.read(MAX_FILE_BYTES + 1)
