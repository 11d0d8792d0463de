"""JSON APIs, presets, web lists and sitemaps."""

import gzip
import json
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.utils import timezone

from aggregator.http import Response
from aggregator.spending.models import Budget, Receipt
from aggregator.text.messages import render_message
from sources.catalog.url_patterns import recognise_url
from sources.fetch.errors import describe_http_error
from sources.fetch.schedule import rate_limit_resets_at
from sources.models import Item, Source, Stage
from sources.tasks import read_waiting
from tests.support.collection import NOW, STORY, ago, error_of, fetched, follow, html, titles
from tests.support.web import FakeResponse

pytestmark = pytest.mark.django_db
# X's receipts are written by the thread that asks.
FROM_A_THREAD = pytest.mark.django_db(transaction=True)
MAPPING = {
    "items": "data.posts",
    "title": "name|alt",
    "link": "https://outlet.example/p/{id}",
    "date": "at",
    "points": "stats.up",
}


def as_json(data, status=200, **headers):
    return FakeResponse(json.dumps(data), status, "application/json", headers)


def asked(visit):
    return {name: values[0] for name, values in parse_qs(urlsplit(visit.path).query).items()}


def posts(*numbers, hours=1, up="1.2k", **rest):
    rows = [{"id": n, "alt": f"Post {n}", "at": ago(hours=hours).timestamp(), "stats": {"up": up}} for n in numbers]
    return as_json({"data": {"posts": rows}, **rest})


@pytest.mark.parametrize(
    ("name", "kind", "title", "points"),
    [
        ("hn-algolia-search.json", "hackernews", "AI Mania: From Tulips", 37),
        ("hn-firebase-item-story.json", "hackernews", "Hacker News API", 815),
        ("hn-firebase-item-poll.json", "hackernews", "", ...),
        ("hn-firebase-item-comment.json", "hackernews", "", None),
        ("github-releases.json", "github_releases", "hub 2.12.8", None),
        ("github-search-repositories.json", "github_search", "daniel-e/tetros: Tetris", 678),
        ("arxiv-query.xml", "arxiv", "Testing Deep Learning Models", None),
        ("arxiv-empty.xml", "arxiv", None, None),
        ("huggingface-daily-papers.json", "huggingface", "OmniScope", 3),
        ("reddit-listing.json", "reddit", "test", 253),
        ("reddit-search.json", "reddit", "", ...),
        ("mastodon-public-timeline.json", "mastodon", "Toot, finally!", 0),
        ("bluesky-author-feed.json", "bluesky", "Had a great time", 100),
        ("bluesky-post-thread.json", "bluesky", "", ...),
        pytest.param("x-v2-user-tweets.json", "x", "whoa, it works", None, marks=FROM_A_THREAD),
        pytest.param("x-v2-home-timeline.json", "x", "", None, marks=FROM_A_THREAD),
    ],
)
def test_a_services_real_reply(web, shared, name, kind, title, points):
    source = follow(web, FakeResponse((shared / "api" / name).read_bytes()), kind=kind, secret="t1" * (kind == "x"))
    assert error_of(source) == ""
    assert Item.objects.count() == json.loads((shared / "api/expected.json").read_text())[name]["items"]
    assert not Item.objects.filter(url="") and not Item.objects.filter(title="")
    if title is not None:
        top = Item.objects.latest("id")
        assert top.title.startswith(title) and points in (..., top.engagement)
        assert (top.published_at is None) == (kind == "github_search")


@pytest.mark.parametrize("status", [200, 400])
def test_arxivs_error_is_not_a_paper(web, shared, status):
    source = follow(web, FakeResponse((shared / "api/arxiv-error-400.xml").read_bytes(), status), kind="arxiv")
    assert ("incorrect id format for abc" in error_of(source), titles()) == (True, [])


@pytest.mark.parametrize(
    ("name", "kind", "options", "fewest"),
    [
        ("list-sixcolors.html", "list", {"items": "h1"}, 10),
        ("list-netease-rolling.html", "list", {"items": "li"}, 10),
        ("list-cnn.html", "list", {"items": "li"}, 10),
        ("list-tencent.html", "list", {"items": "li"}, 10),
        (
            "list-arxiv-cs-cl.html",
            "list",
            {"items": "dt", "link": "a[title=Abstract]", "title": "+ dd .list-title"},
            10,
        ),
        ("sitemap-news-joyandstick.xml", "sitemap", {}, 2),
        ("sitemap-news-ccinfo.xml", "sitemap", {}, 1),
    ],
)
def test_a_real_list(web, shared, name, kind, options, fewest):
    # The captures were saved as UTF-8, whatever encoding their markup names.
    page = FakeResponse((shared / "pages" / name).read_bytes(), type="text/html; charset=utf-8")
    source = follow(web, page, kind=kind, options=options)
    assert error_of(source) == ""
    assert len(titles()) >= fewest and "\ufffd" not in "".join(titles())


def test_a_mapping_follows_its_cursor_until_entries_are_old(web):
    pages = {None: posts(1, 2, more="b"), "b": posts(2, 3, hours=60, more="c"), "c": posts(4)}
    options = MAPPING | {"next": "more", "next_parameter": "cursor"}
    fetched(follow(web, lambda visit: pages[asked(visit).get("cursor")], kind="json", options=options))
    assert titles() == ["Post 1", "Post 2", "Post 3"]
    assert Item.objects.values_list("url", "engagement").get(title="Post 1") == ("https://outlet.example/p/1", 1200)


def test_a_later_page_that_fails_keeps_the_earlier_and_is_asked_again(web):
    first = posts(1)
    first.headers = {"Link": f'<{web.put("/2", FakeResponse(status=502))}>; rel="next"', "ETag": '"1"'}
    source = follow(web, first, kind="json", options=MAPPING)
    assert ("502" in error_of(source), titles()) == (True, ["Post 1"])
    web.put("/2", posts(2))
    assert (error_of(source), titles()) == ("", ["Post 1", "Post 2"])


def test_a_real_rise_in_engagement_has_the_item_scored_again(web):
    source, stages = follow(web, posts(1, up=100), kind="json", options=MAPPING), []
    for up in (100, 105, 400):
        web.put("/feed", posts(1, up=up))
        fetched(source)
        stages.append(Item.objects.values_list("engagement", "stage").get())
        Item.objects.update(stage=Stage.GROUPED)
    assert stages == [(100, Stage.NEW), (105, Stage.GROUPED), (400, Stage.NEW)]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ({"data": {}}, "no list at “data.posts”"),
        ({"error": {"message": "Bad key"}}, "Bad key"),
        ({"data": {"posts": [{}]}}, "no headline"),
    ],
)
def test_a_mapping_that_finds_nothing_is_a_failure(web, reply, reason):
    assert reason in error_of(follow(web, as_json(reply), kind="json", options=MAPPING))


def test_a_spent_allowance_holds_every_source_of_that_service(web):
    reset = ago(minutes=-40)
    limits = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(reset.timestamp())}
    first = follow(web, as_json({"message": "API rate limit exceeded"}, 403, **limits), kind="github_releases")
    resting = follow(web, as_json([]), "/other", kind="github_releases", enabled=False)
    assert "too many requests" in error_of(first) and "API rate limit exceeded" in error_of(first)
    assert Source.objects.get(pk=resting.pk).next_try_at == first.next_try_at == reset
    assert len(web.visits) == 1


@pytest.mark.parametrize(
    "headers",
    [
        {"x-rate-limit-remaining": "0", "x-rate-limit-reset": "1790164890"},
        {"ratelimit-remaining": "0", "ratelimit-reset": "1790164890"},
        {"x-ratelimit-remaining": "0.0", "x-ratelimit-reset": "90"},
        {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "2026-09-23T12:01:30.000Z"},
        {"ratelimit": '"api";r=0;t=90'},
    ],
)
def test_each_services_way_of_saying_when(headers):
    assert rate_limit_resets_at(headers, NOW) == NOW + timedelta(seconds=90)


def test_hacker_news_lists_are_read_story_by_story(web):
    web.put("/v0/item/7.json", as_json({"id": 7, "type": "story", "title": "Ask: ferries?", "score": 12}))
    web.put("/v0/item/8.json", as_json(None))
    fetched(follow(web, as_json([7, 8]), "/v0/topstories.json", kind="hackernews"))
    assert Item.objects.values_list("url", "engagement").get() == ("https://news.ycombinator.com/item?id=7", 12)


def test_hacker_news_is_filtered_here_when_algolia_refuses_the_points_filter(web):
    hits = [{"objectID": str(points), "title": f"Has {points}", "points": points} for points in (300, 100, 99)]
    web.put("/search", as_json({"hits": hits, "nbPages": 9}))
    source = follow(web, FakeResponse(status=400), "/search_by_date", kind="hackernews")
    Source.objects.update(url=source.url + "?tags=story&numericFilters=points%3E%3D100")
    assert not fetched(source).failures and sorted(titles()) == ["Has 100", "Has 300"]
    assert len(web.visits) == 2 and asked(web.visits[1])["numericFilters"].startswith("created_at_i>")


@pytest.mark.parametrize(
    ("url", "status", "words"),
    [("https://export.arxiv.org/api/query", 406, "too many"), ("https://www.youtube.com/feeds", 404, "recover")],
)
def test_a_status_that_means_something_else_at_a_service(url, status, words):
    assert words in render_message(describe_http_error(Response(url, status, {}, b"", "")))
    assert words not in render_message(describe_http_error(Response("https://outlet.example/", status, {}, b"", "")))


def test_an_organisations_page_is_not_a_repository():
    assert not recognise_url("https://github.com/orgs/ferries/repositories")


def test_a_release_in_a_feed_is_headlined_with_its_project(web):
    release = {"title": "0.2.0", "link": "https://forge.example/desk/ferry/releases/tag/v0.2.0"}
    fetched(follow(web, [release], "/desk/ferry/releases.atom"))
    assert titles() == ["ferry 0.2.0"]


def test_rising_repositories_are_those_of_the_last_week(web):
    web.put("/search", as_json({"items": []}))
    fetched(Source.objects.create(url=web.url("/search?q=topic:llm"), kind="github_search"))
    assert asked(web.visits[0])["q"] == f"topic:llm created:>{ago(days=7):%F}"


def test_reddit_trades_an_apps_credentials_for_a_token(web):
    web.put("/api/v1/access_token", as_json({"access_token": "t1"}))
    post = {"name": "t3_a", "title": "Ferry", "permalink": "/r/x/a", "url": "https://outlet.example/a?x=1&amp;y=2"}
    fetched(follow(web, as_json({"data": {"children": [{"data": post}]}}), kind="reddit", secret="id:secret"))
    assert [visit.headers["Authorization"] for visit in web.visits] == ["Basic aWQ6c2VjcmV0", "Bearer t1"]
    assert Item.objects.get().url == "https://outlet.example/a?x=1&y=2"


@FROM_A_THREAD
def test_x_pays_for_no_post_twice_and_stops_at_the_daily_cap(web):
    Budget.objects.all().delete()
    Budget.objects.create(account="x", period="day", measure="tokens", limit=30)
    newest = (int(timezone.now().timestamp() * 1000) - 1_288_834_974_657) << 22
    rows = [{"id": str(newest - n), "text": f"Post {n}"} for n in range(4)]
    source = follow(web, as_json({"data": rows}), kind="x", secret="t1")
    assert [error_of(source), error_of(source)] == ["", ""]
    assert "budget" in error_of(source) and source.failures == 0 and source.next_try_at > timezone.now()
    assert [asked(visit).get("since_id") for visit in web.visits] == [None, str(newest)]
    assert web.visits[0].headers["Authorization"] == "Bearer t1"
    assert list(Receipt.objects.values_list("state", "output_tokens")) == [("answered", 4)] * 2


@FROM_A_THREAD
def test_x_goes_on_with_the_page_that_failed_before_it_moves_its_cursor(web):
    newest = (int(timezone.now().timestamp() * 1000) - 1_288_834_974_657) << 22
    first = as_json({"data": [{"id": str(newest), "text": "Newer"}], "meta": {"next_token": "p2"}})
    second = [FakeResponse(status=503), as_json({"data": [{"id": str(newest - 1), "text": "Older"}]})]
    source = follow(
        web, lambda visit: second.pop(0) if "pagination_token" in visit.path else first, kind="x", secret="t1"
    )
    assert "503" in error_of(source) and titles() == ["Newer"]
    assert error_of(source) == "" and titles() == ["Newer", "Older"]
    second.append(as_json({"meta": {"result_count": 0}}))
    fetched(source)
    requests = [(asked(visit).get("since_id"), asked(visit).get("pagination_token")) for visit in web.visits]
    assert requests[:4] == [(None, None), (None, "p2"), (None, "p2"), (str(newest), None)]


def test_a_list_is_not_followed_into_a_path_that_robots_txt_forbids(web):
    web.put("/robots.txt", FakeResponse("User-agent: *\nDisallow: /private"))
    moved = FakeResponse(status=302, headers={"Location": web.put("/private", html("<a href=/a>Ferry</a>"))})
    assert "robots.txt" in error_of(follow(web, moved, kind="list", options={"items": "a"}))
    assert [visit.path for visit in web.visits] == ["/robots.txt", "/feed"]


def test_lists_on_one_host_keep_its_crawl_delay(web):
    web.put("/robots.txt", FakeResponse("User-agent: *\nCrawl-delay: 0.4"))
    for path in ("/one", "/two"):
        source = follow(web, html("<p><a href=/a>Ferry</a></p><p>More</p>"), path, kind="list", options={"items": "a"})
    began = timezone.now()
    assert error_of(source) == "" and timezone.now() - began >= timedelta(seconds=0.4)


def test_x_is_not_asked_without_a_token(web):
    assert ("bearer token" in error_of(follow(web, as_json({}), kind="x")), web.visits) == (True, [])


def test_a_list_is_read_by_selectors_and_its_pages_by_theirs(web):
    rows = "<li><a href='/a'><img></a><h3><a href='/a'>Ferry…</a></h3><i>3小时前</i></li><li><a href='#'>Top</a></li>"
    web.put(
        "/a", html(f"<h1>Ferry terminal approved</h1><div class=t><p>{STORY}</p></div><p>Other matters entirely.</p>")
    )
    options = {"items": "ul.news li", "date": "i", "detail_title": "h1", "detail_text": ".t"}
    source = fetched(follow(web, html(f"<ul class=news>{rows}</ul>"), kind="list", options=options))
    read_waiting(10)
    item = Item.objects.get()
    assert (item.title, item.url, item.body.text) == ("Ferry terminal approved", web.url("/a"), STORY)
    assert abs(item.published_at - ago(hours=3)) < timedelta(minutes=1)
    web.put("/feed", html("<main><p>A new design.</p></main>"))
    assert "“ul.news li” matches no linked headline" in error_of(source) and source.failures == 1


def sitemap(tag, *rows):
    inner = "".join(
        f"<{tag}><loc>{url}</loc>{f'<lastmod>{when:%FT%TZ}</lastmod>' if when else ''}</{tag}>" for url, when in rows
    )
    root = "urlset" if tag == "url" else "sitemapindex"
    return FakeResponse(
        gzip.compress(f'<{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{inner}</{root}>'.encode())
    )


def test_a_sitemap_index_leads_to_pages_that_give_the_headlines(web):
    old = [(web.url("/news/undated-page"), None), (web.url("/about"), ago(hours=1))]
    part = web.put("/part.xml.gz", sitemap("url", *old))
    source = fetched(follow(web, sitemap("sitemap", (part, None)), kind="sitemap", options={"contains": "/news/"}))
    web.put(
        "/part.xml.gz",
        sitemap("url", *old, (web.put("/news/1", html(f"<p>{STORY}</p>", "<title>Ferry</title>")), ago(hours=1))),
    )
    fetched(source)
    read_waiting(10)
    assert (titles(back_catalogue=True), titles(back_catalogue=False)) == (["Undated page"], ["Ferry"])


@pytest.mark.parametrize(
    ("pasted", "kind", "part"),
    [
        ("https://news.ycombinator.com/", "hackernews", "hn.algolia.com/api/v1/search_by_date?tags=story"),
        ("https://github.com/acme/ferry/releases", "github_releases", "api.github.com/repos/acme/ferry/releases"),
        ("https://github.com/topics/llm", "github_search", "q=topic%3Allm"),
        ("https://arxiv.org/list/cs.CL/recent", "arxiv", "search_query=cat%3Acs.CL&"),
        ("https://huggingface.co/papers", "huggingface", "/api/daily_papers"),
        ("https://old.reddit.com/r/ferries/", "reddit", "/r/ferries/top.json"),
        ("https://bsky.app/profile/ferry.example", "bluesky", "actor=ferry.example"),
        ("https://twitter.com/ferry", "x", "query=from%3Aferry"),
        ("https://outlet.example/news-sitemap.xml.gz", "sitemap", "outlet.example"),
    ],
)
def test_a_pasted_address_is_recognised_and_so_is_what_it_becomes(pasted, kind, part):
    found, preset = recognise_url(pasted)
    assert found == recognise_url(preset.url)[0] == kind and part in preset.url


@pytest.mark.parametrize(
    "url",
    [
        *(
            "https://news.ycombinator.com/rss",
            "https://github.com/acme/ferry/releases.atom",
            "https://www.reddit.com/r/x/.rss",
        ),
        *("https://arxiv.org/rss/cs.CL", "https://huggingface.co/blog/feed.xml", "https://outlet.example/"),
    ],
)
def test_a_services_own_feed_stays_a_feed(url):
    assert recognise_url(url) is None


@FROM_A_THREAD
@pytest.mark.parametrize("noun", ["tweet", "post"])
def test_x_fields_are_read_under_both_names(web, noun):
    post = {
        "id": "2",
        "text": "Short…",
        f"note_{noun}": {"text": "The long text."},
        f"edit_history_{noun}_ids": ["1", "2"],
    }
    post["created_at"] = timezone.now().isoformat()
    source = follow(web, FakeResponse(json.dumps({"data": [post]})), kind="x", secret="t1")
    assert (error_of(source), titles()) == ("", ["The long text."])
