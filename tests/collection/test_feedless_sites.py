import json
from datetime import UTC, datetime

import pytest

from aggregator.jobs.models import Alert
from sources.adapters import html_list
from sources.adapters.base import FetchedDocument, ParseError
from sources.catalog.autodiscovery import find_source
from sources.fulltext.extract import extract_article
from sources.health.monitor import check_all_sources
from sources.models import Item, Source
from tests.support.collection import STORY, error_of, html
from tests.support.rows import make_source
from tests.support.web import FakeResponse, rss

pytestmark = pytest.mark.django_db
SLUGS = ["night-ferry-returns", "second-pier-opens", "tug-crews-settle"]
TITLES = ["The night ferry returns", "A second pier opens", "Tug crews settle their dispute"]
MENU = "".join(
    f"<li><a href=/products/{name}>Our {name} for every kind of port</a></li>" for name in ("crane", "tug", "buoy")
)
CARD = "<article><h2><a href={path}>{title}</a></h2><time datetime=2026-03-0{day}></time></article>"


def build_list(template=CARD, directory="/news"):
    rows = enumerate(zip(SLUGS, TITLES, strict=True), 1)
    cards = "".join(template.format(path=f"{directory}/{slug}", title=title, day=day) for day, (slug, title) in rows)
    return f"<ul>{MENU}</ul><div>{cards}</div><a href=/news/page/2>Older posts from this site</a>"


def read_list(markup, now=datetime(2026, 3, 9, tzinfo=UTC)):
    document = FetchedDocument(html(markup).body.encode(), "https://port.example/news", now)
    return html_list.read(document).entries


def build_sitemap(web, paths, day=None):
    rows = (
        f"<url><loc>{web.url(path)}</loc><lastmod>2026-03-0{day or index}</lastmod></url>"
        for index, path in enumerate(paths, 1)
    )
    return FakeResponse(f"<urlset>{''.join(rows)}</urlset>")


@pytest.mark.parametrize(
    "template",
    [
        CARD,
        "<a href={path}><span>Company</span><span>Mar {day}, 2026</span><p>{title}</p><p>4 min read</p></a>",
        "<div><a href=/tag/x>Ports</a><h3>{title}</h3><i>{day} March 2026</i><a href={path}>Read more</a></div>",
        "<li><a href={path}><img src=a.png></a><span>2026年3月{day}日</span>"
        "<a href={path} title='{title}'>{title:.8}…</a></li>",
        "<dl><dt><a href={path}>No. {day}</a></dt><dd><div class=title>{title}</div>2026-03-0{day}</dd></dl>",
        "<article><a href={path} aria-label='{title}'></a><footer>Posted on March {day}, 2026</footer></article>",
    ],
)
def test_dated_list_is_detected_without_selectors(template):
    entries = read_list(build_list(template))

    assert [(entry.url, entry.title, entry.published.day) for entry in entries] == [
        (f"https://port.example/news/{slug}", title, day)
        for day, (slug, title) in enumerate(zip(SLUGS, TITLES, strict=True), 1)
    ]


def test_recent_date_without_a_time_is_not_read_as_midnight():
    entries = read_list(build_list(), now=datetime(2026, 3, 3, 17, tzinfo=UTC))

    assert [f"{entry.published:%d %H:%M}" for entry in entries] == ["01 00:00", "02 23:59", "03 17:00"]


def test_undated_list_under_the_pages_path_is_preferred_to_a_menu():
    assert [entry.title for entry in read_list(build_list("<h2><a href={path}>{title}</a></h2>"))] == TITLES


def test_page_with_only_navigation_has_no_list():
    with pytest.raises(ParseError):
        read_list(f"<nav>{MENU}</nav><a href=/about>About</a><a href=/contact>Contact</a><a href=/press>Press</a>")


def test_sitemap_from_robots_txt_is_filtered_to_the_pasted_path(web):
    web.put("/robots.txt", FakeResponse(f"Sitemap: {web.url('/map.xml')}"))
    paths = ["/news/", "/pricing", "/de/news/faehre", "/news/tag/ports", *(f"/news/{slug}" for slug in SLUGS)]
    web.put("/map.xml", build_sitemap(web, paths))

    found = find_source(Source(url=web.put("/news", html(build_list()))))

    assert (found.source.kind, found.page_url) == ("sitemap", web.url("/news"))
    assert [entry.url for entry in found.entries] == [web.url(f"/news/{slug}") for slug in reversed(SLUGS)]


@pytest.mark.parametrize(
    ("slugs", "day"), [(SLUGS, 9), (["old-1", "old-2", "old-3"], None)], ids=["build dates", "stale"]
)
def test_page_is_preferred_to_an_empty_feed_and_a_misleading_sitemap(web, slugs, day):
    web.put("/feed", FakeResponse(rss([])))
    web.put("/sitemap.xml", build_sitemap(web, [f"/news/{slug}" for slug in slugs], day))

    found = find_source(Source(url=web.put("/news", html(build_list()))))

    assert (found.source.kind, [entry.title for entry in found.entries]) == ("list", TITLES)


def test_wordpress_api_is_read_for_the_pages_category(web, desk):
    post = {
        "id": 1,
        "link": web.url("/a"),
        "title": {"rendered": "Tugs &#038; piers"},
        "date_gmt": "2026-03-01T23:00:00",
    }
    web.put("/wp-json/wp/v2/posts", FakeResponse(json.dumps([post | {"content": {"rendered": f"<p>{STORY}</p>"}}])))
    head = "<link rel='https://api.w.org/' href=/wp-json/>"
    head += "<link rel=alternate type=application/json href=/wp-json/wp/v2/categories/7>"

    page = desk.post("/admin/sources/source/add/", {"address": web.put("/news", html("<p>Loading</p>", head))})
    fields = {field.name: field.value() or "" for field in page.context["follow"]}
    desk.post("/admin/sources/source/add/", fields | {"follow": "", "time_zone": "Asia/Shanghai"})

    assert error_of(source := Source.objects.get()) == ""
    assert source.url == web.url("/wp-json/wp/v2/posts?per_page=20&categories=7")
    assert Item.objects.values_list("title", "published_at").get() == (
        "Tugs & piers",
        datetime(2026, 3, 1, 23, tzinfo=UTC),
    )


def test_editor_can_choose_the_pages_list_over_its_sites_feed(web, desk):
    web.put("/feed", FakeResponse(rss([{"title": "Site-wide post", "link": "/a"}])))
    form = {"address": web.put("/news", html(build_list()))}

    assert "Read the list on the page" in desk.post("/admin/sources/source/add/", form).text
    assert TITLES[0] in desk.post("/admin/sources/source/add/", form | {"as_list": ""}).text


@pytest.mark.parametrize("redesign", ["<div id=app></div>", f"<ul>{MENU}</ul>"], ids=["script shell", "menu only"])
def test_redesign_raises_an_alert_until_the_list_is_found_again(web, redesign):
    source = make_source(url=web.put("/news", html(build_list())), kind="list")
    assert error_of(source) == ""

    web.put("/news", html(redesign))
    errors = [error_of(source), error_of(source)]
    check_all_sources()

    assert all("layout may have changed" in error for error in errors)
    assert Item.objects.count() == len(TITLES)
    assert Alert.objects.filter(cause=f"layout {source.pk}", resolved_at=None).exists()

    web.put("/news", html(build_list("<a href={path}><h3>{title}</h3>March {day}, 2026</a>")))
    assert error_of(source) == ""
    check_all_sources()
    assert not Alert.objects.filter(cause=f"layout {source.pk}", resolved_at=None).exists()


def test_article_takes_its_date_from_json_ld():
    page = html(f"<p>{STORY}</p>", '<script type="application/ld+json">{"datePublished": "2024-05-06"}</script>')

    article = extract_article(FetchedDocument(page.body.encode(), "https://port.example/a", datetime.now(UTC)))

    assert article.published == datetime(2024, 5, 6, tzinfo=UTC)
