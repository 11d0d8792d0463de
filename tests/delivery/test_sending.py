import time
from datetime import timedelta

import pytest
from django.utils import timezone

from aggregator.config.mail import parse_route
from aggregator.jobs.models import Alert
from aggregator.text.messages import render_message
from digest.delivery import actions, opt_in
from digest.delivery.results import MAX_ATTEMPTS
from digest.delivery.sending import send_issue, sweep
from digest.editorial.audit import ActionRefused
from digest.models import Delivery, Digest, Edition, Mailing, Memo, Subscriber
from tests.support.product import free_port
from tests.support.readers import body, make_readers, state_of, states
from tests.support.rows import make_issue


def answers(**replies):
    """Answers reader001 and so on as given, once each."""
    return lambda address: replies.pop(address.partition("@")[0], None)


def test_sending_twice_sends_nothing_twice_and_reuses_connections(mail, issue):
    people = make_readers(12)
    assert send_issue(issue)["sent"] == 12
    assert send_issue(issue)["sent"] == 12
    sweep()
    assert mail.recipients == people
    assert len(mail.peers) <= 3


def test_only_confirmed_unpaused_readers_of_the_edition_are_mailed(mail, issue):
    people = make_readers(5)
    for email, state in zip(people, ["pending", "unsubscribed", "bounced"], strict=False):
        Subscriber.objects.filter(email=email).update(state=state)
    Subscriber.objects.filter(email=people[3]).update(paused_until=timezone.now() - timedelta(days=1))
    make_readers(1, 10, paused_until=timezone.now() + timedelta(days=1))
    make_readers(1, 20, Edition.objects.create(slug="weekly", name="Weekly"))
    send_issue(issue)
    assert mail.recipients == people[3:]


def test_drafts_and_the_sample_are_never_mailed(mail):
    sample = Edition.objects.create(slug="sample", name="Sample", is_sample=True)
    make_readers(1), make_readers(1, 1, sample)
    for digest in make_issue(state=Digest.State.DRAFT), make_issue(edition=sample):
        with pytest.raises(ActionRefused):
            send_issue(digest)
    sweep()
    assert mail.recipients == []


def test_450_is_retried_after_a_wait_but_550_is_not(mail, issue):
    people = make_readers(4)
    mail.at_recipient = answers(reader000="450 later", reader001="550 5.1.1 no such user", reader002="552 5.2.2 full")
    sweep(), sweep()
    assert list(states(issue).values()).count("waiting") == 1
    assert mail.recipients == [people[3]]
    Delivery.objects.update(next_try_at=timezone.now())
    sweep(), send_issue(issue)
    assert states(issue) == dict(zip(people, ["sent", "bounced", "failed", "sent"], strict=True))
    assert [mail.tries[email] for email in people] == [2, 1, 1, 1]
    assert [state_of(email) for email in people] == ["active", "bounced", "active", "active"]


def test_a_message_that_is_always_deferred_is_given_up_and_can_be_retried(mail, issue, publisher):
    (reader,) = make_readers(1)
    mail.at_data = lambda address: "451 not now"
    send_issue(issue)
    Delivery.objects.update(attempts=MAX_ATTEMPTS - 1)
    assert send_issue(issue)["failed"] == 1
    mail.at_data = lambda address: None
    assert actions.retry_failed(publisher, issue) == 1
    sweep()
    assert mail.recipients == [reader]


def test_lost_before_is_retried_and_lost_after_waits_for_an_editor(mail, issue, publisher):
    before, after = make_readers(2)
    mail.at_recipient, mail.at_data = answers(reader000="drop"), answers(reader001="drop")
    send_issue(issue)
    assert states(issue) == {before: "waiting", after: "unknown"}
    send_issue(issue), actions.retry_failed(publisher, issue), sweep()
    assert mail.recipients == [before, after]
    actions.resend_unknown(publisher, issue), sweep()
    assert len({message["Message-ID"] for message in mail.messages if message["To"] == after}) == 1
    assert mail.recipients == [before, after, after]


@pytest.mark.parametrize(
    ("step", "reply"),
    [("at_mail", "550 5.1.1 who are you"), ("at_recipient", "554 5.7.1 Relay denied"), ("at_data", "550 5.4.5 quota")],
)
def test_a_refusal_of_us_pauses_alerts_and_blames_nobody(mail, issue, publisher, step, reply):
    people = make_readers(10)
    setattr(mail, step, lambda address: reply)
    assert send_issue(issue)["waiting"] == 10
    assert issue.deliveries.exclude(tried_at=None).count() <= (3 if step == "at_mail" else 7)
    assert {state_of(email) for email in people} == {"active"}
    assert reply in str(Alert.objects.get(resolved_at=None).message)
    setattr(mail, step, lambda address: None)
    sweep()
    assert mail.recipients == [publisher.email]
    actions.resume(publisher, issue), sweep()
    assert mail.recipients == [publisher.email, *people]
    assert not Alert.objects.filter(resolved_at=None).exists()


@pytest.mark.parametrize("step", ["at_recipient", "at_data"])
@pytest.mark.parametrize("reply", ["550 5.7.1 on the suppression list", "554 Recipient blocked", "550 5.7.1 policy"])
def test_scattered_refusals_stop_nobody_else(mail, issue, settings, step, reply):
    settings.EMAIL_CONNECTIONS, people = 1, make_readers(14)
    setattr(mail, step, lambda address: reply if address in people[::2] else None)
    send_issue(issue)
    assert states(issue) == dict.fromkeys(people[::2], "failed") | dict.fromkeys(people[1::2], "sent")
    assert (Mailing.objects.get().pause, Alert.objects.count(), state_of(people[0])) == ("", 0, "active")


def test_a_row_of_refused_addresses_pauses_the_issue_only_once(mail, issue, settings, publisher):
    settings.EMAIL_CONNECTIONS, people = 1, make_readers(8)
    mail.at_recipient = lambda address: "554 Recipient blocked" if address in people[:5] else None
    assert send_issue(issue)["waiting"] == 8
    assert set(issue.deliveries.values_list("attempts", flat=True)) == {0}
    assert send_issue(issue)["failed"] == 5
    actions.retry_failed(publisher, issue), sweep()
    assert (mail.recipients, Mailing.objects.get().pause) == (people[5:], "")


def test_refusals_are_counted_across_the_end_of_a_sweeps_time(mail, issue, settings, monkeypatch):
    monkeypatch.setattr("digest.delivery.sending.SLICE_SECONDS", 0.1)
    settings.EMAIL_PER_MINUTE, mail.at_recipient = 400, lambda address: "554 5.7.1 Relay denied"
    make_readers(7)
    while sweep():
        pass
    assert Mailing.objects.get().pause == "refused"


@pytest.mark.parametrize(
    ("step", "reply", "tries"),
    [("at_mail", "553 not yours", 1), ("at_recipient", "554 5.7.1 Relay denied", 1), ("at_mail", "421 busy", 3)],
)
def test_refused_confirmation_mail_raises_an_alert_until_one_goes(mail, step, reply, tries):
    setattr(mail, step, lambda address: reply)
    opt_in.request_subscription("ann@example.org", [Edition.main()], "")
    for _ in range(tries):
        assert not Alert.objects.exists()
        Memo.objects.update(next_try_at=None), sweep()
    alert = render_message(Alert.objects.get(resolved_at=None).message)
    assert "confirmation mail" in alert and reply in alert
    setattr(mail, step, lambda address: None)
    Memo.objects.update(next_try_at=None), sweep()
    assert (mail.recipients, Alert.objects.filter(resolved_at=None).count()) == (["ann@example.org"], 0)


def test_a_mistyped_address_at_sign_up_raises_no_alert(mail):
    mail.at_recipient = lambda address: "550 5.1.1 no such user"
    opt_in.request_subscription("ann@example.org", [Edition.main()], ""), sweep()
    assert (mail.tries["ann@example.org"], Alert.objects.count()) == (1, 0)


def test_a_server_that_is_down_costs_nobody_a_try_and_alerts_in_the_end(mail, issue, settings):
    people = make_readers(20)
    settings.EMAIL_ROUTE = parse_route(f"smtp://127.0.0.1:{free_port()}")
    for _ in range(3):
        assert not Alert.objects.exists()
        assert send_issue(issue)["waiting"] == 20
    assert Alert.objects.count() == 1
    assert set(issue.deliveries.values_list("attempts", flat=True)) == {0}
    settings.EMAIL_ROUTE = parse_route(mail.url)
    sweep()
    assert mail.recipients == []
    Mailing.objects.update(next_try_at=timezone.now())
    sweep()
    assert mail.recipients == people


def test_a_server_that_limits_messages_on_a_connection_gets_a_new_one(mail, issue, settings):
    settings.EMAIL_CONNECTIONS = 1
    people, replies = make_readers(4), iter([None, None, "421 too many messages", None, None])
    mail.at_mail = lambda address: next(replies)
    send_issue(issue)
    assert mail.recipients == people


def test_a_server_that_allows_one_connection_still_gets_every_message_at_once(mail, issue):
    people, replies = make_readers(6), iter(["421 too many connections"] * 2)
    mail.at_mail = lambda address: next(replies, None)
    assert send_issue(issue)["sent"] == 6
    assert mail.recipients == people


def test_someone_who_leaves_mid_send_is_not_mailed(mail, issue):
    *staying, leaving = make_readers(8)
    send_issue(issue, lambda done, total: Subscriber.objects.filter(email=leaving).update(state="unsubscribed"))
    assert mail.recipients == staying
    assert states(issue)[leaving] == "skipped"


def test_the_rate_limit_spaces_messages_and_a_pause_stops_them(mail, issue, settings, publisher):
    settings.EMAIL_PER_MINUTE, moments = 1200, []
    people = make_readers(12)

    def pause_at_the_third(done, total):
        moments.append(time.monotonic())
        if done == 3:
            actions.pause(publisher, issue)

    assert send_issue(issue, pause_at_the_third)["waiting"] >= 4
    assert moments[2] - moments[0] >= 0.09
    settings.EMAIL_PER_MINUTE, so_far = 0, mail.recipients
    sweep()
    assert mail.recipients == so_far
    actions.resume(publisher, issue), sweep()
    assert mail.recipients == people


def test_an_entry_withdrawn_before_a_retry_is_not_mailed(mail, issue):
    make_readers(1)
    mail.at_recipient, entry = answers(reader000="450 later"), issue.entries.last()
    send_issue(issue)
    issue.entries.filter(pk=entry.pk).update(withdrawn_at=timezone.now())
    send_issue(issue)
    assert entry.title not in body(mail.messages[0])


def test_old_issues_do_not_go_to_people_who_joined_later(mail):
    now = timezone.now()
    stale = make_issue(date=now.date() - timedelta(days=9), published_at=now - timedelta(days=9))
    old = make_issue(date=now.date() - timedelta(days=1), published_at=now - timedelta(days=1))
    early = make_readers(1, confirmed_at=now - timedelta(days=30))
    late = make_readers(1, 1, confirmed_at=now)
    new = make_issue()
    sweep(), send_issue(old)
    assert [sorted(states(digest)) for digest in (stale, old, new)] == [[], early, early + late]


def test_without_email_url_messages_are_files_and_only_the_current_issue_is_sent_later(mail, settings, tmp_path):
    settings.DATA_DIR, settings.EMAIL_ROUTE, people = tmp_path, parse_route(""), make_readers(3)
    previous, current = make_issue(date=timezone.now().date() - timedelta(days=1)), make_issue()
    sweep(), sweep(), send_issue(current)
    assert [set(states(digest).values()) for digest in (previous, current)] == [{"not_sent"}] * 2
    assert sum(path.read_bytes().count(b"To: reader000@") for path in tmp_path.glob("mail/*.eml")) == 2
    Subscriber.objects.filter(email=people[2]).update(state="unsubscribed")
    settings.EMAIL_ROUTE = parse_route(mail.url)
    sweep(), sweep(), send_issue(previous)
    assert (mail.recipients, set(states(previous).values())) == (people[:2], {"not_sent"})


@pytest.mark.parametrize("send", [send_issue, lambda digest: (actions.send_to_new_readers(None, digest), sweep())])
def test_unsent_issue_of_last_week_goes_only_on_request(mail, settings, send):
    settings.EMAIL_ROUTE, people = parse_route(""), make_readers(1)
    issue = make_issue(published_at=timezone.now() - timedelta(days=6))
    send_issue(issue)
    settings.EMAIL_ROUTE = parse_route(mail.url)
    sweep()
    assert mail.recipients == []
    send(issue)
    assert mail.recipients == people


def test_confirmation_is_sent_once_email_url_is_set(mail, settings):
    settings.EMAIL_ROUTE = parse_route("")
    opt_in.request_subscription("ann@example.org", [Edition.main()], ""), sweep()
    assert Memo.objects.get().state == "not_sent"
    settings.EMAIL_ROUTE = parse_route(mail.url)
    sweep(), sweep()
    assert mail.recipients == ["ann@example.org"]


def test_unknown_microsoft_365_recipients_bounce_and_pause_nothing(mail, issue):
    people, reply = make_readers(20), "550 5.4.1 Recipient address rejected: Access denied. AS(201806281)"
    mail.at_recipient = lambda address: reply if address in people[3:8] else None
    counts = send_issue(issue)
    assert (counts["sent"], counts["bounced"], Mailing.objects.get().pause) == (15, 5, "")


@pytest.mark.parametrize(
    ("replies", "expected_state"),
    [
        (["554 Transaction failed"] * 5, "bounced"),
        (["554 Transaction failed"] * 4, "active"),
        (["554 Transaction failed"] * 4 + [None, "554 Transaction failed"], "active"),
        (["550 5.7.1 Your IP is on our blocklist"] * 5, "active"),
    ],
)
def test_address_is_retired_after_five_consecutive_failed_issues(mail, replies, expected_state):
    failing, _other = make_readers(2)
    for index, reply in enumerate(replies):
        mail.at_recipient = {failing: reply}.get
        send_issue(make_issue(date=timezone.now().date() - timedelta(days=9 - index)))
    assert state_of(failing) == expected_state
