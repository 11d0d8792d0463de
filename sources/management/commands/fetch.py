import gc
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from aggregator import commands
from aggregator.jobs.pause import PAUSE_MESSAGES, Switch, paused
from aggregator.text.messages import render_message
from sources.tasks import fetch_sources


class Command(commands.Command):
    help = _("Makes one round over the sources that are due.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--all", action="store_true", help=_("every enabled source, whether it is due or not"))

    def handle(self, *args: Any, **options: Any) -> None:
        if paused(Switch.COLLECTION):
            raise CommandError(render_message(PAUSE_MESSAGES[Switch.COLLECTION]))
        gc.freeze()  # Or every full garbage collection would scan Django's own objects again.
        with self.progress(_("Fetching")) as progress:
            report = fetch_sources(options["all"], progress)
        for name, error in report.failures:
            self.stdout.write(f"{name}: {render_message(error)}")
        counts = {
            "sources": report.sources,
            "failed": len(report.failures),
            "new": report.new,
            "updated": report.updated,
        }
        self.stdout.write(
            _("Sources fetched: %(sources)s, failed: %(failed)s. Articles new: %(new)s, updated: %(updated)s.") % counts
        )
