from typing import Any

from django.core.management import CommandError
from django.utils.translation import gettext as _

from aggregator import commands
from digest.operations.doctor import run_checks

MARKS = {"good": "✓", "warn": "!", "bad": "✗"}


class Command(commands.Command):
    help = _("Tests the database, disk, workers, mail, models and clock, and names the fix for each fault.")

    def handle(self, *args: Any, **options: Any) -> None:
        faults = 0
        for subject, finding in run_checks():
            self.stdout.write(f"{MARKS[finding.verdict]} {subject}: {finding.text}")
            self.stdout.flush()
            faults += finding.verdict == "bad"
        if faults:
            raise CommandError(_("Problems to fix: %(count)s.") % {"count": faults})
