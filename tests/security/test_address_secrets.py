"""The password and keys in a source's address reach no reader, no editor's screen and no log."""

import json
import logging
from importlib import import_module
from urllib.parse import quote

import pytest
from django.apps import apps
from django.db import IntegrityError, connection, transaction
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from aggregator.config.logs import RedactingFormatter
from digest.editorial import approve, draft_entries, sources
from digest.models import Decision, Edition, Entry
from digest.operations.stored_secrets import encrypt_with_current_key, undecryptable_secrets
from digest.packs.exporting import export_pack
from sources.address_secrets import AddressSecrets, find_path_keys, masked, without_secrets
from sources.catalog.importer import add_sources
from sources.models import Body, Item, Sighting, Source
from tests.security.test_secrets import filled_in
from tests.support.collection import STORY, entry, error_of, fetched, follow, html, ingest_entries
from tests.support.operations import delete_all_rows, run
from tests.support.readers import make_readers
from tests.support.routes import A, routes
from tests.support.rows import make_assessed, make_issue, make_source, make_story
from tests.support.web import FakeResponse, rss

PRIVATE = "http://reader:sesame1@private.example/feed?topic=ai&api_key=sesame2"
KEY = "k3y7Hq2mZ9xW4bVt"


@pytest.mark.parametrize(
    ("address", "shown", "shared"),
    [
        (
            PRIVATE,
            "http://reader:••••@private.example/feed?topic=ai&api_key=••••",
            "http://private.example/feed?topic=ai",
        ),
        ("http://sesame@a.example/", "http://••••@a.example/", "http://a.example/"),
        ("http://me:p@ss@a.example/@x", "http://me:••••@a.example/@x", "http://a.example/@x"),
        ("http://a.example?accessToken=x&n=1", "http://a.example?accessToken=••••&n=1", "http://a.example?n=1"),
        ("http://a.example/?code=sesame42", "http://a.example/?code=••••", "http://a.example/"),
        ("http://a.example/?u=0a1b2c3d4e5f60718", "http://a.example/?u=••••", "http://a.example/"),
    ],
)
def test_passwords_and_keys_are_masked_or_left_out(address, shown, shared):
    assert (masked(address), without_secrets(address)) == (shown, shared)


@pytest.mark.parametrize(
    "query", ["feed=rss2", "keyword=ai&author=me", "code=600519", "channel_id=UC0a1b2c3d4e5f60718"]
)
def test_other_parameters_stay(query):
    address = f"http://a.example/@me?{query}"
    assert masked(address) == without_secrets(address) == address


@given(st.lists(st.from_regex(r"[xyz]{1,3}=[xyz]{1,3}", fullmatch=True), max_size=4), st.integers(0, 4))
def test_a_key_is_removed_wherever_it_stands(others, place):
    query = "&".join([*others[:place], "token=sesame", *others[place:]])
    assert without_secrets(f"http://a.example/?{query}") == f"http://a.example/?{'&'.join(others)}".rstrip("?")


@pytest.mark.parametrize("name", ["key", "unusual"])
def test_a_link_to_the_feed_itself_loses_the_query(db, name):
    source = make_source(url=f"http://private.example/feed?{name}=sesame", permits_full_text=True)
    entries = [{"link": "#post-1"}, entry("two", link="#post-2", description='<a href="#note">A</a><img src="#x">')]
    assert [ingest_entries(source, *entries), ingest_entries(source, *entries)] == [2, 0]
    assert {item.url for item in Item.objects.all()} == {f"http://private.example/feed#post-{n}" for n in (1, 2)}
    assert "sesame" not in str([*Item.objects.values(), *Body.objects.values()])


def test_a_key_that_the_feed_repeats_is_removed_even_after_a_redirect(db, web):
    link = "http://private.example/read?id=7&t=sesame42"
    moved = web.put(
        "/cdn", FakeResponse(rss([entry("one", link=link, description=f"See {link}")], "feed?key=sesame42"))
    )
    source = fetched(follow(web, FakeResponse(status=302, headers={"Location": moved}), "/feed?key=sesame42"))
    assert Item.objects.get().url == "http://private.example/read?id=7"
    assert "sesame" not in str([source.name, *Item.objects.values(), *Body.objects.values()])


def test_an_error_does_not_repeat_the_credentials(db, web):
    refusal = FakeResponse(json.dumps({"error": "Neither sesame1 nor sesame2 is valid"}), 401, "application/json")
    source = follow(web, refusal, "/feed?key=sesame1", secret="X-Key: sesame2")
    assert "Neither •••• nor •••• is valid" in error_of(source)


def test_the_log_shows_only_the_host():
    line = RedactingFormatter().format(logging.makeLogRecord({"msg": f"Reading {PRIVATE} failed"}))
    assert line == "Reading http://private.example/*** failed"


def test_a_source_without_a_name_is_credited_by_its_host(client, mail):
    item = make_assessed(
        "Ferries get a terminal", STORY, source=make_source(url=PRIVATE, name=""), url="http://a.example/"
    )
    story, _ = make_story(item), make_readers(1)
    issue = draft_entries.build(None, Edition.main(), timezone.localdate())
    if not issue.entries.exists():
        draft_entries.add(None, issue, None, story)
    approve.approve(None, issue, override="A short issue.")
    approve.publish(None, issue)
    run("issue", "send")
    pages = [client.get(path).text for path in (issue.path, "/feeds/issues.xml", "/api/v1/issues/latest")]
    for text in (*pages, mail.messages[0].get_body(["plain"]).get_content()):
        assert "private.example" in text and "sesame" not in text


def test_no_screen_or_download_shows_them(rows, desk):
    for url in (PRIVATE, f"{PRIVATE}&page=1"):
        decision = sources.set_fields(None, rows.source, url=url, name="")
    Source.objects.filter(pk=rows.source.pk).update(suggested_url=f"{PRIVATE}&new=1")
    paths = [path for name, path, role, _ in routes(rows) if role <= A and name and not name.endswith("_history")]
    paths.append(history := f"/admin/digest/decision/{decision.pk}/change/")
    pages = {path: desk.get(path).getvalue().decode(errors="replace") for path in paths}
    assert [path for path, page in pages.items() if "sesame" in page] == []
    assert "api_key=••••&amp;page=1" in pages[history]
    assert '"http://private.example/feed?topic=ai&amp;page=1"' in pages["/admin/sources/source/export/"]
    desk.post("/admin/undo/", {"decisions": decision.pk})
    assert Source.objects.get(pk=rows.source.pk).url == PRIVATE and Decision.objects.first().undoes == decision


def test_searching_and_filtering_do_not_reveal_them(desk):
    make_source(url=PRIVATE)
    found = [desk.get(f"/admin/sources/source/?q={term}").context["cl"].result_count for term in ("private.ex", "sesa")]
    assert found == [1, 0]
    assert desk.get("/admin/sources/source/?url__contains=sesa").status_code == 400


def test_a_masked_address_survives_saving_but_is_not_sent_to_a_new_proxy(desk):
    path = f"/admin/sources/source/{make_source(url=PRIVATE).pk}/change/"
    assert desk.post(path, filled_in(desk, path, name="Renamed")).status_code == 302
    assert "not sent to a new proxy" in desk.post(path, filled_in(desk, path, proxy="http://proxy.example:1")).text
    assert Source.objects.values_list("name", "url", "proxy").get() == ("Renamed", PRIVATE, "")


@pytest.mark.parametrize(
    ("reply", "typed"),
    [
        (FakeResponse(json.dumps([{"title": "Ferries", "url": "http://a.example/1"}]), type="application/json"), {}),
        (html('<ul><li><a href="/1">Ferries</a></li></ul>'), {"list_items": "li"}),
    ],
)
def test_the_secret_and_proxy_typed_with_an_api_or_a_page_are_saved(desk, web, reply, typed):
    # The test server is its own proxy, and a proxy is asked for the whole address.
    address = web.url("/news?key=sesame2")
    web.put(address, lambda visit: reply if visit.headers["X-Key"] == "sesame1" else FakeResponse(status=401))
    pasted = {"address": address, "secret": "X-Key: sesame1", "proxy": web.url()}
    path = desk.post("/admin/sources/source/add/", pasted).context["by_hand"]
    assert "sesame" not in path
    assert desk.post(path, filled_in(desk, path, **typed)).status_code == 302
    source = Source.objects.get()
    assert (source.url, source.secret, source.proxy) == tuple(pasted.values())
    assert error_of(source) == "" and Item.objects.get().title == "Ferries"


@pytest.mark.parametrize(
    ("template", "key"),
    [
        ("/feeds/{}.xml", "k7q2m9x4b1v8n3z6h5j0"),
        (".kill-the-newsletter.com/feeds/{}.xml", "kqzmwxrbtvpnyzhhsjdf"),
        ("/feed/podcast/69345/private/{}.rss", "3f2b8c1e-7a4d-4e9b-b6c2-0d5e8f1a9c37"),
        ("/feed/rss/{}", "WxQpLmZrTbNvKcHdYsGfJa"),
        ("/{}/feed", "Zx9_kQ2-mP7vL4_tR8bN"),
        ("/token/{}", "sesame42"),
        ("/alerts/feeds/{}/123456", "01234567890123456789"),
    ],
)
def test_path_key_is_masked(template, key):
    assert masked(f"https://a.example{template.format(key)}") == f"https://a.example{template.format('••••')}"


@pytest.mark.parametrize(
    "url",
    [
        "https://a.example/web3-gpt4o-and-b2b-2x-news-2026/feed",
        "https://a.example/ArtificialIntelligence2026/rss.xml",
        "https://a.example/feeds/technologyreview.xml",
        "https://a.example/TheBestNewsOfTheWeek",
        "https://a.example/%E4%BA%BA%E5%B7%A5%E6%99%BA%E8%83%BD/feed",
        "https://a.example/youtube/channel/UC0a1b2c3d4e5f60718",
        "https://api.github.com/repos/acme/Phi3Vision128kInstruct/releases",
    ],
)
def test_public_path_has_no_key(url):
    assert find_path_keys(url) == []


@pytest.mark.parametrize("feed_path", [f"/feed?token={KEY}", f"/feeds/{KEY}.xml"])
@pytest.mark.parametrize(
    ("link", "expected"),
    [
        (f"http://a.example/download/{KEY}/3", ""),
        (f"http://a.example/download/%6B{KEY[1:]}/3", ""),
        (f"http://a.example/read?id=7&from=%2Ffeed%3Ftoken%3D{KEY}", "http://a.example/read?id=7"),
        (f"http://a.example/read?id=7&from=%252Ffeed%253Ftoken%253D{KEY}", "http://a.example/read?id=7"),
        ("http://a.example/read?id=7", "http://a.example/read?id=7"),
    ],
)
def test_repeated_key_is_removed_from_entry(db, feed_path, link, expected):
    source = make_source(url=f"http://private.example{feed_path}", permits_full_text=True)
    article = entry("one", link=link, description=f'Write to {KEY}@inbox.example. <a href="{link}">More</a>')
    assert [ingest_entries(source, article), ingest_entries(source, article)] == [1, 0]
    assert Item.objects.get().url == expected
    assert KEY[1:] not in str([*Item.objects.values(), *Body.objects.values()])


def test_word_key_is_removed_when_percent_encoded():
    feed_url = "http://a.example/feed?token=sesame&n=1"
    link = f"http://a.example/sesame?from={quote(feed_url, safe='')}"
    assert AddressSecrets(feed_url).link(link) == "http://a.example/sesame"


def test_path_key_is_in_no_opml_download_or_pack(desk):
    make_source(url=f"http://private.example/feeds/{KEY}.xml", name="Inbox")
    make_source(url="http://public.example/feed")
    for text in (desk.get("/admin/sources/source/export/").text, export_pack(with_sources=True)["starters.toml"]):
        assert "public.example" in text and KEY not in text
    assert "has a key in its path: Inbox." in desk.get("/admin/sources/source/").text


def test_address_secrets_are_encrypted_in_database_history_and_backup(db, tmp_path):
    url = f"http://private.example/feeds/{KEY}.xml"
    (source,) = add_sources([Source(url=PRIVATE, moved_from=f"{PRIVATE}&old=1")]).added
    sources.set_fields(None, source, url=url)
    run("backup", tmp_path / "backup.jsonl")
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM sources_source")
        stored = str(cursor.fetchall()) + (tmp_path / "backup.jsonl").read_text("utf-8")
    assert "sesame" not in stored and KEY not in stored
    assert Source.objects.get(url=url, url__contains="private.example").moved_from == f"{PRIVATE}&old=1"
    with pytest.raises(IntegrityError), transaction.atomic():
        make_source(url=url)
    delete_all_rows()
    run("restore", tmp_path / "backup.jsonl")
    assert Source.objects.get(url=url).url == url


def test_address_is_not_fetched_without_secret_key_and_returns_with_it(db, web, settings):
    source = follow(web, FakeResponse(rss([entry("one")])), f"/feeds/{KEY}.xml")
    original_key, settings.SECRET_KEY = settings.SECRET_KEY, "another key"
    Source.objects.get().save()
    assert "another SECRET_KEY" in error_of(Source.objects.get())
    assert [kind for kind, *_ in undecryptable_secrets()] == ["addresses"]
    settings.PREVIOUS_SECRET_KEY = original_key
    encrypt_with_current_key()
    settings.PREVIOUS_SECRET_KEY = ""
    assert Source.objects.get(url=source.url).url == source.url


def test_migration_removes_stored_path_keys(db):
    source = make_source(url=f"http://private.example/feeds/{KEY}.xml")
    item = make_assessed("Ferries", STORY, source=source, url=f"http://private.example/feeds/{KEY}/entries/1.html")
    Sighting.objects.get_or_create(item=item, source=source)
    make_issue([make_story(item)])
    assert KEY in str(Entry.objects.get().links)
    import_module("digest.migrations.0023_encrypt_address_keys").remove_copied_keys(apps, None)
    assert (Item.objects.get().url, Entry.objects.get().links[0]["url"], Source.objects.get().url) == (
        "",
        "",
        source.url,
    )
