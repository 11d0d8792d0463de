import time
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
from django.apps import apps
from django.core import signing
from django.test import Client
from django.utils import timezone

from digest.delivery import importing, subscribers
from digest.delivery.list_reader import list_table, read_listing
from digest.delivery.sending import send_issue, sweep
from digest.delivery.signed_links import LinkSigner
from digest.models import Category, Consent, Edition, Memo, Publication, Subscriber
from tests.support.readers import body, make_readers, path_in, state_of
from tests.support.rows import make_issue

ANN = "ann@example.org"


@pytest.fixture
def stranger():
    """Has no cookies, and is refused wherever one is needed."""
    return Client(enforce_csrf_checks=True)


@pytest.fixture
def message(mail, issue):
    make_readers(1), send_issue(issue)
    return mail.messages[0]


def next_issue(days=1):
    return make_issue(date=timezone.now().date() + timedelta(days=days))


def test_signing_up_takes_a_confirming_post_and_leaves_a_record(client, stranger, mail):
    client.post("/subscribe/", {"email": " Ann@Example.org "}), sweep()
    link = path_in(mail.messages[0], "/subscribe/confirm/")
    assert (stranger.get(link).status_code, state_of(ANN)) == (200, "pending")
    stranger.post(link), stranger.post(link)
    assert list(Consent.objects.values_list("event", "client")) == [("asked", "127.0.0.1"), ("confirmed", "127.0.0.1")]
    assert "I want to get" in Consent.objects.last().detail
    assert send_issue(make_issue())["sent"] == 1


def test_a_forged_or_old_confirmation_link_does_nothing(client, mail, monkeypatch):
    client.post("/subscribe/", {"email": ANN}), sweep()
    link, later = path_in(mail.messages[0], "/subscribe/confirm/"), time.time() + 8 * 86_400
    assert client.post(link[:-4] + "abc/").status_code == 404
    monkeypatch.setattr(time, "time", lambda: later)
    assert (client.post(link).status_code, state_of(ANN)) == (404, "pending")


@pytest.mark.parametrize("state", ["active", "unsubscribed", "bounced"])
def test_signing_up_neither_reveals_nor_changes_who_is_on_the_list(client, db, state):
    unknown = client.post("/subscribe/", {"email": ANN})
    Subscriber.objects.update(state=state)
    known = client.post("/subscribe/", {"email": ANN})
    assert (known.status_code, known.text, state_of(ANN)) == (unknown.status_code, unknown.text, state)


def test_the_form_cannot_flood_one_inbox_or_be_worked_by_one_client(client, db):
    for n in range(6):
        assert (
            client.post("/subscribe/", {"email": f"a.nn+{n}@example.org"}, REMOTE_ADDR=f"127.0.1.{n}").status_code
            == 200
        )
    assert Memo.objects.count() == 3
    statuses = [client.post("/subscribe/", {"email": f"person{n}@example.org"}).status_code for n in range(21)]
    assert (statuses[-2:], Memo.objects.count()) == ([200, 429], 23)


def test_a_bad_address_is_explained_and_an_unconfirmed_one_is_forgotten(client, mail):
    assert "does not look like" in client.post("/subscribe/", {"email": "a@example.org\nBcc: b@example.org"}).text
    client.post("/subscribe/", {"email": ANN}), sweep()
    assert Subscriber.objects.count() == 1
    long_ago = timezone.now() - timedelta(days=31)
    Subscriber.objects.update(created_at=long_ago), Consent.objects.update(at=long_ago), sweep()
    assert not Subscriber.objects.exists()


@pytest.mark.parametrize("kind", [{}, {"content_type": "application/x-www-form-urlencoded"}])
def test_one_click_unsubscribes_without_a_cookie_but_opening_links_changes_nothing(stranger, message, kind):
    link, preferences = urlsplit(message["List-Unsubscribe"].strip("<>")).path, path_in(message, "/preferences/")
    before = list(Subscriber.objects.values())
    for path in (link, preferences + "?action=pause&days=7", preferences + "erase/", preferences + "data.json"):
        assert stranger.get(path).status_code == 200
    assert stranger.post(link[:-3] + "xx/").status_code == 404
    assert list(Subscriber.objects.values()) == before
    data = "List-Unsubscribe=One-Click" if kind else {"List-Unsubscribe": "One-Click"}
    assert (stranger.post(link, data, **kind).status_code, state_of(message["To"])) == (200, "unsubscribed")


def test_old_links_outlive_a_new_secret_key_and_private_mode(stranger, message, settings):
    settings.SECRET_KEY = "another"
    Publication.objects.update(private=True)
    assert stranger.get("/subscribe/").url.startswith("/login/")
    stranger.post(path_in(message, "/unsubscribe/"))
    assert state_of(message["To"]) == "unsubscribed"


def test_choices_of_edition_and_category_and_a_pause_shape_what_comes(stranger, message, mail):
    page, weekly = path_in(message, "/preferences/"), Edition.objects.create(slug="weekly", name="Weekly")
    wanted = Category.objects.get(slug="apps").top
    assert stranger.post(page, {"action": "choose", "editions": [weekly.pk]}).status_code == 400
    stranger.post(page, {"action": "choose", "editions": [weekly.pk], "categories": [wanted.slug]})
    assert send_issue(next_issue())["sent"] == 0
    issue = make_issue(edition=weekly)
    stranger.post(page, {"action": "pause", "days": "7"})
    assert send_issue(issue)["sent"] == 0
    stranger.post(page, {"action": "resume"}), send_issue(issue)
    printed = [entry.category.top for entry in issue.entries.all() if entry.title + "\r\n" in body(mail.messages[1])]
    assert printed == [wanted, wanted]


def test_data_can_be_downloaded_and_erased_for_good(stranger, message, issue):
    page, email = path_in(message, "/preferences/"), message["To"]
    data = stranger.get(page + "data.json").json()
    assert (data["email"], [row["outcome"] for row in data["deliveries"]]) == (email, ["sent"])
    stranger.post(page + "erase/")
    stored = str([list(model.objects.values()) for model in apps.get_app_config("digest").get_models()])
    assert email not in stored and issue.deliveries.get().state == "sent"
    assert stranger.post(path_in(message, "/unsubscribe/")).status_code == 200
    assert importing.import_subscriber_list(read_listing(list_table(email)), Edition.main(), "") == {"kept_off": 1}


def confirmation_link(client, mail):
    client.post("/subscribe/", {"email": ANN}), sweep()
    return path_in(mail.messages[-1], "/subscribe/confirm/")


def test_no_earlier_confirmation_link_subscribes_someone_who_has_left(client, mail):
    used, unused = confirmation_link(client, mail), confirmation_link(client, mail)
    client.post(used)
    subscribers.mark_unsubscribed(Subscriber.objects.get())
    for link in (used, unused):
        assert (client.get(link).status_code, client.post(link).status_code) == (410, 410)
    assert state_of(ANN) == "unsubscribed"
    client.post(confirmation_link(client, mail))
    assert state_of(ANN) == "active"


def test_a_confirmation_link_of_the_first_release_works_once(client, db):
    client.post("/subscribe/", {"email": ANN})
    ann = Subscriber.objects.get()
    link = f"/subscribe/confirm/{signing.dumps([ann.handle, [Edition.main().pk]], LinkSigner().key, salt='confirm')}/"
    client.post(link)
    assert state_of(ANN) == "active"
    subscribers.mark_unsubscribed(ann), client.post(link)
    assert state_of(ANN) == "unsubscribed"


@pytest.mark.parametrize("main_enabled", [True, False])
def test_saving_preferences_adds_no_edition_while_the_readers_own_is_switched_off(stranger, message, main_enabled):
    page, reader = path_in(message, "/preferences/"), Subscriber.objects.get()
    weekly = Edition.objects.create(slug="weekly", name="Weekly", enabled=False)
    Edition.objects.filter(slug="daily").update(enabled=main_enabled)
    reader.editions.set([weekly])
    assert "Weekly is not being sent for now" in stranger.get(page).text
    assert "Saved." in stranger.post(page, {"action": "choose", "categories": ["models"]}).text
    assert list(reader.editions.all()) == [weekly]


def test_someone_who_left_a_private_site_can_return_by_confirming(stranger, message, mail):
    Publication.objects.update(private=True)
    page = path_in(message, "/preferences/")
    stranger.post(path_in(message, "/unsubscribe/"))
    assert "Subscribe again" in stranger.get(page).text
    stranger.post(page, {"action": "rejoin"}), sweep()
    assert state_of(message["To"]) == "unsubscribed"
    stranger.post(path_in(mail.messages[-1], "/subscribe/confirm/"))
    assert send_issue(next_issue())["sent"] == 1


def test_someone_whom_the_editors_removed_cannot_return_to_a_private_site(stranger, message):
    Publication.objects.update(private=True)
    page = path_in(message, "/preferences/")
    subscribers.mark_unsubscribed(Subscriber.objects.get(), Consent.Event.REMOVED)
    assert "Subscribe again" not in stranger.post(page, {"action": "rejoin"}).text
    assert not Memo.objects.exists()


def test_a_member_of_a_private_site_subscribes_only_their_own_address(client, db, django_user_model):
    Publication.objects.update(private=True)
    client.force_login(django_user_model.objects.create_user("ann", ANN))
    assert 'href="/subscribe/"' in client.get("/about/").text
    assert client.post("/subscribe/", {"email": "outsider@example.org"}).status_code == 200
    assert Memo.objects.get().email == ANN


def test_no_subscribe_link_is_shown_where_sign_up_is_closed(client, issue, django_user_model):
    Edition.objects.update(enabled=False)
    assert "/subscribe/" not in client.get("/").text
    Edition.objects.update(enabled=True), Publication.objects.update(private=True)
    assert "/subscribe/" not in client.get("/login/").text
    client.force_login(django_user_model.objects.create_user("no-address"))
    assert "/subscribe/" not in client.get("/").text
