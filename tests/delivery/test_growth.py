"""The embedded form, the welcome mail, tags and extra columns, and the subscribers' API."""

import pytest
from django.core.management import call_command

from digest.delivery import opt_in
from digest.delivery.recipients import new_readers
from digest.delivery.sending import send_issue, sweep
from digest.delivery.statistics import issue_totals, joined_by_origin
from digest.delivery.subscribers import subscriber_details
from digest.models import Edition, Memo, Publication, ReaderToken, Subscriber
from digest.publication.tokens import fingerprint
from tests.support.readers import body, path_in, state_of
from tests.support.rows import make_issue
from tests.support.web import FakeResponse

pytestmark = pytest.mark.django_db
EMBED, ANN = "/subscribe/embed/", "ann@readers.example"


def confirm(client, mail):
    sweep()
    client.post(path_in(mail.messages[-1], "/subscribe/confirm/"))
    sweep()


def details(email=ANN):
    return subscriber_details(Subscriber.objects.get(email=email))


@pytest.mark.django_db(transaction=True)
def test_both_snippets_work_from_another_origin(desk_page, live_server, web, settings):
    settings.SITE_URL, page = live_server.url, desk_page
    page.goto(f"{live_server.url}/admin/sign-up-form/?ref=my+blog")
    snippets = {kind: page.input_value(f"#{kind}-snippet") for kind in ("form", "frame")}
    for kind, snippet in snippets.items():
        page.goto(web.put(f"/{kind}", FakeResponse(f"<!doctype html><title>Blog</title>{snippet}", type="text/html")))
        form = page.frame_locator("iframe") if kind == "frame" else page
        form.get_by_label("Your e-mail address").fill(f"{kind}@readers.example")
        form.get_by_role("button", name="Subscribe").click()
        form.get_by_text("Check your inbox").wait_for()
    assert list(Subscriber.objects.values_list("state", "ref")) == [("pending", "my blog")] * 2


def test_the_embedded_form_has_a_trap_and_the_usual_limits(client):
    assert "Check your inbox" in client.post(EMBED, {"email": ANN, "website": "spam"}).text
    assert not Subscriber.objects.exists()
    assert client.post(EMBED, {"email": "ann"}).status_code == 400
    assert client.post(EMBED, {"email": ANN, "edition": "nothing"}).status_code == 400
    statuses = [client.post(EMBED, {"email": ANN, "ref": f"site {n}"}).status_code for n in range(20)]
    assert (statuses[-2:], Memo.objects.count(), details()["ref"]) == ([200, 429], 3, "site 0")
    Publication.objects.update(private=True)
    assert client.post(EMBED, {"email": ANN}).status_code == 403


def test_a_forwarded_issue_leads_to_a_welcome_with_the_latest_issue(client, mail):
    Edition.objects.update(welcome_subject="Hello", welcome_text="**Glad** to have you.")
    issue = make_issue()
    client.post("/subscribe/?edition=daily&ref=forwarded", {"email": ANN})
    confirm(client, mail)
    welcome = mail.messages[-1]
    assert welcome["Subject"] == "Hello" and ">Glad</strong>" in body(welcome, "html")
    assert issue.entries.first().title in body(welcome) and "edition=daily&ref=forwarded" in body(welcome)
    assert joined_by_origin(issue.date) == {"A forwarded issue": 1}
    assert not new_readers(issue).exists()
    send_issue(issue)
    assert len(mail.messages) == 2
    client.post(welcome["List-Unsubscribe"].strip("<>"))
    assert state_of(ANN) == "unsubscribed"


@pytest.mark.parametrize("send_welcome, subjects", [(True, ["欢迎订阅早报"]), (False, [])])
def test_a_welcome_before_the_first_issue_is_in_the_editions_language(client, mail, send_welcome, subjects):
    Edition.objects.create(slug="zh", name="早报", language="zh", send_welcome=send_welcome)
    client.post(EMBED, {"email": ANN, "edition": "zh"})
    confirm(client, mail)
    assert [message["Subject"] for message in mail.messages[1:]] == subjects


def import_list(tmp_path, text, *flags):
    (tmp_path / "list.csv").write_text(text, "utf-8")
    call_command("subscribers", "import", tmp_path / "list.csv", "--confirmed", *flags, verbosity=0)


def test_tags_and_extra_columns_are_kept_filtered_and_exported(desk, tmp_path):
    import_list(tmp_path, f'Email,TAGS,Company\n{ANN},"""Paid"",""VIP""",=Acme\nbo@readers.example,,Other\n')
    import_list(tmp_path, "email,标签,Company\nbo@readers.example,trial；Paid,Newer\ncy@readers.example,,\n")
    assert (details()["tags"], details()["fields"]) == (["paid", "vip"], {"Company": "=Acme"})
    assert details("bo@readers.example")["fields"] == {"Company": "Newer"}
    for query, count in (({"tag": "paid"}, 2), ({"column": "Company\tNewer"}, 1), ({"q": "acme"}, 1)):
        assert desk.get("/admin/digest/subscriber/", query).context["cl"].result_count == count
    exported = desk.get("/admin/subscribers/export.csv", {"tag": "vip"}).getvalue().decode()
    assert len(exported.splitlines()) == 2 and "'=Acme" in exported
    Subscriber.objects.all().delete()
    import_list(tmp_path, exported)
    assert (details()["tags"], list(details()["fields"])) == (["paid", "vip"], ["Company"])


def test_a_reserved_edition_goes_only_to_its_tag(desk, mail, tmp_path):
    edition = Edition.objects.create(slug="pro", name="The Pro Edition", reserved_for="Paid")
    import_list(tmp_path, f"email,tags\n{ANN},paid\nbo@readers.example,\n", "--edition", "pro")
    send_issue(issue := make_issue(edition=edition))
    assert mail.recipients == [ANN] and "Forwarded to you" not in body(mail.messages[0])
    assert f'value="{edition.pk}"' in desk.get(path_in(mail.messages[0], "/preferences/")).text
    assert desk.post(EMBED, {"email": "cy@readers.example", "edition": "pro"}).status_code == 400
    everyone = list(Subscriber.objects.values_list("pk", flat=True))
    desk.post(
        "/admin/digest/subscriber/",
        {"action": "change_tags", "_selected_action": everyone, "answered": "", "add": "PAID"},
    )
    assert [each.email for each in new_readers(issue)] == ["bo@readers.example"]


@pytest.fixture
def api(client):
    ReaderToken.objects.create(name="Shop", fingerprint=fingerprint("shop"), manages_subscribers=True)
    ReaderToken.objects.create(name="Feed reader", fingerprint=fingerprint("reader"))

    def call(method, path="", token="shop", **content):
        headers = {"Authorization": f"Bearer {token}"}
        options = {"data": content, "content_type": "application/json"} if content else {}
        return getattr(client, method)(f"/api/v1/subscribers{path}", headers=headers, **options)

    return call


def test_the_api_needs_a_token_that_may_manage_subscribers(api):
    for token in ("", "wrong", "reader"):
        assert api("post", token=token, email=ANN).status_code == 401
        assert [api(method, f"/{ANN}", token).status_code for method in ("get", "delete")] == [401, 401]
    assert not Subscriber.objects.exists()


def test_the_api_keeps_the_rules_of_consent(api, client, mail):
    assert api("post", email="nobody").status_code == 400
    invited = api("post", email="Ann@Readers.example", name="Ann", tags=["Paid"], ref="shop")
    assert (invited.status_code, invited.json()["state"], invited.json()["tags"]) == (202, "pending", ["paid"])
    confirm(client, mail)
    found = api("get", f"/{ANN}")
    assert (found.json()["state"], found.json()["name"]) == ("active", "Ann") and "no-store" in found["Cache-Control"]
    assert api("delete", f"/{ANN}").status_code == 204 and state_of(ANN) == "unsubscribed"
    assert api("post", email=ANN, confirmed=True).status_code == 409
    api("delete", f"/{ANN}?erase=true")
    assert (api("get", f"/{ANN}").status_code, api("post", email=ANN, confirmed=True).status_code) == (404, 409)
    assert api("post", email="bo@readers.example", confirmed=True).json()["state"] == "active"


@pytest.mark.parametrize(("reply", "expected_count"), [(None, 1), ("450 later", 0), ("550 5.1.1 no such user", 0)])
def test_copy_in_the_welcome_mail_counts_as_sent_once_accepted(client, mail, issue, reply, expected_count):
    Edition.objects.update(send_welcome=True)
    client.post(EMBED, {"email": ANN}), sweep()
    mail.at_recipient = lambda address: reply
    confirm(client, mail)
    assert (issue_totals([issue])[0].sent, len(mail.raw)) == (expected_count, 1 + expected_count)


@pytest.mark.parametrize("has_issue", [True, False])
def test_consent_sentence_record_and_footer_name_the_chosen_edition(client, mail, has_issue):
    rivals = Edition.objects.create(slug="rivals", name="Rivals", send_welcome=True)
    if has_issue:
        make_issue(edition=rivals)
    for path in ("/subscribe/", EMBED):
        assert "I want to get Rivals by e-mail." in client.get(path, {"edition": "rivals"}).text
    client.post("/subscribe/", {"email": ANN, "editions": rivals.pk})
    confirm(client, mail)
    records = Subscriber.objects.get().consents.values_list("detail", flat=True)
    assert list(records) == ["I want to get Rivals by e-mail. I can unsubscribe at any time."] * 2
    assert all("you subscribed to Rivals." in body(mail.messages[-1], kind) for kind in ("plain", "html"))
    assert "Stop sending Rivals" in client.get(path_in(mail.messages[-1], "/unsubscribe/")).text


def test_welcome_mail_of_a_reserved_edition_has_its_issue_and_no_archive_header(client, mail):
    board = Edition.objects.create(slug="board", name="Board", reserved_for="board", send_welcome=True)
    issue = make_issue(edition=board)
    opt_in.request_subscription(ANN, [board], "").fields.create(name="", value="board")
    confirm(client, mail)
    assert (issue.entries.first().title in body(mail.messages[-1]), mail.messages[-1]["List-Archive"]) == (True, None)
