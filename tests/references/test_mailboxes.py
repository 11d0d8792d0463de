import base64
import json
from datetime import timedelta
from email.message import EmailMessage
from email.utils import make_msgid
from urllib.parse import quote

import pytest
from django.db import connection
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from digest.editorial import mailboxes
from digest.editorial.audit import ActionRefused, undo
from digest.models import Decision
from sources.catalog import opml
from sources.models import Body, Item, MailMessage, MailSender, ReferenceIssue, Source
from sources.newsletters.messages import process_messages
from sources.newsletters.personal import Subscriber
from tests.support.collection import STORY, ago, error_of, fetched, ingest_entries, titles
from tests.support.newsletters import FIVE, issue_html
from tests.support.rows import make_source
from tests.support.web import FakeResponse

pytestmark = pytest.mark.django_db
SCREEN = "/admin/sources/source/mail/"
UNSUBSCRIBE = "https://brief.example/u/8f3a2c9d8f3a2c9d77"


def message(subject, html, sender="Brief <news@brief.example>", kind="html", **headers):
    made = EmailMessage()
    made["Subject"], made["From"], made["Message-ID"] = subject, sender, make_msgid(domain="brief.example")
    made["To"], made["List-Unsubscribe"] = "alias@news.example", f"<{UNSUBSCRIBE}>"
    for name, value in headers.items():
        made[name.replace("_", "-")] = value
    made.set_content(html, subtype=kind)
    return made


@pytest.fixture
def mailbox(inbox):
    return mailboxes.save_mailbox(None, None, inbox.mailbox, inbox.password)


@pytest.fixture
def receive(inbox, mailbox):
    """Delivers messages, accepts their senders and reads them."""

    def receive(*messages, as_reference=False, at=None):
        inbox.deliver(*messages, at=at)
        assert error_of(mailbox) == ""
        for sender in MailSender.objects.filter(source=None):
            mailboxes.accept_sender(None, sender, as_reference)
        process_messages()

    return receive


def stored():
    return json.dumps([*Item.objects.values(), *Body.objects.values()], default=str)


@pytest.mark.slow
def test_an_editor_adds_a_mailbox_confirms_a_subscription_and_accepts_its_sender(desk, inbox):
    form = {"host": "127.0.0.1", "port": inbox.server.port, "starttls": "on", "user": inbox.user}
    assert "Type the mailbox" in desk.post(f"{SCREEN}mailbox/", form).text
    assert desk.post(f"{SCREEN}mailbox/", form | {"password": inbox.password}).status_code == 302
    mailbox = Source.objects.get()
    with connection.cursor() as cursor:
        cursor.execute("select * from sources_source")
        assert inbox.password not in str(cursor.fetchall())
    button = '<a href="javascript:confirm()">Confirm</a><p><a href="https://brief.example/c?t=1">Yes, subscribe me</a>'
    inbox.deliver(message("On <b>Ferries</b>", STORY))
    page = desk.post(f"/admin/sources/source/{mailbox.pk}/do/", {"do": "fetch"}, follow=True).text
    assert "&lt;b&gt;Ferries" in page
    assert inbox.password not in page + desk.get(f"{SCREEN}mailbox/?id={mailbox.pk}").text
    inbox.deliver(message("Almost there", button, "List <list@brief.example>"))
    fetched(mailbox)
    page = desk.get(SCREEN).text
    assert ('href="https://brief.example/c?t=1"' in page, "javascript:confirm" in page) == (True, False)
    assert "New senders: 1. Subscriptions to confirm: 1." in desk.get("/admin/").text
    confirmation = MailMessage.objects.get(state="confirmation")
    assert "Yes, subscribe me" in desk.get(f"{SCREEN}message/?id={confirmation.pk}").text
    process_messages()
    assert titles() == []
    desk.post(SCREEN, {"do": "dismiss", "message": confirmation.pk})
    desk.post(SCREEN, {"do": "accept", "sender": MailSender.objects.get(name="Brief").pk})
    process_messages()
    assert list(Item.objects.values_list("source__name", "body__text")) == [("Brief", STORY)]
    assert "Subscriptions to confirm" not in desk.get(SCREEN).text
    assert inbox.unread() == 2
    assert "imap" not in opml.write(Source.objects.all())


def test_the_saved_password_goes_to_no_other_server(inbox, mailbox):
    assert mailboxes.save_mailbox(None, mailbox, inbox.mailbox, "").secret == inbox.password
    other = type(inbox.mailbox)("imap", inbox.user, "127.0.0.2", inbox.server.port)
    with pytest.raises(ActionRefused, match="Type it again"):
        mailboxes.save_mailbox(None, mailbox, other, "")


def test_an_essay_is_one_article_with_nothing_personal_in_it(inbox, receive):
    html = f"""<p>Hi alias@news.example,</p>
    <p><a href="https://brief.example/p/ferries?e=77&utm_source=x">View online</a>
    <p>{STORY} See https://brief.example/r/8f3a2c9d.</p><h3>Sponsored by Disks</h3><p>Buy our disks. {STORY}</p>
    <h3>What next</h3><p>The <a href="https://a.example/b">council</a> meets in May.</p>
    <p>We wrote to {inbox.user.upper()} today.</p><p><a href="{UNSUBSCRIBE}">No more of these, please</a></p>"""
    receive(message("🚢 alias@news.example, a second ferry terminal", html))
    item = Item.objects.get()
    assert (item.title, item.url) == ("a second ferry terminal", "https://brief.example/p/ferries")
    assert item.body.text == f"{STORY} See\nWhat next\nThe council meets in May."
    assert [link.url for link in item.outbound_links.all()] == ["https://a.example/b"]
    assert "news.example" not in stored()
    assert MailMessage.objects.get().html == ""


def test_a_personal_web_version_is_not_linked_and_plain_text_is_unwrapped(receive):
    text = STORY.replace("years of ", "years of\n")
    receive(message("Ferries", text, kind="plain", Archived_At="<https://brief.example/v/8f3a2c9d8f3a2c9d77>"))
    assert list(Item.objects.values_list("url", "body__text")) == [("", STORY)]


def test_a_roundup_votes_for_known_articles_and_adds_the_rest_without_personal_links(receive):
    ingest_entries(make_source(name="Outlet"), {"title": "Its own headline", "link": FIVE[0][1]})
    stories = [(title, f"{url}?reader=r77&who={quote('alias@news.example')}") for title, url in FIVE]
    stories += [("Cheap disks for all (Sponsor)", "https://disks.example/a"), ("I have had enough now", UNSUBSCRIBE)]
    receive(message("Issue 7", issue_html(*stories)))
    assert sorted(Item.objects.values_list("url", flat=True)) == sorted(url for _, url in FIVE)
    known = Item.objects.get(url=FIVE[0][1])
    assert known.title == "Its own headline"
    assert sorted(known.sightings.values_list("source__name", flat=True)) == ["Brief", "Outlet"]


def test_a_tracker_is_asked_for_its_destination_and_tried_again_if_it_is_down(receive, web):
    targets = [*(url for _, url in FIVE[:4]), "https://brief.example/unsubscribe"]
    links = [web.put(f"/t/{number}f3a2c9d8f3a2c9d77", FakeResponse(status=503)) for number in range(5)]
    receive(message("Issue 7", issue_html(*zip((title for title, _ in FIVE), links, strict=True))))
    assert (titles(), MailMessage.objects.get().state) == ([], "waiting")
    for path, target in zip(web.pages, targets, strict=True):
        web.put(path, FakeResponse(status=302, headers={"Location": f"{target}?utm_source=brief"}))
    MailMessage.objects.update(next_try_at=None)
    process_messages()
    assert sorted(Item.objects.values_list("title", "url")) == sorted(FIVE[:4])


def test_notices_forgeries_and_old_roundups_give_no_articles(receive):
    receive(message("Issue 1", issue_html(*FIVE)), at=ago(days=4))
    receive(
        message("Welcome to Brief!", STORY),
        message("请确认您的订阅", STORY),
        message("Ferries", STORY, Authentication_Results="mx.news.example; dmarc=fail header.from=brief.example"),
        b"\xff\xfe not a message",
        message("Harbour confirms the second terminal", STORY),
    )
    assert titles() == ["Harbour confirms the second terminal"]


def test_a_message_that_the_server_gives_again_is_read_once(receive, mailbox):
    receive(message("Ferries", STORY))
    Source.objects.update(memo={})
    assert fetched(mailbox).runs.latest("pk").new == 0


def test_two_newsletters_from_one_address_are_decided_apart_and_decisions_can_be_undone(inbox, mailbox, editor, desk):
    inbox.deliver(message("Ferries", STORY), message("Models", STORY, "早报 <news@brief.example>"))
    fetched(mailbox)
    brief, chinese = MailSender.objects.order_by("pk")
    undo(editor, mailboxes.accept_sender(editor, chinese))
    assert Source.objects.count() == 1
    mailboxes.change_sender(editor, brief, ignored=True)
    assert "Accepted a newsletter" in desk.get("/admin/digest/decision/").text
    inbox.deliver(message("More ferries", STORY))
    fetched(mailbox)
    assert brief.messages.count() == 1
    mailboxes.accept_sender(editor, chinese)
    with pytest.raises(ActionRefused, match="already been accepted"):
        mailboxes.accept_sender(editor, chinese)
    process_messages()
    assert list(Item.objects.values_list("title", "source__name")) == [("Models", "早报")]
    undo(editor, Decision.objects.latest("pk"))
    assert not Item.objects.get().source.enabled
    MailMessage.objects.update(received_at=timezone.now() - timedelta(days=15))
    process_messages()
    assert list(MailMessage.objects.values_list("state", flat=True)) == ["done"]


def test_a_sender_that_is_a_reference_gives_issues_and_no_articles(receive):
    receive(message("Issue 7", issue_html(*FIVE)), as_reference=True, at=ago(days=4))
    assert [(link["title"], link["url"]) for link in ReferenceIssue.objects.get().links] == FIVE
    assert titles() == []


_SPELLINGS = [
    str,
    str.upper,
    quote,
    lambda text: quote(quote(text)),
    lambda text: base64.b64encode(text.encode()).decode(),
]


@given(st.sampled_from(_SPELLINGS), st.text("abc.+", min_size=1, max_size=6))
def test_no_spelling_of_the_address_stays_in_a_link(spell, name):
    subscriber, written = Subscriber([address := f"{name}@news.example"], []), spell(address)
    assert subscriber.clean_url(f"https://a.example/b?id=7&x={written}#{written}") == "https://a.example/b?id=7"
    assert subscriber.clean_url(f"https://a.example/{written}/b") == ""
