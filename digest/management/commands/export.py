import json
from argparse import ArgumentParser
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.utils.translation import gettext as _

from aggregator import commands
from digest.management.subcommands import add_subcommands, load_subcommand

SUBCOMMAND_PACKAGE = "digest.management.exports"


class Command(commands.Command):
    help = _("Writes what is stored as JSON Lines, in a stable order.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_subcommands(parser, SUBCOMMAND_PACKAGE)

    def handle(self, *args: Any, **options: Any) -> None:
        module = load_subcommand(SUBCOMMAND_PACKAGE, options["kind"])
        if hasattr(module, "run"):
            module.run(self, options)
            return
        for row in module.rows():
            self.stdout.write(json.dumps(row, ensure_ascii=False, cls=DjangoJSONEncoder))
