import os
import sys
import time
from argparse import ArgumentParser
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management import CommandError, call_command
from django.utils.translation import gettext as _

from aggregator import commands
from aggregator.config.logs import with_error_logging
from aggregator.jobs import sweeps
from aggregator.jobs.processes import BindAddress, run_cluster, run_web
from aggregator.jobs.supervisor import ChildProcess, fork, last_heartbeat, supervise
from digest.editorial.first_editor import setup_path
from digest.operations.locks import serving
lazy from digest.sample.build import create_sample_once

PROCESSES = ("web", "io", "think")


class Command(commands.Command):
    help = _("Migrates, then runs the web server, the workers and the schedule until stopped.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--bind", default="127.0.0.1:8000", metavar="HOST:PORT")
        parser.add_argument("--no-sample", action="store_true", help=_("Leave an empty installation empty."))
        parser.add_argument("--only", choices=PROCESSES, action="append", help=_("Run just this process."))

    def handle(self, *args: Any, **options: Any) -> None:
        wanted = options["only"] or PROCESSES
        children = [
            ChildProcess(n, with_error_logging(run_cluster, n), partial(last_heartbeat, n))
            for n in PROCESSES[1:]
            if n in wanted
        ]
        bind = self.check_bind_address(options["bind"]) if "web" in wanted else None
        if bind:
            children.append(
                ChildProcess("web", with_error_logging(run_web, bind), lambda: bind.answers() and time.monotonic())
            )
        with serving():
            self.check()
            # Each step runs in its own process, so that what it imports does not stay in every child's memory.
            (migration := fork(with_error_logging(_migrate))).join()
            if migration.exitcode:
                raise CommandError(_("The database could not be brought up to date, so Copydesk has not started."))
            if bind and not options["no_sample"]:
                fork(with_error_logging(_show_sample)).join()
            supervise(children, partial(self.announce, bind))

    def check_bind_address(self, text: str) -> BindAddress:
        try:
            bind = BindAddress.parse(text)
            bind.try_out()
        except ValueError:
            raise CommandError(_("--bind takes HOST:PORT, such as 127.0.0.1:8000.")) from None
        except OSError as fault:
            message = _("Cannot listen on %(address)s (%(reason)s). Choose another with --bind HOST:PORT.")
            raise CommandError(message % {"address": text, "reason": os.strerror(fault.errno or 0)}) from None
        if not os.environ.get("COPYDESK_SITE_URL"):
            settings.SITE_URL = bind.url
            settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, bind.local_host]
        return bind

    def announce(self, bind: BindAddress | None) -> None:
        deadline = time.monotonic() + 30
        while bind and not bind.answers() and not sweeps.stopping() and time.monotonic() < deadline:
            time.sleep(0.1)
        self.stdout.write(_("Copydesk is running at %(address)s/ (Ctrl-C stops it).") % {"address": settings.SITE_URL})
        if path := setup_path():
            self.stdout.write(_("Create the first editor with this link, which works once:"))
            self.stdout.write(f"  {settings.SITE_URL}{path}")
        self.stdout.flush()


def _migrate() -> None:
    try:
        call_command("migrate", verbosity=0)
    except CommandError as refusal:
        sys.exit(str(refusal))


def _show_sample() -> None:
    create_sample_once()
