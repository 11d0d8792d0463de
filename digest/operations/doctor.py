"""The checks behind `copydesk doctor`: tests everything that Copydesk depends on, and gives the fix for each
failure.
"""

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Literal

from django.conf import settings
from django.db import Error, connection, transaction
from django.db.models import Max
from django.utils import timezone
from django.utils.translation import gettext as _

from aggregator import http
from aggregator.config.logs import redact_secrets
from aggregator.jobs.models import Heartbeat, Lease
from aggregator.jobs.pause import Switch, paused
from aggregator.llm.embeddings import download
from aggregator.text.messages import render_message
from digest.delivery.mail.smtp import SmtpTransport
from digest.delivery.recipients import get_enabled_platforms
from digest.models import Publication, Subscriber
from digest.operations import monitor, problems, system_status
from digest.operations.backups.schema import MigrationSchema
from sources.adapters import kinds_where
from sources.tasks import pollable_sources
lazy from aggregator.llm.embeddings import encoder
lazy from digest.llm.prompt_preview import check_llm_connections

MAX_CLOCK_DRIFT = timedelta(minutes=2)
CLOCK_SOURCES = 3


@dataclass(frozen=True)
class CheckResult:
    verdict: Literal["good", "warn", "bad"]
    text: str


def run_checks() -> Iterator[tuple[str, CheckResult]]:
    """Yield each subject with a result. Only the disk is checked further if the database check fails."""
    found = _database()
    yield _("Database"), found
    yield from ((_("Disk"), each) for each in _folders())
    if found.verdict == "bad":
        return
    tests: dict[str, Callable[[], Iterator[CheckResult]]] = {
        _("Workers"): _clusters,
        _("Mail"): _mail,
        _("Embedding model"): _embedding_model,
        _("Language model"): _chat_model,
        _("Clock"): _clock,
        _("Heartbeat"): _heartbeat,
    }
    for subject, test in tests.items():
        yield from ((subject, each) for each in test())
    told = ("cluster ", "disk ")
    rest = [each for each in problems.find_problems(timezone.now()) if not each.cause.startswith(told)]
    yield from ((_("Status"), CheckResult("warn", render_message(each.message))) for each in rest)


def _database() -> CheckResult:
    try:
        schema = MigrationSchema()
        if schema.foreign:
            return CheckResult("bad", _("This database was used by a newer Copydesk. Install that release again."))
        if schema.applied != schema.known:
            return CheckResult("bad", _("The database is not ready. Run `copydesk migrate` first."))
        if damage := _damage():
            return CheckResult("bad", _("It is damaged (%(reason)s). Restore the latest backup.") % {"reason": damage})
        with transaction.atomic():
            Lease.objects.update_or_create(name="doctor", defaults={"expires_at": timezone.now()})
    except Error as fault:
        text = _(
            "It cannot be used (%(reason)s). Check DATABASE_URL, that its server is up, and that its disk has room. "
            "If the file is damaged, restore the latest backup."
        )
        return CheckResult("bad", text % {"reason": redact_secrets(str(fault).strip().partition("\n")[0])})
    return CheckResult("good", _("%(name)s is up to date and takes writes.") % {"name": connection.display_name})


def _damage() -> str:
    if connection.vendor != "sqlite":
        return ""
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA quick_check(1)")
        return "" if (verdict := cursor.fetchone()[0]) == "ok" else " ".join(verdict.split())


def _folders() -> Iterator[CheckResult]:
    for folder, name in ((settings.DATA_DIR, "COPYDESK_DATA_DIR"), (settings.BACKUP_DIR, "COPYDESK_BACKUP_DIR")):
        try:
            Path(folder).mkdir(mode=0o700, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
                file.write(bytes(4096))
        except OSError as fault:
            text = _("%(folder)s cannot be written to (%(reason)s). Make room, correct its owner, or change %(name)s.")
            yield CheckResult("bad", text % {"folder": folder, "reason": fault.strerror, "name": name})
    yield from (
        CheckResult("bad", render_message(each.message))
        for each in problems.low_disk_problems(system_status.MIN_FREE_BYTES)
    )
    for folder, free in system_status.free_bytes().items():
        if free >= system_status.MIN_FREE_BYTES:
            yield CheckResult(
                "good", _("%(folder)s has %(free)s GB free.") % {"folder": folder, "free": f"{free / 1e9:.1f}"}
            )


def _clusters() -> Iterator[CheckResult]:
    silent = [CheckResult("bad", render_message(each.message)) for each in problems.cluster_problems(timezone.now())]
    yield from silent or [CheckResult("good", _("Both groups of workers are running."))]


def _mail() -> Iterator[CheckResult]:
    route = settings.EMAIL_ROUTE
    if not route.scheme:
        awaited = Subscriber.objects.filter(state=Subscriber.State.ACTIVE).exists()
        if not awaited and get_enabled_platforms().exists():
            yield CheckResult(
                "good", _("Issues go out through a platform. Alerts are mailed only if EMAIL_URL is set.")
            )
            return
        text = _("No mail server is set, so issues and alerts are written to the data folder. Set EMAIL_URL.")
        yield CheckResult("bad" if awaited else "warn", text)
    elif not route.host:
        text = _("%(provider)s can be tested only by sending. Send a test on the desk, under Mail set-up.")
        yield CheckResult("warn", text % {"provider": route})
    elif trouble := SmtpTransport(route).check():
        yield CheckResult("bad", f"{render_message(trouble.detail)} " + _("The settings are EMAIL_URL and EMAIL_FROM."))
    else:
        values = {"server": route, "sender": settings.EMAIL_FROM[1]}
        yield CheckResult("good", _("%(server)s accepts mail from %(sender)s.") % values)


def _embedding_model() -> Iterator[CheckResult]:
    if not download.configured_model_key():
        yield CheckResult("good", _("It is off, so stories are grouped by words."))
        return
    if not download.is_ready():
        yield CheckResult(
            "warn", _("It is not downloaded yet, so stories are grouped by words. `copydesk process` downloads it.")
        )
        return

    try:
        encoder.load(download.folder()).encode(["A test of the model"])
    except download.EmbeddingUnavailable as fault:
        text = _("It is damaged (%(reason)s). Delete %(folder)s, and it is fetched again.")
        yield CheckResult("bad", text % {"reason": fault, "folder": download.folder()})
    else:
        yield CheckResult("good", _("%(model)s answers.") % {"model": settings.EMBEDDING_MODEL})


def _chat_model() -> Iterator[CheckResult]:
    if not settings.LLM_PROVIDERS:
        yield CheckResult("good", _("None is set, so summaries are extracted."))
        return

    for probe in check_llm_connections():
        model = f"{probe.model} ({probe.service})"
        if not probe.fault:
            yield CheckResult("good", _("%(model)s answers.") % {"model": model})
        elif paused(Switch.MODEL):
            yield CheckResult("warn", f"{model}: {render_message(probe.fault)}")
        else:
            fix = _("The settings are LLM_BASE_URL, LLM_API_KEY and LLM_MODEL.")
            yield CheckResult("bad", f"{model}: {render_message(probe.fault)} {fix}")


def _server_times() -> Iterator[tuple[str, datetime]]:
    """Yield the time from the Date header of a few feeds' servers, most recently fetched first."""
    feeds = pollable_sources().filter(kind__in=kinds_where(lambda adapter: adapter.is_feed))
    feeds = feeds.filter(failures=0, secret="", next_try_at=None).exclude(last_success_at=None)
    for source in [] if paused(Switch.COLLECTION) else feeds.order_by("-last_success_at")[:CLOCK_SOURCES]:
        try:
            headers = http.get(source.url, proxy=source.proxy, seconds=10).headers
            # A cache may send the date of its copy, so add the Age header.
            told = parsedate_to_datetime(headers["date"]) + timedelta(seconds=int(headers.get("age", 0)))
        except http.HttpError, KeyError, ValueError, OverflowError:
            continue
        if told.tzinfo:
            yield http.host_of(source.url), told


def _clock() -> Iterator[CheckResult]:
    fix = _("Turn on time synchronisation on every machine: `timedatectl set-ntp true`.")
    latest = Heartbeat.objects.aggregate(at=Max("at"))["at"]
    if latest and latest > timezone.now() + MAX_CLOCK_DRIFT:
        yield CheckResult("bad", _("It is behind the time that a worker last recorded.") + f" {fix}")
        return
    local = f"{timezone.localtime(timezone=(zone := Publication.current().zone)):%Y-%m-%d %H:%M} {zone}"
    gaps = []
    for host, told in _server_times():
        if (gap := abs(timezone.now() - told)) <= MAX_CLOCK_DRIFT:
            yield CheckResult("good", _("It is %(time)s, and %(host)s agrees.") % {"time": local, "host": host})
            return
        gaps.append((gap // timedelta(minutes=1), host))
    if gaps:
        values = dict(zip(("minutes", "host"), min(gaps), strict=True))
        yield CheckResult("bad", _("It differs from %(host)s's by %(minutes)s minutes.") % values + f" {fix}")
    else:
        yield CheckResult(
            "warn",
            _("It is %(time)s. No source was available to compare with, so check that yourself.") % {"time": local},
        )


def _heartbeat() -> Iterator[CheckResult]:
    if settings.HEARTBEAT_URL:
        fault = monitor.send_heartbeat()
        yield (
            CheckResult("bad", render_message(fault))
            if fault
            else CheckResult("good", _("The heartbeat address answers."))
        )
