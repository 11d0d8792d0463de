import re

import lxml.html
import pytest
from django.test import Client

from digest.delivery import importing
from digest.delivery.list_reader import list_table, read_listing
from digest.delivery.sending import sweep
from digest.delivery.signed_links import LinkSigner
from digest.models import Category, Edition, Subscriber
from tests.support.readers import make_readers, path_in

CHINESE = '<html lang="zh-Hans"'


def editions_of(email):
    return sorted(Subscriber.objects.get(email=email).editions.values_list("slug", flat=True))


def preferences(email):
    return f"/preferences/{LinkSigner().token(Subscriber.objects.get(email=email).handle)}/"


def choose(email, *editions):
    categories = Category.objects.filter(parent=None).values_list("slug", flat=True)
    form = {"action": "choose", "editions": [each.pk for each in editions], "categories": list(categories)}
    assert Client().post(preferences(email), form).status_code == 200


@pytest.mark.parametrize("query", ["edition=zaobao", "lang=zh"])
def test_a_chinese_reader_stays_in_chinese_without_a_cookie(client, chinese, mail, query):
    form = client.get(f"/subscribe/?{query}").text
    assert CHINESE in form and lxml.html.fromstring(form).xpath("//input[@checked]/@value") == [str(chinese.pk)]
    assert CHINESE in client.post(f"/subscribe/?{query}", {"email": "li@example.org", "editions": chinese.pk}).text
    sweep()
    assert re.fullmatch(r"[^a-z]*早报[^a-z]*", mail.messages[0]["Subject"])
    link = path_in(mail.messages[0], "/subscribe/confirm/")
    assert CHINESE in Client().get(link).text and CHINESE in Client().post(link).text
    assert CHINESE in Client().get(preferences("li@example.org")).text


def test_an_imported_reader_gets_the_language_of_their_edition(client, chinese):
    assert CHINESE in client.get(preferences(*make_readers(1, edition=chinese))).text


def test_a_subscriber_adds_an_edition_by_confirming_and_the_link_cannot_undo_leaving(client, chinese, mail):
    (email,) = make_readers(1)
    client.post("/subscribe/", {"email": email, "editions": chinese.pk}), sweep()
    link = path_in(mail.messages[0], "/subscribe/confirm/")
    assert "I want to get 早报" in client.get(link).text and editions_of(email) == ["daily"]
    client.post(link)
    assert editions_of(email) == ["daily", "zaobao"]
    choose(email, Edition.main())
    assert client.post(link).status_code == 410 and editions_of(email) == ["daily"]


@pytest.fixture
def people(chinese):
    """One who can be added, one who has the edition, one who left it and one who unsubscribed."""
    emails = make_readers(4)
    choose(emails[1], Edition.main(), chinese)
    choose(emails[2], Edition.main(), chinese)
    choose(emails[2], Edition.main())
    Subscriber.objects.filter(email=emails[3]).update(state="unsubscribed")
    return emails


def test_an_import_adds_existing_subscribers_unless_they_left(chinese, people):
    listing = read_listing(list_table("\n".join(people)))
    counts = {"joined": 1, "known": 1, "left": 1, "kept_off": 1}
    assert importing.preview(listing, chinese) == importing.import_subscriber_list(listing, chinese, "a.csv") == counts
    assert [editions_of(email) for email in people] == [["daily", "zaobao"]] * 2 + [["daily"]] * 2


def test_the_bulk_action_does_the_same(desk, chinese, people):
    chosen = {"action": "add_to_edition", "_selected_action": list(Subscriber.objects.values_list("pk", flat=True))}
    assert "Subscribe them to" in desk.post("/admin/digest/subscriber/", chosen).text
    done = desk.post("/admin/digest/subscriber/", chosen | {"answered": "", "edition": chinese.pk}, follow=True).text
    assert "added to this edition: 1 · Already subscribed: 1 · Left this edition, and not added again: 1" in done
    assert [editions_of(email) for email in people] == [["daily", "zaobao"]] * 2 + [["daily"]] * 2
