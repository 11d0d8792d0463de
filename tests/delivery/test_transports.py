import base64
import json
import ssl
from urllib.parse import parse_qs

import pytest
import trustme
from django.core.exceptions import ImproperlyConfigured

from aggregator.config.mail import PROVIDERS, MailRoute, build_mailers, parse_route, parse_sender
from aggregator.text.messages import render_message
from digest.delivery.mail.smtp import SmtpTransport
from digest.delivery.mail.smtp_codes import classify_smtp_reply
from digest.delivery.sending import send_issue
from digest.models import Mailing
from tests.support.channels import answer
from tests.support.product import free_port
from tests.support.readers import make_readers, state_of, states
from tests.support.smtp import MailServer
from tests.support.web import FakeResponse

pytestmark = pytest.mark.filterwarnings("ignore:.*(AUTH|login_data)")


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context, whose certificate the product trusts."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    return context


@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"])
def test_tls_with_a_wrong_password_pauses_and_with_the_right_one_sends(issue, settings, tls, scheme):
    options = {"tls_context": tls} if scheme == "smtp+tls" else {"ssl_context": tls, "auth_require_tls": False}
    people = make_readers(2)
    with MailServer(login=("desk", "p@ss/word"), **options) as server:
        settings.EMAIL_ROUTE = parse_route(f"{scheme}://desk:wrong@127.0.0.1:{server.port}")
        assert send_issue(issue)["waiting"] == 2
        assert Mailing.objects.get().pause == "refused" and "535" in str(Mailing.objects.get().trouble)
        settings.EMAIL_ROUTE = parse_route(f"{scheme}://desk:p%40ss%2Fword@127.0.0.1:{server.port}")
        send_issue(issue)
    assert server.recipients == people


@pytest.mark.parametrize("offers_tls", [True, False])
def test_nothing_goes_to_a_server_with_a_strangers_certificate_or_none(issue, settings, tls, tmp_path, offers_tls):
    trustme.CA().cert_pem.write_to_path(tmp_path / "authority.pem")
    make_readers(1)
    with MailServer(tls_context=tls if offers_tls else None) as server:
        settings.EMAIL_ROUTE = parse_route(f"smtp+tls://127.0.0.1:{server.port}")
        send_issue(issue)
    assert (server.recipients, Mailing.objects.get().pause) == ([], "refused")


def test_a_connection_can_be_checked_without_sending(mail):
    assert SmtpTransport(parse_route(mail.url)).check() is None
    mail.at_mail = lambda address: "553 not your domain"
    assert (SmtpTransport(parse_route(mail.url)).check().verdict.name, mail.recipients) == ("REFUSED", [])


def test_a_server_that_never_confirms_pauses_the_send(mail, issue):
    make_readers(30)
    mail.at_data = lambda address: "drop"
    assert 10 <= send_issue(issue)["unknown"] <= 12


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("451 4.7.1 Greylisted", "DEFERRED"),
        (
            "550 5.1.1 <spam@example.org>: Recipient address rejected: User unknown in relay recipient table",
            "NO_MAILBOX",
        ),
        ("550 No such user here", "NO_MAILBOX"),
        ("550 User not found: quota@example.org", "NO_MAILBOX"),
        ("550 Requested action not taken: mailbox unavailable", "NO_MAILBOX"),
        ("552 5.2.2 The account is over quota", "FAILED"),
        ("552 Mailbox is full", "FAILED"),
        ("554 Transaction failed", "REJECTED"),
        ("554 Recipient blocked", "REJECTED"),
        ("550 5.7.1 This recipient is on the account's suppression list", "FAILED"),
        ("550 Mailbox unavailable or access denied", "DEFERRED"),
        ("550 Mailbox unavailable RP:TRC", "REJECTED"),
        ("554 DT:SPM 163 mx5", "REJECTED"),
        ("550 5.1.0 <news@example.org>: Sender address rejected: User unknown", "REJECTED"),
        ("554 Message rejected: Email address is not verified", "REJECTED"),
        ("550 5.4.5 Daily user sending quota exceeded", "REJECTED"),
        ("550 Daily sending quota exceeded", "REJECTED"),
        ("550 Mail from 5.1.1.9 is blocked", "REJECTED"),
        ("530 Authentication required", "REJECTED"),
        ("550 relay not permitted", "REJECTED"),
        ("550 5.4.1 Recipient address rejected: Access denied. AS(201806281) [a.prod.outlook.com]", "NO_MAILBOX"),
        ("550 5.4.1 Relay Access Denied", "REJECTED"),
        ("550 5.1.10 RESOLVER.ADR.RecipientNotFound; Recipient not found by SMTP address lookup", "NO_MAILBOX"),
        ("550 5.4.4 Invalid domain", "NO_MAILBOX"),
        ("550 Unrouteable address", "NO_MAILBOX"),
        ("550 5.1.8 <news@example.org>: Sender address rejected: Domain not found", "REJECTED"),
        ("550 5.7.1 Client host rejected: host not found", "REJECTED"),
        ("554 delivery error: dd This user doesn't have a yahoo.com account (a@yahoo.com) [0]", "NO_MAILBOX"),
        ("554 30 Sorry, your message to a@yahoo.com cannot be delivered. This mailbox is disabled", "NO_MAILBOX"),
        ("552 1 Requested mail action aborted, mailbox not found", "NO_MAILBOX"),
        ("550 5.7.1 No such user!", "NO_MAILBOX"),
        ("550 5.7.1 Your account is disabled", "REJECTED"),
        ("550 5.1.1 mx.spamfilter.example does not know this one", "NO_MAILBOX"),
        ("550 5.1.1 Recipient rejected: your IP is listed at zen.spamhaus.org", "REJECTED"),
        ("550 5.1.1 Message blocked by policy", "REJECTED"),
        ("550 5.1.1 Mailbox full", "FAILED"),
        ("550 5.1.1 Quota exceeded", "FAILED"),
        ("550 用户不存在", "NO_MAILBOX"),
    ],
)
def test_a_recipient_is_blamed_only_when_the_reply_plainly_does(reply, verdict):
    assert classify_smtp_reply(int(reply[:3]), reply[4:]).name == verdict


def test_mail_settings_are_read_or_refused_without_repeating_a_secret():
    assert parse_route("smtps://u:p@mail.example") == MailRoute("smtp+ssl", "mail.example", 465, "u", "p")
    assert parse_route("smtps://mail.example:587").scheme == "smtp+tls"
    assert parse_route("brevo://?api_key=a+b").options == {"api_key": "a+b"}
    assert parse_sender("日报 <news@example.org>") == ("日报", "news@example.org")
    for url in "mail.example", "smtp://u:hunter2/x@mail.example", "smtp://mail.example:x", "mailjet://?api_key=hunter2":
        with pytest.raises(ImproperlyConfigured, match="EMAIL_URL") as fault:
            parse_route(url)
        assert "hunter2" not in str(fault.value)
    with pytest.raises(ImproperlyConfigured, match="EMAIL_FROM"):
        parse_sender("The Daily")


@pytest.mark.parametrize("name", ["News, Daily", "The Daily (AI): A.M.", "news@example.org, for short"])
@pytest.mark.parametrize("form", ["{} <news@example.org>", '"{}" <news@example.org>'])
def test_a_senders_name_is_taken_as_typed(name, form):
    assert parse_sender(form.format(name)) == (name, "news@example.org")


def test_a_providers_answers_are_told_apart(issue, web, settings):
    settings.EMAIL_CONNECTIONS, people, forms = 1, make_readers(5), []
    queued = answer({"id": "<1@example.org>", "message": "Queued. Thank you."})
    bad_address = answer({"message": "to parameter is not a valid address"}, 400)
    replies = iter(
        [queued, bad_address, FakeResponse(status=0), FakeResponse("Forbidden key-123", 401), queued, queued]
    )

    def api(visit):
        forms.append(parse_qs(visit.body.decode()))
        return next(replies)

    web.put("/news.example/messages", api)
    settings.EMAIL_ROUTE = parse_route(f"mailgun://?api_key=key-123&api_url=http://127.0.0.1:{free_port()}")
    assert (send_issue(issue)["waiting"], Mailing.objects.get().outages) == (5, 1)
    settings.EMAIL_ROUTE = parse_route(f"mailgun://?api_key=key-123&api_url={web.url()}")
    send_issue(issue)
    assert [states(issue)[email] for email in people] == ["waiting", "sent", "failed", "unknown", "waiting"]
    assert Mailing.objects.get().pause == "refused" and "key-123" not in str(Mailing.objects.get().trouble)
    assert send_issue(issue)["sent"] == 3
    assert forms[0]["h:List-Unsubscribe"][0].strip("<>") in forms[0]["html"][0]


def report(client, provider, event, secret="user:password"):
    login = {"Authorization": f"Basic {base64.b64encode(secret.encode()).decode()}"}
    return client.post(f"/mail/events/{provider}", json.dumps(event), "application/json", headers=login).status_code


def postmark(email, kind, record="Bounce"):
    return {"RecordType": record, "Type": kind, "Email": email, "ID": 1}


def test_webhooks_refuse_everything_until_a_secret_is_set(client, db, settings):
    (reader,) = make_readers(1)
    assert report(client, "postmark", postmark(reader, "HardBounce"), "") == 403
    settings.EMAIL_WEBHOOK_SECRET = "user:password"
    assert report(client, "postmark", postmark(reader, "HardBounce"), "user:guess") == 401
    for provider in PROVIDERS:
        assert {report(client, provider, rubbish) for rubbish in (7, [None], {"a": 1})} <= {200, 400}
    assert state_of(reader) == "active"


def suppressed(email, reason):
    return {"RecordType": "SubscriptionChange", "Recipient": email, "SuppressionReason": reason}


def mailgun(email, reply):
    status = {"code": int(reply[:3]), "message": reply}
    data = {"event": "failed", "severity": "permanent", "reason": "generic", "delivery-status": status}
    return {"signature": {}, "event-data": data | {"recipient": email}}


@pytest.mark.filterwarnings("ignore:.*SendGrid")
@pytest.mark.parametrize(
    ("provider", "event", "state"),
    [
        ("postmark", lambda to: postmark(to.upper(), "HardBounce"), "bounced"),
        ("postmark", lambda to: postmark(to, "SoftBounce"), "active"),
        ("postmark", lambda to: postmark(to, "SpamComplaint", "SpamComplaint"), "unsubscribed"),
        ("brevo", lambda to: {"event": "hard_bounce", "email": to}, "bounced"),
        ("postmark", lambda to: suppressed(to, "ManualSuppression"), "unsubscribed"),
        ("postmark", lambda to: suppressed(to, "HardBounce"), "bounced"),
        ("brevo", lambda to: {"event": "unsubscribed", "email": to}, "unsubscribed"),
        ("sparkpost", lambda to: [{"msys": {"e": {"type": "list_unsubscribe", "raw_rcpt_to": to}}}], "unsubscribed"),
        ("mailgun", lambda to: mailgun(to, "550 Mailbox unavailable or access denied"), "active"),
        ("brevo", lambda to: {"event": "soft_bounce", "email": to}, "active"),
        ("mailgun", lambda to: mailgun(to, "550 5.1.1 no such user"), "bounced"),
        ("mailgun", lambda to: mailgun(to, "550 5.7.1 blocked by policy"), "active"),
        ("mailjet", lambda to: [{"event": "bounce", "email": to, "hard_bounce": True}], "bounced"),
        ("mailjet", lambda to: [{"event": "bounce", "email": to, "hard_bounce": False}], "active"),
        (
            "resend",
            lambda to: {"type": "email.bounced", "data": {"to": [to], "bounce": {"message": "", "type": "Permanent"}}},
            "bounced",
        ),
        ("sendgrid", lambda to: [{"event": "bounce", "type": "bounce", "email": to}], "bounced"),
        ("sendgrid", lambda to: [{"event": "bounce", "type": "blocked", "email": to}], "active"),
        (
            "sparkpost",
            lambda to: [{"msys": {"e": {"type": "bounce", "raw_rcpt_to": to, "bounce_class": "10"}}}],
            "bounced",
        ),
        (
            "sparkpost",
            lambda to: [{"msys": {"e": {"type": "bounce", "raw_rcpt_to": to, "bounce_class": "22"}}}],
            "active",
        ),
    ],
)
def test_hard_bounces_and_complaints_take_a_reader_off_the_list(client, db, settings, provider, event, state):
    settings.EMAIL_WEBHOOK_SECRET, (reader,) = "user:password", make_readers(1)
    assert (report(client, provider, event(reader)), state_of(reader)) == (200, state)


@pytest.mark.parametrize(
    ("url", "use_tls", "use_ssl"),
    [
        ("smtp://mail.example", False, False),
        ("smtp://user:password@mail.example", True, False),
        ("smtp://user:password@127.0.0.1", False, False),
        ("smtps://user:password@mail.example", False, True),
    ],
)
def test_mailer_encrypts_a_password_that_leaves_the_machine(url, use_tls, use_ssl):
    options = build_mailers(parse_route(url))["default"]["OPTIONS"]
    assert (options["use_tls"], options["use_ssl"]) == (use_tls, use_ssl)


def test_ehlo_name_is_the_senders_domain(mail, issue):
    make_readers(1), send_issue(issue)
    assert mail.ehlo_names == {"news.example"}


def test_unknown_provider_option_pauses_the_issue_and_is_named(issue, web, settings):
    settings.EMAIL_ROUTE = parse_route(f"mailgun://?api_key=key-123&api_url={web.url()}&sender_domian=x")
    make_readers(1)
    assert send_issue(issue)["waiting"] == 1
    assert "sender_domian" in render_message(Mailing.objects.get(pause="refused").trouble)


def test_microsoft_365_password_refusal_names_the_fix(mail, issue):
    mail.at_mail = lambda address: "550 5.7.30 Basic authentication is not supported for Client Submission."
    make_readers(1), send_issue(issue)
    assert "allow SMTP AUTH" in render_message(Mailing.objects.get(pause="refused").trouble)
