"""Preflight checks for mailing an issue."""

from collections.abc import Iterator

from django.conf import settings

from aggregator.text.messages import stored_message
from digest.compose.findings import PreflightFinding
from digest.delivery.mail.render import render_full_issue_email
from digest.delivery.mail.transport import WEBHOOK_REQUIRED, would_lose_unsubscribes
from digest.delivery.recipients import is_sent_by_platform_only, recipients_of
from digest.models import Digest
from digest.publication.issues import issue_record


def mail_findings(digest: Digest, unattended: bool) -> Iterator[PreflightFinding]:
    """Yield warnings only. None blocks publishing: the issue still reaches the web, and a long e-mail links to the
    rest.
    """
    if digest.edition.is_sample or is_sent_by_platform_only(digest):
        return
    if left_out := render_full_issue_email(issue_record(digest))[1]:
        sentence = stored_message(
            "The message is too large for mail. Entries that readers will find behind a link: %(count)s.",
            count=left_out,
        )
        yield PreflightFinding(sentence, f"/admin/delivery/{digest.pk}/mail/")
    if not settings.EMAIL_ROUTE.scheme and recipients_of(digest).exists():
        sentence = stored_message("No mail server is set, so messages are written to the data folder and reach nobody.")
        yield PreflightFinding(sentence, "/admin/mail/")
    if would_lose_unsubscribes():
        yield PreflightFinding(WEBHOOK_REQUIRED, "/admin/mail/")
