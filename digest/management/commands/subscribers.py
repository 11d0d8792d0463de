from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from aggregator import commands
from aggregator.text.csv_files import CsvError, Table, normalize_heading
from digest.delivery import actions, importing
from digest.delivery.list_columns import Meaning
from digest.delivery.list_reader import LARGEST_FILE, Listing, list_table, list_text, read_listing
from digest.models import MAIN_EDITION, Edition


class Command(commands.Command):
    help = _("Imports subscribers from a CSV file with an email column.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        verb = parser.add_subparsers(dest="verb", required=True).add_parser("import", help=self.help)
        verb.add_argument("file", type=Path)
        verb.add_argument("--confirmed", action="store_true", help=_("These people have agreed to get the issues."))
        verb.add_argument("--edition", default=MAIN_EDITION, help=_("The short name of the edition that they get."))
        verb.add_argument(
            "--column",
            action="append",
            default=[],
            metavar="COLUMN=MEANING",
            help=_("How to read a column, given by heading or number. The meanings are: %(meanings)s.")
            % {"meanings": ", ".join(Meaning.values)},
        )

    def handle(self, *args: Any, file: Path, confirmed: bool, edition: str, column: list[str], **options: Any) -> None:
        chosen = Edition.objects.filter(slug=edition, is_sample=False).first()
        if chosen is None:
            raise CommandError(_("No edition has the short name “%(name)s”.") % {"name": edition})
        listing = _read(file, column)
        for problem in listing.problems:
            self.stderr.write(problem)
        for each in listing.columns:
            facts = {"number": each.number, "heading": each.heading, "meaning": each.meaning or "?"}
            self.stdout.write(_("Column %(number)s, “%(heading)s”: %(meaning)s") % facts)
        if listing.questions:
            advice = _("Nothing was imported. Add --column NUMBER=MEANING, with one of these meanings: %(meanings)s.")
            raise CommandError("\n".join([*listing.questions, advice % {"meanings": ", ".join(Meaning.values)}]))
        counts = (
            actions.import_list(None, listing, chosen, file.name) if confirmed else importing.preview(listing, chosen)
        )
        for label, count in importing.summary(counts, listing):
            self.stdout.write(f"{label}: {count}")
        if not confirmed:
            raise CommandError(
                _("Nothing was imported. Add --confirmed if these people have agreed to get the issues.")
            )


def _read(file: Path, choices: list[str]) -> Listing:
    try:
        with file.open("rb") as opened:
            table = list_table(list_text(opened.read(LARGEST_FILE + 1)))
    except OSError as fault:
        raise CommandError(f"{file}: {fault.strerror}") from fault
    except CsvError as fault:
        raise CommandError(f"{file}: {fault}") from fault
    return read_listing(table, dict(_choice(typed, table) for typed in choices))


def _choice(typed: str, table: Table) -> tuple[int, Meaning]:
    name, _equals, meaning = (part.strip() for part in typed.rpartition("="))
    if not name or meaning.lower() not in Meaning.values:
        problem = _("Write --column COLUMN=MEANING, with one of these meanings: %(meanings)s.")
        raise CommandError(problem % {"meanings": ", ".join(Meaning.values)})
    numbered = list(enumerate(table.header, 1))
    numbers = [n for n, _cell in numbered if str(n) == name] or [
        n for n, c in numbered if normalize_heading(c) == normalize_heading(name)
    ]
    if len(numbers) != 1:
        problem = _("The file has no column “%(name)s”, or has several. Give the column's number instead.")
        raise CommandError(problem % {"name": name})
    return numbers[0], Meaning(meaning.lower())
