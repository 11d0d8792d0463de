"""Bounces and complaints, read from a real IMAP server."""

from datetime import timedelta
from urllib.parse import quote

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from aggregator.config.mail import parse_bounce_mailbox
from aggregator.jobs.models import Alert
from digest.delivery.mail.reports import read_report
from digest.delivery.mail.returned import apply_report, read_returned_mail
from digest.delivery.sending import send_issue, sweep
from digest.models import Subscriber
from tests.support.readers import make_readers, state_of, states
from tests.support.rows import make_issue

READER = "reader000@example.org"


def report(kind, fields, original):
    return f"""From: MAILER-DAEMON@example.org
Subject: Report
Content-Type: multipart/report; report-type={kind}; boundary="b"

--b
Content-Type: text/plain

See below.
--b
Content-Type: message/{kind}

{fields}

--b
Content-Type: text/rfc822-headers

Message-ID: {original}
--b--
""".encode()


def bounce(original, status="5.1.1", reply="550 User unknown", address=READER, action="failed"):
    recipient = (
        f"Final-Recipient: rfc822; {address}\nAction: {action}\nStatus: {status}\nDiagnostic-Code: smtp; {reply}"
    )
    return report("delivery-status", f"Reporting-MTA: dns; mx.example.org\n\n{recipient}", original)


def exim_notice(original):
    return f"""From: Mail Delivery System <Mailer-Daemon@example.org>
X-Failed-Recipients: {READER}
Subject: Mail delivery failed

The following address failed:
  {READER}
    550 No such user here

------ This is a copy of the message, including all the headers. ------
Message-ID: {original}
Subject: Spam filters are blocked by a court
""".encode()


def complaint(original, kind="abuse"):
    return report("feedback-report", f"Feedback-Type: {kind}\nVersion: 1", original)


@pytest.fixture
def mailbox(inbox, settings, db):
    settings.EMAIL_BOUNCE_MAILBOX = parse_bounce_mailbox(inbox.url.replace("@", f":{quote(inbox.password)}@"))
    return inbox


@pytest.fixture
def sent_id(mail, issue):
    make_readers(1)
    send_issue(issue)
    return mail.messages[0]["Message-ID"]


@pytest.mark.parametrize("make", [bounce, exim_notice])
def test_a_hard_bounce_stops_the_mail(mailbox, sent_id, issue, make):
    mailbox.deliver(b"\xff\xfe not a message", make(sent_id))
    read_returned_mail()
    assert (state_of(READER), states(issue), mailbox.unread()) == ("bounced", {READER: "bounced"}, 2)


def test_a_complaint_unsubscribes_although_it_hides_the_address(mailbox, sent_id):
    mailbox.deliver(complaint(sent_id))
    read_returned_mail()
    assert Subscriber.objects.get().consents.last().event == "complained"


def test_nothing_else_takes_a_reader_off_the_list(mailbox, sent_id):
    forged = sent_id.replace(sent_id[-30:-22], "a" * 8)
    mailbox.deliver(
        *(make(original) for make in (bounce, complaint) for original in (forged, "<1@example.org>")),
        bounce(sent_id, "5.2.2", "552 Mailbox full"),
        bounce(sent_id, "5.7.1", "554 Rejected as spam"),
        bounce(sent_id, "4.4.1", "Timed out", action="delayed"),
        bounce(sent_id, address="a-friend@example.org"),
        complaint(sent_id, "not-spam"),
        f"From: {READER}\nIn-Reply-To: {sent_id}\nSubject: Out of office\n\nUser unknown until Monday.".encode(),
    )
    read_returned_mail()
    assert state_of(READER) == "active"


def test_a_late_bounce_does_not_undo_a_new_subscription(mailbox, sent_id):
    Subscriber.objects.update(confirmed_at=timezone.now())
    mailbox.deliver(bounce(sent_id))
    read_returned_mail()
    assert state_of(READER) == "active"


def test_a_confirmation_that_comes_back_marks_the_address(mailbox, mail, client):
    client.post("/subscribe/", {"email": READER})
    sweep()
    mailbox.deliver(bounce(mail.messages[0]["Message-ID"]))
    read_returned_mail()
    assert state_of(READER) == "bounced"


def test_a_wrong_password_raises_an_alert_and_a_bad_setting_names_the_fix(mailbox, settings):
    settings.EMAIL_BOUNCE_MAILBOX = parse_bounce_mailbox(mailbox.url.replace("@", ":wrong@"))
    read_returned_mail()
    assert Alert.objects.get(resolved_at=None).cause == "bounce mailbox"
    with pytest.raises(ImproperlyConfigured, match="imaps://user:password@host"):
        parse_bounce_mailbox("imap.example.org")


def build_plain_bounce(notice, original, sender="MAILER-DAEMON@relay.example", subject="Notice"):
    headers = original.decode().partition("\r\n\r\n")[0].replace("Subject:", "Subject: Spam is full\r\nX-Old:")
    return f"From: {sender}\nTo: desk@news.example\nSubject: {subject}\n\n{notice}\n\n{headers}".encode()


@pytest.mark.parametrize(
    ("notice", "expected_states"),
    [
        (f"Delivery to <{READER}> failed.\n\nRefused:\n550 5.1.1 User unknown\n\nNo spam.", ("bounced", "bounced")),
        (f"<{READER}>:\nSorry, no mailbox here by that name. (#5.1.1)", ("bounced", "bounced")),
        (f"We could not deliver to {READER}: the domain does not exist.", ("bounced", "bounced")),
        ("Your message was not delivered: user unknown.", ("bounced", "bounced")),
        (f"无法投递到 {READER}：收件人不存在", ("bounced", "bounced")),
        (f"<{READER}>:\nThe user's mailbox is full. (#5.1.1)", ("active", "failed")),
        (f"Delivery to {READER} is delayed: 450 domain not found. We will retry.", ("active", "sent")),
        (f"Your message was relayed to {READER}.", ("active", "sent")),
        ("Delivery to a-friend@example.org failed: 550 5.1.1 User unknown", ("active", "sent")),
    ],
)
def test_plain_text_bounce_is_read_in_any_layout(mail, sent_id, issue, notice, expected_states):
    apply_report(read_report(build_plain_bounce(notice, mail.raw[0][1])))
    assert (state_of(READER), states(issue)[READER]) == expected_states


def test_readers_own_reply_is_not_a_bounce(mail, sent_id):
    notice = f"Is {READER} a 550 user unknown?"
    apply_report(read_report(build_plain_bounce(notice, mail.raw[0][1], READER, "Re: Delivery failed")))
    assert state_of(READER) == "active"


@pytest.mark.parametrize(("build", "expected_state"), [(bounce, "bounced"), (complaint, "unsubscribed")])
def test_report_counts_after_a_relay_replaced_the_message_id(mail, sent_id, build, expected_state):
    own_header = f"X-Copydesk-ID: {mail.messages[0]['X-Copydesk-ID']}"
    apply_report(read_report(build(f"<0102@email.amazonses.com>\n{own_header}")))
    assert state_of(READER) == expected_state


@pytest.mark.parametrize("reply", ["550 5.7.1 Our blocklist has your server", "552 Mailbox full", "452 4.2.2 Later"])
def test_diagnostic_outranks_a_status_of_5_1_1(sent_id, issue, reply):
    apply_report(read_report(bounce(sent_id, "5.1.1", reply)))
    assert (state_of(READER), states(issue)) == ("active", {READER: "failed"})


def test_outlook_complaint_without_a_feedback_report_unsubscribes(mail, sent_id):
    headers = f"From: staff@hotmail.com\nContent-Type: message/rfc822\n\nX-HmXmrOriginalRecipient: {READER}\n"
    apply_report(read_report(headers.encode() + mail.raw[0][1]))
    assert state_of(READER) == "unsubscribed"


def test_five_returned_issues_retire_the_address_and_a_repeated_report_counts_once(mail):
    make_readers(1)
    for age_days in range(5, 0, -1):
        assert state_of(READER) == "active"
        send_issue(make_issue(date=timezone.now().date() - timedelta(days=age_days)))
        for _ in range(2):
            apply_report(read_report(bounce(mail.messages[-1]["Message-ID"], "5.0.0", "554 Transaction failed")))
    assert state_of(READER) == "bounced"
