import json
from datetime import date, timedelta
from io import BytesIO

import anyio
import feedparser
import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree, html
from markdown_it import MarkdownIt

from aggregator.jobs.models import Alert
from digest.models import Correction, Edition, Story
from digest.publication import sitemap
from digest.web import markdown
from digest.web.indexnow import submit_changed_urls
from tests.support.reading import publication, rpc, run_in_thread, story
from tests.support.rows import make_issue
from tests.support.web import FakeResponse

pytestmark = pytest.mark.django_db
DAY = date(2026, 3, 4)


def read_feed(client, path):
    feed = feedparser.parse(BytesIO(client.get(path).content))
    assert not feed.bozo, feed.bozo_exception
    return feed


def test_feeds_parse_and_keep_their_ids_when_the_site_moves(client, settings):
    make_issue([story("R&D <in> 芯片\x0b", summary="1 < 2", tags=["chips"])], date=DAY)
    names = ["all", "selected", "tags/chips", "categories/models", "issues"]
    entries = [read_feed(client, f"/feeds/{name}.xml").entries[0] for name in names]
    assert [entry.title for entry in entries] == [*["R&D <in> 芯片"] * 4, "Copydesk: Wednesday, March 4, 2026"]
    assert all("1 &lt; 2" in entry.summary for entry in entries)
    settings.SITE_URL = "https://moved.example"
    assert [client.get(f"/feeds/{name}.json").json()["items"][0]["id"] for name in names] == [e.id for e in entries]
    assert len({entry.id for entry in entries}) == 3


def test_unchanged_feed_answers_304_even_when_empty(client):
    asking = {"If-None-Match": client.get("/feeds/all.xml")["ETag"]}
    assert client.get("/feeds/all.xml", headers=asking).status_code == 304
    story("News")
    assert client.get("/feeds/all.xml", headers=asking).status_code == 200


@given(
    st.lists(st.sampled_from([*"\\`*_[]()<>!#-+=|~&.1 \n", "a", "芯", "&amp;", "<b>", "12"]))
    .map("".join)
    .filter(str.strip)
)
def test_text_stays_text_in_markdown(words):
    render, plain = MarkdownIt().enable(["strikethrough", "table"]).render, " ".join(words.split())
    paragraph = html.fromstring(render(markdown.text(words)))
    assert (paragraph.tag, len(paragraph), paragraph.text) == ("p", 0, plain)
    (link,) = html.fromstring(render(markdown.link(words, "http://a.example/x_(y) z")))
    assert (link.text, link.get("href")) == (plain, "http://a.example/x_%28y%29%20z")


def test_changes_report_withdrawals_and_merges_and_resume(client):
    kept, withdrawn = story("Kept"), story("Withdrawn")
    issue, merged, then = make_issue([withdrawn]), Story.objects.create(merged_into=kept), timezone.now() - timedelta(1)
    Story.objects.update(changed_at=then)
    first = client.get("/api/v1/changes?limit=2").json()
    last = client.get(f"/api/v1/changes?cursor={first['cursor']}").json()
    assert [(each["story_id"], each["state"], each["item_ids"]) for each in first["changes"] + last["changes"]] == [
        *((each.pk, "public", [each.lead_id]) for each in (kept, withdrawn)),
        (merged.pk, "merged", []),
    ]
    assert (first["more"], last["more"]) == (True, False)
    Story.objects.filter(pk=withdrawn.pk).update(withdrawn_at=timezone.now(), changed_at=timezone.now())
    for asked in ({"cursor": last["cursor"]}, {"since": (then + timedelta(hours=1)).isoformat()}):
        (change,) = (answer := client.get("/api/v1/changes", asked).json())["changes"]
        assert (change["state"], change["story"], change["issue_urls"]) == (
            "withdrawn",
            None,
            [f"http://news.example{issue.path}"],
        )
    # Timed before the last poll, but committed after it.
    Story.objects.filter(pk=kept.pk).update(changed_at=timezone.now() - timedelta(seconds=30))
    assert client.get("/api/v1/changes", {"cursor": answer["cursor"]}).json()["changes"][0]["story_id"] == kept.pk


def test_api_answers_with_the_fields_that_it_describes(client):
    make_issue(date=DAY)
    described = client.get("/api/v1/openapi.json").json()["components"]["schemas"]
    issue, items = client.get(f"/api/v1/issues/{DAY}").json(), client.get("/api/v1/items").json()
    for name, answer in {
        "Issue": issue,
        "Entry": issue["entries"][0],
        "Items": items,
        "Item": items["items"][0],
    }.items():
        assert set(answer) == set(described[name]["properties"])
    assert [entry["section"] for entry in issue["entries"]] == ["top"] * 2 + ["main"] * 4
    assert client.post("/api/v1/items").status_code == 405


def test_the_mcp_client_calls_each_tool(live_server):
    from mcp import Client

    told = story("苹果发布芯片")
    make_issue([told], date=DAY)
    calls = {"latest_issue": {}, "issue_by_date": {"date": str(DAY)}, "search": {"query": "蘋果"}, "hot_stories": {}}

    async def session():
        async with Client(f"{live_server.url}/mcp") as client:
            results = [await client.call_tool(*call) for call in (calls | {"story": {"id": told.pk}}).items()]
            return results, await client.call_tool("issue_by_date", {"date": "2001-01-01"})

    results, refusal = run_in_thread(lambda: anyio.run(session))
    assert ["苹果发布芯片" in str(result.structured_content) for result in results] == [True] * 5
    assert refusal.is_error and "No such issue" in refusal.content[0].text


def test_mcp_refuses_other_origins_and_oversized_or_broken_messages(client, transactional_db):
    assert rpc(client, "tools/list", Origin="http://elsewhere.example").status_code == 403
    assert run_in_thread(lambda: rpc(client, "tools/list", {"padding": "x" * 70_000})).status_code == 413
    for body in ("{", "[" * 30_000, "null"):
        assert (
            run_in_thread(lambda b=body: client.post("/mcp", b, "application/json", HTTP_ACCEPT="*/*")).status_code
            == 400
        )


def test_sitemaps_are_paged_and_list_each_page_once(client, monkeypatch):
    told = [story(f"Story {number}") for number in range(3)]
    issue = make_issue(told)
    monkeypatch.setattr(sitemap, "IDS_PER_SITEMAP", told[1].pk)

    def listed(url):
        return etree.fromstring(client.get(url).content).xpath("//*[local-name()='loc']/text()")

    sitemaps = listed("/sitemap.xml")
    pages = [url.removeprefix("http://news.example") for each in sitemaps for url in listed(each)]
    assert sum("stories" in each for each in sitemaps) == 2
    assert [path for path in pages if path.startswith(("/stories/", "/issues/"))] == [
        issue.path,
        *(s.path for s in told),
    ]


def test_indexnow_is_off_by_default_then_announces_each_change_once(client, web, settings):
    settings.INDEXNOW_URL = web.put("/indexnow", FakeResponse(status=429))
    told = story("Real")
    issue = make_issue([told])
    make_issue(edition=Edition.objects.create(slug="sample", is_sample=True))
    for fields in ({}, {"index_now": True, "private": True}):
        publication(name="Daily", **fields)
        submit_changed_urls()
    assert web.visits == []
    publication(private=False)
    submit_changed_urls()
    assert Alert.objects.filter(resolved_at=None).count() == 1
    web.put("/indexnow", FakeResponse(status=202))
    submit_changed_urls()
    submit_changed_urls()
    notice = json.loads(web.visits[-1].body)
    assert (len(web.visits), Alert.objects.filter(resolved_at=None).count()) == (2, 0)
    assert notice["urlList"] == [f"http://news.example{path}" for path in (issue.path, told.path)]
    assert client.get(f"/{notice['key']}.txt").text == notice["key"]
    Correction.objects.create(entry=issue.entries.get(), kind="withdrawal", text="Wrong.")
    submit_changed_urls()
    assert len(web.visits) == 3


def test_static_copy_has_no_broken_link_and_spares_other_files(tmp_path):
    publication(private=True)
    make_issue(date=DAY)
    call_command("export", "site", tmp_path, "--allow-private")
    pages = list(tmp_path.rglob("*.html"))
    assert len(pages) == 11
    for page in pages:
        for *_, link, _position in html.fromstring(page.read_text()).iterlinks():
            assert link.startswith(("http:", "#")) or (not link.startswith("/") and (page.parent / link).is_file()), (
                link
            )
    with pytest.raises(CommandError, match="holds other files"):
        call_command("export", "site", tmp_path / "issues", "--allow-private")
    with pytest.raises(CommandError, match="Cannot write"):
        call_command("export", "site", tmp_path / "index.html", "--allow-private")
