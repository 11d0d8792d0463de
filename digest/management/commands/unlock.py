from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from aggregator import commands
from digest.editorial.two_factor import turn_off, unlock


class Command(commands.Command):
    help = _("Lets someone log in again after too many wrong tries, or after losing their phone.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("username")
        parser.add_argument("--two-step-off", action="store_true", help=_("Also turn off their two-step login."))

    def handle(self, *args: Any, username: str, two_step_off: bool, **options: Any) -> None:
        if not (user := User.objects.filter(username=username).first()):
            raise CommandError(_("Nobody is called “%(name)s”.") % {"name": username})
        unlock(None, user)
        if two_step_off:
            turn_off(None, user)
        self.stdout.write(_("%(name)s can log in again.") % {"name": username})
