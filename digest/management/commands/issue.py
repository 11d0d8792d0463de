import re
from argparse import ArgumentParser, ArgumentTypeError
from datetime import date
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.utils import timezone
from django.utils.translation import gettext as _

from aggregator import commands
from aggregator.text.messages import render_message
from digest.compose.preflight import preflight
from digest.delivery.recipients import chat_outcomes, count_post_outcomes
from digest.delivery.sending import send_issue
from digest.editorial import draft_entries
from digest.editorial.approve import approve, publish, refuse_if_too_early
from digest.editorial.audit import ActionRefused
from digest.images.top_story import illustrate_top_story
from digest.llm_tasks import introduce
from digest.models import MAIN_EDITION, Delivery, Digest, Edition, Publication


def parse_date_argument(text: str) -> date:
    try:
        year, month, day = map(int, re.findall(r"\d+", text))
        if 1970 < year < 9000:
            return date(year, month, day)
    except ValueError, OverflowError:
        pass
    raise ArgumentTypeError(_("Write the date with the year first, as in 2027-01-31."))


class Command(commands.Command):
    help = _("Drafts, publishes or sends an issue.")

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("step", choices=["build", "publish", "send"])
        parser.add_argument(
            "--date", type=parse_date_argument, help=_("Today, in the publication's time zone, by default.")
        )
        parser.add_argument("--edition", default=MAIN_EDITION, metavar="SLUG")

    def handle(self, *args: Any, **options: Any) -> None:
        editions = {edition.slug: edition for edition in Edition.objects.filter(is_sample=False)}
        if options["edition"] not in editions:
            raise CommandError(_("There is no such edition. There are: %(slugs)s.") % {"slugs": ", ".join(editions)})
        day = options["date"] or timezone.localdate(timezone=Publication.current().zone)
        try:
            getattr(self, options["step"])(editions[options["edition"]], day)
        except ActionRefused as refusal:
            raise CommandError(str(refusal)) from refusal

    def build(self, edition: Edition, day: date) -> None:
        digest = draft_entries.build(None, edition, day)
        introduce(digest)
        illustrate_top_story(digest)
        self.stdout.write(_("Drafted %(date)s. Entries: %(n)s.") % {"date": day, "n": digest.entries.count()})
        for finding in preflight(digest):
            self.stdout.write(f"  {'✗' if finding.blocks else '!'} {render_message(finding.message)}")

    def publish(self, edition: Edition, day: date) -> None:
        digest = self.find(edition, day)
        if digest.state == Digest.State.DRAFT:
            refuse_if_too_early(digest)
            approve(None, digest)
        publish(None, digest)
        self.stdout.write(_("Published at %(address)s") % {"address": settings.SITE_URL + digest.path})

    def send(self, edition: Edition, day: date) -> None:
        digest = self.find(edition, day)
        if digest.state != Digest.State.PUBLISHED:
            raise CommandError(_("That issue is not published yet. Run `copydesk issue publish` first."))
        with self.progress(_("Sending")) as progress:
            outcome = send_issue(digest, progress)
        if posts := _totals(count_post_outcomes(digest)):
            self.stdout.write(_("Posts on platforms: %(totals)s") % {"totals": posts})
        if any(outcome.values()) or not posts:
            self.stdout.write(_totals(outcome) or _("Nobody subscribes to this edition yet."))
        if outcome[Delivery.State.NOT_SENT] and not settings.EMAIL_ROUTE.scheme:
            self.stdout.write(_("No mail server is set, so messages are written to the data folder and reach nobody."))
        if chat := _totals(chat_outcomes(digest)):
            self.stdout.write(_("Chat messages: %(totals)s") % {"totals": chat})
        if trouble := render_message(
            Digest.objects.filter(pk=digest.pk).values_list("mailing__trouble", flat=True).first()
        ):
            raise CommandError(trouble)

    def find(self, edition: Edition, day: date) -> Digest:
        if digest := edition.issues.filter(date=day).first():
            return digest
        raise CommandError(_("There is no issue for %(date)s. Run `copydesk issue build` first.") % {"date": day})


def _totals(counts: dict[str, int]) -> str:
    return ", ".join(f"{Delivery.State(state).label}: {count}" for state, count in counts.items() if count)
