import pytest
from django.utils import timezone

from digest.delivery.sending import send_issue
from digest.delivery.signed_links import LinkSigner
from digest.editorial import draft_entries
from digest.editorial.approve import approve, publish
from digest.editorial.audit import undo
from digest.models import Assessment, Decision, Edition, Subscriber, Tag, Tagging, Topic
from digest.publication.personal_links import personal_links
from tests.support.news import make_news, make_report
from tests.support.readers import body, make_readers
from tests.support.rows import make_story

NORVALE = [f"Norvale {what}" for what in ("hires a chef", "paints its office", "buys a ferry", "opens a gym")]
QUOKKAS = "Quokkas learn to count"


@pytest.fixture
def draft(db, client):
    """Reader 0 follows a company, reader 1 a topic, and reader 2 nothing."""
    make_news()
    Edition.objects.update(min_size=12, max_size=12, category_min=0, count_clicks=True)
    company = Tag.objects.create(slug="norvale", name="Norvale", kind="company")
    Topic.objects.create(slug="animals", name="Animals", keywords="quokka")
    for number, title in enumerate(NORVALE):
        Tagging.objects.create(item=make_story(make_report(title, 60 - number)).lead, tag=company, central=True)
    make_story(make_report(QUOKKAS, 55)), make_story(make_report("Quokkas are cute", 10))
    for email, follows in zip(make_readers(3), ("company:Norvale", "topic:animals"), strict=False):
        token = LinkSigner().token(Subscriber.objects.get(email=email).handle)
        client.post(f"/preferences/{token}/", {"action": "choose", "categories": ["models"], "follows": follows})
    return draft_entries.build(None, Edition.main(), timezone.localdate())


def titles_by_reader(draft, mail):
    approve(None, draft, override="A test")
    publish(None, draft)
    send_issue(draft)
    copies = sorted(mail.messages, key=lambda message: message["To"])
    assert not any("-cut" in body(copy, "html") or "-text" in body(copy) for copy in copies)
    found = [
        [[title for title in (*NORVALE, QUOKKAS) if title in body(copy, kind)] for copy in copies]
        for kind in ("plain", "html")
    ]
    assert found[0] == found[1]
    return found[0]


def test_each_reader_gets_up_to_three_links_on_what_they_follow(draft, mail):
    assert titles_by_reader(draft, mail) == [NORVALE[:3], [QUOKKAS], []]
    assert sum("More on what you follow" in body(each, "html") for each in mail.messages) == 2


def test_only_what_the_editor_saw_and_left_is_sent(draft, mail, desk):
    first, second, *_ = personal_links(draft)
    assert first.title in desk.get(f"/admin/issues/{draft.pk}/").text.partition("Links for followers")[2]
    desk.post(f"/admin/issues/{draft.pk}/", {"do": "strike", "link": first.pk})
    assert first not in personal_links(draft)
    undo(None, Decision.objects.get(verb="strike-personal-link"))
    assert first in personal_links(draft)
    desk.post(f"/admin/issues/{draft.pk}/", {"do": "strike", "link": first.pk})
    Assessment.objects.filter(pk=second.item_id).update(rejected=True)
    make_story(make_report("Quokkas arrive after the draft", 55))
    assert titles_by_reader(draft, mail) == [[NORVALE[2]], [QUOKKAS], []]
    assert not any("after the draft" in body(each) for each in mail.messages)


def test_a_renamed_company_is_still_followed(draft, mail):
    Tag.objects.filter(slug="norvale").update(name="Norvale Group", aliases="Norvale")
    draft_entries.rebuild(None, draft, None)
    assert titles_by_reader(draft, mail)[0] == NORVALE[:3]
