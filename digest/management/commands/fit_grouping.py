from argparse import ArgumentParser
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from aggregator import commands
lazy from digest.stories import grouping
lazy from digest.stories.training import dataset, train


class Command(commands.Command):
    help = _("Fits the weights that decide whether two articles are one story, from labelled JSON Lines files.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path)
        parser.add_argument(
            "--without", action="append", default=[], type=Path, help=_("Leave out the stories of this test file.")
        )
        parser.add_argument("--output", type=Path, help=_("By default, where this installation looks for them."))

    def handle(self, *args: Any, **options: Any) -> None:
        if not find_spec("sklearn"):
            raise CommandError(_("Fitting needs scikit-learn. Install copydesk[fit]."))

        output = options["output"] or settings.DATA_DIR / grouping.CUSTOM_WEIGHTS_FILE
        try:
            files = [dataset.read_labelled(path) for path in options["files"]]
            tested = [row for path in options["without"] for row in dataset.read_labelled(path)]
            with self.progress(_("Getting the embedding model")) as progress:
                if not grouping.ensure_embedding_model(progress):
                    raise CommandError(
                        _("Fitting needs the embedding model, which is turned off or could not be downloaded.")
                    )
            train.train_weights([day for rows in files for day in train.training_days(rows, tested)]).write(output)
        except (dataset.LabelError, OSError) as fault:
            raise CommandError(str(fault)) from fault
        self.stdout.write(_("Wrote %(file)s. Restart Copydesk to use it.") % {"file": output})
