from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from aggregator import commands
from digest.management.subcommands import add_subcommands, load_subcommand

SUBCOMMAND_PACKAGE = "digest.management.evaluations"


class Command(commands.Command):
    help = _("Scores the product's own code on a labelled JSON Lines file.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        shared = ArgumentParser(add_help=False)
        shared.add_argument("file", type=Path)
        shared.add_argument("--json", action="store_true", help=_("Print one JSON object."))
        add_subcommands(parser, SUBCOMMAND_PACKAGE, shared)

    def handle(self, *args: Any, **options: Any) -> None:
        load_subcommand(SUBCOMMAND_PACKAGE, options["kind"]).run(self, options)
