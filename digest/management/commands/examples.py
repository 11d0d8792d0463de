from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from aggregator import commands
from digest.calibration import jsonl
from digest.editorial.calibration import import_examples
from digest.management.evaluation_helpers import open_examples_file
from digest.models import Example


class Command(commands.Command):
    help = _("Imports labelled examples from a JSON Lines file.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        verb = parser.add_subparsers(dest="verb", required=True).add_parser("import", help=self.help)
        verb.add_argument("file", type=Path)
        verb.add_argument("--by", choices=Example.By.values, help=_("Who labelled the lines that do not say."))

    def handle(self, *args: Any, file: Path, by: str | None, **options: Any) -> None:
        with open_examples_file(file) as data:
            examples = jsonl.resolve_label_slugs(jsonl.read_examples(data, by=by))
        added = import_examples(None, examples, file.name)[0]
        self.stdout.write(_("Examples added: %(added)s of %(read)s.") % {"added": added, "read": len(examples)})
