"""Sends test messages. They are sent at once and create no delivery row."""

import secrets
from contextlib import closing
from dataclasses import replace

from django.utils.translation import gettext as _

from aggregator.jobs.leases import hold_lease
from aggregator.text.language import active_language
from digest.delivery.attempts import record_channel_result
from digest.delivery.channels import get_lease_name
from digest.delivery.chat.messages import notification_message
from digest.delivery.chat.registry import send_message, wait_for_rate_limit
from digest.delivery.mail.message import Envelope, RenderedEmail, message_id
from digest.delivery.mail.render import render_full_issue_email, render_notification_email
from digest.delivery.mail.transport import open_transport
from digest.delivery.platforms.registry import PLATFORMS, call_platform
from digest.delivery.results import SendResult
from digest.delivery.signed_links import TEST_HANDLE, LinkSigner, site_url
from digest.editorial.audit import ActionRefused
from digest.models import Channel, Digest, Memo
from digest.publication.issues import issue_record


def send_test_issue(digest: Digest, email: str) -> SendResult:
    if digest.edition.is_sample:
        raise ActionRefused(_("The sample issue is never sent."))
    letter = render_full_issue_email(issue_record(digest))[0]
    return _send(replace(letter, subject=_("[Test] %(subject)s") % {"subject": letter.subject}), email)


def build_test_notification() -> Memo:
    return Memo(
        topic=f"test {secrets.token_hex(8)}",
        language=active_language(),
        title=_("A test from the desk"),
        text=_("If you can read this, issues will get here too."),
        url=site_url("/"),
        action=_("Open the site"),
    )


def send_test_email(email: str) -> SendResult:
    return _send(render_notification_email(build_test_notification()), email)


def send_test_to_channel(channel: Channel) -> SendResult:
    """Send a test message to a chat channel, obeying its rate limit like any other message."""
    with hold_lease(get_lease_name(channel), wait=5) as held:
        channel.refresh_from_db()
        if not (held and wait_for_rate_limit(channel)):
            raise ActionRefused(
                _("This channel is busy, or its service has asked us to wait. Try again in a few minutes.")
            )
        return send_message(channel, notification_message(build_test_notification()), f"msg_{secrets.token_hex(12)}")


def check_platform(channel: Channel) -> SendResult:
    """Verify a platform's settings without creating a post."""
    result = call_platform(channel, PLATFORMS[channel.service](channel).check_connection)
    record_channel_result(channel, result)
    return result


def _send(letter: RenderedEmail, email: str) -> SendResult:
    envelope = Envelope(email, message_id(f"test.{secrets.token_hex(8)}"), LinkSigner().token(TEST_HANDLE))
    with closing(open_transport()) as transport:
        return transport.send(letter, envelope)
