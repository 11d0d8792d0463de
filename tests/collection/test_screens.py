import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from digest.editorial.audit import ActionRefused
from digest.editorial.sources import add_link, remove_source
from digest.models import Decision
from sources.catalog.autodiscovery import find_source
from sources.models import Item, Rule, Source, Stage
from tests.support.collection import STORY, entry, fetched, follow, html, ingest_entries, titles
from tests.support.rows import make_issue, make_source
from tests.support.web import FakeResponse, rss

pytestmark = pytest.mark.django_db
SOURCES = "/admin/sources/source/"
FORM = {
    "kind": "feed",
    "tier": "regular",
    "standing": "press",
    "full_text": "auto",
    "time_zone": "UTC",
    "enabled": "on",
}
FEED = FakeResponse(rss([entry("a", title="<b>Ferry</b> & <script>x</script>")], "Ferry News"))


def test_a_pages_own_feed_is_found_before_its_comments_and_the_usual_paths(web):
    links = "".join(
        f"<link rel=alternate type=application/rss+xml href=/{name}>" for name in ("comments", "dead", "posts")
    )
    for path in ("/comments", "/posts", "/feed"):
        web.put(path, FEED)
    found = find_source(Source(url=web.put("/", html("<p>Home</p>", links))))
    assert (found.source.url, found.source.name, len(found.records)) == (web.url("/posts"), "Ferry News", 1)


def test_the_usual_paths_are_tried_in_order(web):
    web.put("/rss", html("<p>About our feeds</p>"))
    web.put("/atom.xml", FEED)
    assert find_source(Source(url=web.put("/", html("<p>Home</p>")))).source.url == web.url("/atom.xml")
    assert [visit.path for visit in web.visits] == ["/", "/feed", "/rss", "/feed.xml", "/atom.xml"]


def test_json_gets_a_first_mapping_a_profile_its_api_and_a_bare_page_selectors(web):
    api = web.put("/api", FakeResponse(json.dumps({"data": {"list": [{"headline": "Ferry", "url": "/a"}]}})))
    assert find_source(Source(url=api)).source.options == {"items": "data.list", "title": "headline", "link": "url"}
    web.put("/api/v1/accounts/lookup", FakeResponse('{"id": "7", "acct": "ferry"}'))
    web.put("/api/v1/accounts/7/statuses", FakeResponse("[]"))
    kinds = [find_source(Source(url=web.put(path, html("<p>Hello</p>")))).source.kind for path in ("/@ferry", "/news")]
    assert kinds == ["mastodon", "list"]


def test_pasting_previews_before_anything_is_saved(web, desk):
    page = desk.post(f"{SOURCES}add/", {"address": web.put("/feed", FEED), "secret": "X-Key: hush"})
    assert "&lt;script&gt;" in page.text and not Source.objects.exists()
    desk.post(f"{SOURCES}add/", page.context["follow"].initial | {"follow": "", "tier": "core"})
    assert Source.objects.values_list("name", "tier", "secret").get() == ("Ferry News", "core", "X-Key: hush")
    assert "already follow" in desk.post(f"{SOURCES}add/", {"address": web.url("/feed")}).text
    assert "is not a web address" in desk.post(f"{SOURCES}add/", {"address": "what"}).text


def test_a_saved_secret_is_never_shown_logged_or_sent_elsewhere(web, other_web, desk):
    source = follow(web, FEED)
    path, form = f"{SOURCES}{source.pk}/change/", FORM | {"url": source.url}
    desk.post(path, form | {"new_secret": "hush"})
    desk.post(path, form | {"rating": 4})
    assert Source.objects.values_list("secret", "rating").get() == ("hush", 4)
    assert "hush" not in desk.get(path).text + str(list(Decision.objects.values()))
    for change in ({"url": other_web.url("/")}, {"proxy": other_web.url()}):
        assert "Type it again" in desk.post(f"{SOURCES}try/?id={source.pk}", form | change).text
    assert other_web.visits == []


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"kind": "list", "list_items": "li >"}, "is not a CSS selector"),
        ({"kind": "json"}, "Map at least"),
        ({"poll_minutes": 4}, "greater than or equal to 5"),
        ({"encoding": "zip"}, "not the name of an encoding"),
        ({"time_zone": "Mars"}, "not a time zone"),
    ],
)
def test_a_bad_setting_is_explained(desk, fields, reason):
    assert reason in desk.post(f"{SOURCES}add/?kind=feed", FORM | {"url": "a.example"} | fields).text
    assert not Source.objects.exists()


def test_passwords_in_addresses_are_masked_and_survive_a_save(desk):
    source = make_source(url="http://me:hush@a.example/feed", proxy="http://me:hush@proxy.example:3128")
    path = f"{SOURCES}{source.pk}/change/"
    form = FORM | {"url": "http://me:••••@a.example/feed", "proxy": "http://me:••••@proxy.example:3128"}
    assert "hush" not in desk.get(path).text
    assert "type its password or key again" in desk.post(path, form | {"url": "http://me:••••@b.example/feed"}).text
    assert desk.post(path, form).status_code == 302
    assert Source.objects.values_list("url", "proxy").get() == (source.url, source.proxy)


def test_a_push_sources_token_is_shown_once_and_works(desk):
    page = desk.post(f"{SOURCES}add/?kind=push", FORM | {"kind": "push", "name": "Script"}, follow=True)
    token = re.search('collect-token">([^<]+)', page.text)[1]
    assert (
        desk.post("/push", {"title": "Hi"}, "application/json", headers={"Authorization": f"Bearer {token}"}).json()[
            "new"
        ]
        == 1
    )
    assert token not in desk.get(f"{SOURCES}{Source.objects.get().pk}/change/").text


def test_a_failure_shows_on_the_row_the_log_and_today(web, desk):
    source = follow(web, FakeResponse(status=404), name="Lost")
    desk.post(f"{SOURCES}{source.pk}/do/", {"do": "fetch"}, follow=True)
    for path in (f"{SOURCES}?state=failing", f"/admin/sources/fetchrun/?source__id__exact={source.pk}"):
        assert "answered 404" in desk.get(path).text
    assert "Failing: Lost." in desk.get("/admin/").text


def test_the_list_asks_the_same_of_the_database_at_any_length(desk, django_assert_max_num_queries):
    for _ in range(30):
        make_source()
    with django_assert_max_num_queries(15):
        desk.get(SOURCES)


def test_importing_into_the_pool_and_exporting(desk):
    file = SimpleUploadedFile("feeds.txt", b"https://a.example/feed\nnonsense")
    assert "Line 2" in desk.post(f"{SOURCES}import/", {"file": file, "tier": "extra", "in_discovery": "on"}).text
    assert Source.objects.values_list("tier", "in_discovery").get() == ("extra", True)
    assert 'xmlUrl="https://a.example/feed"' in desk.get(f"{SOURCES}export/").text
    desk.post(SOURCES, {"action": "out_of_pool", "_selected_action": Source.objects.get().pk})
    assert not Source.objects.get().in_discovery


def test_a_link_is_read_credited_to_its_site_and_added_once(web, editor):
    url = web.put("/a", html(f"<p>{STORY}</p>", "<title>Ferry approved</title>"))
    item = add_link(editor, url)
    assert (item.title, item.body.text, item.source.name, item.stage) == (
        "Ferry approved",
        STORY,
        "127.0.0.1",
        Stage.READ,
    )
    assert add_link(editor, f"{url}?utm_source=x") == item
    with pytest.raises(ActionRefused, match=r"404.*Give its headline"):
        add_link(editor, web.url("/gone"))
    assert add_link(editor, web.url("/gone"), "By hand").title == "By hand"


def test_removing_a_source_keeps_what_others_carried_and_what_was_printed(web, desk, editor):
    source, other = fetched(follow(web, [entry("own"), entry("shared")])), make_source(enabled=False)
    ingest_entries(other, entry("shared"))
    desk.post(f"{SOURCES}{source.pk}/delete/", {"post": "yes"})
    assert Item.objects.values_list("title", "source").get() == ("News of shared", other.pk)
    fetched(follow(web, [entry("own")]))
    assert titles() == ["News of own", "News of shared"]
    with pytest.raises(ActionRefused, match="Switch it off"):
        remove_source(editor, make_issue().entries.first().lead.source)


@pytest.mark.parametrize(
    ("fields", "reason"), [({"pattern": "(?=a)"}, "RE2 cannot read"), ({"pattern": "a|"}, "match everything")]
)
def test_a_bad_pattern_is_explained(desk, fields, reason):
    rule = {"name": "x", "action": "block", "points": 1, "test": "pattern", "place": "headline"}
    assert reason in desk.post("/admin/sources/rule/add/", rule | fields).text


def test_the_screens_need_an_editor(client, source):
    paths = ("add/", "try/", "import/", "export/", "link/", f"{source.pk}/do/", "../rule/try/", "../rule/run/")
    assert all("/admin/login/" in client.post(SOURCES + path).url for path in paths)


@pytest.mark.slow
def test_selectors_and_a_rule_are_previewed_in_the_browser(web, desk_page, live_server):
    page = desk_page
    page.goto(f"{live_server.url}{SOURCES}add/")
    page.get_by_label("Address").fill(web.put("/news", html("<ul><li><a href=/a>Ferry strike</a></li></ul>")))
    page.get_by_role("button", name="Look it up").click()
    page.get_by_role("link", name="Read it with selectors").click()
    page.fill("#id_list_items", "li")
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("link", name="Ferry strike").wait_for()
    assert not Source.objects.exists()
    page.click("[name=_save]")
    page.wait_for_url(f"**{SOURCES}")
    fetched(Source.objects.get(kind="list"))
    page.goto(f"{live_server.url}/admin/sources/rule/add/")
    page.fill("#id_keywords", "strike")
    page.get_by_text("It changes 1 of 1 articles.").wait_for()
    assert not Rule.objects.filter(keywords="strike")
