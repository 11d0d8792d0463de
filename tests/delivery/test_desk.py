import csv
import io
from datetime import timedelta

import pytest
from django.contrib.admin.models import LogEntry
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse

from aggregator.config.mail import parse_route
from aggregator.jobs.models import Alert
from digest.admin.delivery.progress import last_delivery, no_mail_server
from digest.delivery.sending import send_issue, sweep
from digest.models import Channel, Decision, Digest, Edition, Mailing, Subscriber
from tests.support.channels import SECRET, FakeChannel
from tests.support.readers import make_readers, state_of
from tests.support.rows import make_issue


def at(name, *args):
    return reverse(f"admin:{name}", args=args)


def test_a_draft_can_be_previewed_and_tested_without_reaching_anyone_else(client, editor, mail, web):
    draft, group = make_issue(state=Digest.State.DRAFT), FakeChannel(web, "wecom")
    make_readers(2), client.force_login(editor)
    for name in ("issue_mail", "issue_chat"):
        assert draft.entries.first().title in client.get(at(name, draft.pk)).text
    assert "would get it now: 2" in client.get(at("issue_delivery", draft.pk)).text
    client.post(at("issue_test", draft.pk))
    assert (mail.recipients, group.texts, draft.deliveries.count()) == ([editor.email], [], 0)
    assert mail.messages[0]["Subject"].startswith("[Test]")


def test_the_delivery_page_shows_each_outcome_and_its_controls_are_audited(client, publisher, mail, issue):
    people, page = make_readers(3), at("issue_delivery", issue.pk)
    mail.at_recipient = lambda address: "552 5.2.2 <b>full</b>" if address == people[1] else None
    send_issue(issue), client.force_login(publisher)
    failed = client.get(page, {"outcome": "failed"}).text
    assert people[1] in failed and people[0] not in failed and "&lt;b&gt;full" in failed
    assert (last_delivery(None).figure, last_delivery(None).tone) == ("2 / 3", "warn")
    assert "Failed 1" in client.get(at("deliveries")).text
    mail.at_recipient = lambda address: None
    client.post(page, {"action": "pause"}), client.post(page, {"action": "retry"}), sweep()
    assert len(mail.recipients) == 2
    client.post(page, {"action": "resume"}), sweep()
    assert mail.recipients == people
    verbs = Decision.objects.filter(actor=publisher).order_by("id").values_list("verb", flat=True)
    assert list(verbs) == ["pause-sending", "retry-failed", "resume-sending"]


def test_a_plain_editor_sees_totals_but_no_addresses_and_controls_nothing(client, editor, mail, issue, web):
    (reader,), channel = make_readers(1), FakeChannel(web, "slack").channel
    send_issue(issue), client.force_login(editor)
    page = client.get(at("issue_delivery", issue.pk)).text
    assert "Sent 1" in page and reader not in page
    for name in ("digest_subscriber_changelist", "digest_channel_changelist", "subscribers_export"):
        assert client.get(at(name)).status_code == 403
    for path in (at("issue_delivery", issue.pk), at("subscribers_import"), at("channel_test", channel.pk)):
        assert client.post(path, {"action": "pause"}).status_code == 403
    assert client.post(at("mail_setup"), {"email": reader}).status_code == 403
    assert Mailing.objects.get().pause == ""


def test_totals_count_readers_and_chat_messages_apart(desk, mail, issue, web, capsys):
    make_readers(3), FakeChannel(web, "slack"), FakeChannel(web, "wecom")
    call_command("issue", "send", "--date", str(issue.date))
    assert capsys.readouterr().out.splitlines()[-2:] == ["Sent: 3", "Chat messages: Sent: 2"]
    assert "sent by mail, of 3" in desk.get(at("issue_delivery", issue.pk)).text
    for page in at("issue_delivery", issue.pk), at("deliveries"):
        assert "Chat messages sent: 2 of 2." in desk.get(page).text
    assert last_delivery(None).figure == "3 / 3"


@pytest.mark.parametrize("others", [0, 1])
def test_giving_up_a_refused_delivery_ends_the_pause(desk, mail, issue, settings, others):
    settings.EMAIL_CONNECTIONS, page = 1, at("issue_delivery", issue.pk)
    refused, *rest = make_readers(1 + others)
    mail.at_mail = lambda address: "550 not now"
    send_issue(issue)
    mail.at_mail = lambda address: None
    assert desk.get(page).context["word"] == "Paused"
    desk.post(page, {"action": f"give-up {issue.deliveries.get(subscriber__email=refused).pk}"}), sweep()
    assert desk.get(page).context["word"] == "Finished"
    assert [email for email in mail.recipients if email.startswith("reader")] == rest
    assert not Alert.objects.filter(resolved_at=None).exists()


def test_the_desk_sends_the_current_issue_to_people_added_since(client, editor, publisher, mail, issue):
    older, page = make_issue(date=issue.date - timedelta(days=1)), at("issue_delivery", issue.pk)
    first = make_readers(1)
    sweep()
    added = make_readers(2, 1)
    client.force_login(editor)
    assert client.post(page, {"action": "send-to-new"}).status_code == 403
    client.force_login(publisher)
    assert "have not been sent this issue: 2" in client.get(page).text
    for path in page, page, at("issue_delivery", older.pk):
        client.post(path, {"action": "send-to-new"}), sweep()
    assert mail.recipients == first * 2 + added
    assert "Send it to them" not in client.get(page).text
    assert Decision.objects.get(actor=publisher).after == {"deliveries": 2}


def test_the_set_up_page_says_when_unsubscribing_needs_the_webhook(desk, settings):
    needed = {"brevo://?api_key=k": True, "postmark://?server_token=k&message_stream=broadcast": True}
    needed["smtp+tls://smtp-relay.brevo.com"] = True
    for url, expected in (needed | {"postmark://?server_token=k": False, "resend://?api_key=k": False}).items():
        settings.EMAIL_ROUTE = parse_route(url)
        assert ("its own Unsubscribe button" in desk.get(at("mail_setup")).text) == expected


def test_the_desk_says_when_mail_reaches_nobody(desk):
    make_readers(1)
    assert no_mail_server(None).tone == "warn"
    assert "written to the data folder" in desk.get(at("mail_setup")).text


def test_the_set_up_page_sends_a_test_and_shows_a_refusal(desk, mail):
    assert "A test went to" in desk.post(at("mail_setup"), {"email": "me@example.org"}, follow=True).text
    mail.at_mail = lambda address: "553 not your domain"
    assert "553 not your domain" in desk.post(at("mail_setup"), {"email": "me@example.org"}, follow=True).text
    assert mail.recipients == ["me@example.org"]


def test_an_import_is_previewed_before_anything_is_stored(desk):
    file = SimpleUploadedFile("list.csv", b"Email;Name\nann@example.org;Ann\nnonsense;Bob\n")
    preview = desk.post(at("subscribers_import"), {"file": file, "edition": Edition.main().pk})
    assert "Line 3" in preview.text and not Subscriber.objects.exists()
    desk.post(at("subscribers_import"), {"parcel": preview.context["parcel"] + "x"})
    assert not Subscriber.objects.exists()
    desk.post(at("subscribers_import"), {"parcel": preview.context["parcel"]})
    assert list(Edition.main().subscribers.values_list("name", "state")) == [("Ann", "active")]


def test_exported_cells_cannot_run_as_formulas(desk):
    Subscriber.objects.create(email="=1+1@example.org", name='@SUM(A1)&"x"')
    text = b"".join(desk.get(at("subscribers_export")).streaming_content).decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(text)))[1][:2] == ["'=1+1@example.org", '\'@SUM(A1)&"x"']


def test_erasing_from_the_desk_leaves_the_address_in_no_history(desk):
    (reader,), pk = make_readers(1), Subscriber.objects.get().pk
    desk.post(at("digest_subscriber_change", pk), {"name": "Secret Name"})
    assert not Edition.main().subscribers.exists() and reader not in str(list(Decision.objects.values()))
    desk.post(at("digest_subscriber_changelist"), {"action": "unsubscribe", "_selected_action": [pk]})
    assert state_of(reader) == "unsubscribed"
    assert "Unsubscribed by the desk" in desk.get(at("digest_subscriber_change", pk)).text
    desk.post(at("digest_subscriber_delete", pk), {"post": "yes"})
    history = str([*Decision.objects.values(), *LogEntry.objects.values()])
    assert not Subscriber.objects.exists() and Decision.objects.count() == 4
    assert reader not in history and "Secret Name" not in history


def channel_form(**fields):
    usual = {"name": "Team", "takes": "published", "scope": "top", "depth": "titles", "breaking_cap": 3}
    return usual | {"edition": Edition.main().pk, "enabled": "on"} | fields


def test_a_channels_secrets_are_kept_used_and_never_shown(desk, web):
    group = FakeChannel(web, "feishu")
    pk, change = group.channel.pk, at("digest_channel_change", group.channel.pk)
    assert desk.post(change, channel_form()).status_code == 302
    assert not {"url", "secret"} & set(Decision.objects.get().after)
    desk.post(at("channel_test", pk))
    assert "A test from the desk" in group.texts[0]
    shown = desk.get(change).text + desk.get(at("digest_channel_changelist")).text
    desk.post(change, channel_form(forget_secret="on", url=web.url("/another-key")))
    assert Channel.objects.values_list("url", "secret").get() == (web.url("/another-key"), "")
    shown += str(list(Decision.objects.values()))
    assert not any(secret in shown for secret in (SECRET, "key-in-the-address", "another-key"))


@pytest.mark.parametrize(
    ("fields", "wrong"),
    [
        ({"service": "slack"}, {"url"}),
        ({"service": "slack", "url": "ftp://127.0.0.1/x", "quiet_from": "22:00"}, {"url", "quiet_until"}),
        ({"service": "telegram", "secret": "no/token"}, {"secret", "chat_id"}),
        ({"service": "webhook", "url": "http://127.0.0.1/x", "secret": "whsec_not base64 at all!"}, {"secret"}),
    ],
)
def test_a_channel_that_could_not_work_is_not_saved(desk, fields, wrong):
    reply = desk.post(at("digest_channel_add"), channel_form(**fields))
    assert set(reply.context["adminform"].form.errors) == wrong
