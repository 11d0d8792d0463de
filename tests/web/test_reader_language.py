"""A reader stays in their language and edition, and the browser's language applies until they open one."""

import re
from datetime import date
from urllib.parse import urljoin

import pytest
from django.core.management import call_command
from django.test import Client
from lxml import html

from digest.models import Edition, Writeup
from digest.publication.paging import PAGE_SIZE
from tests.support.reading import headlines, parsed, publication, report, story
from tests.support.rows import make_issue, make_source, make_story

pytestmark = pytest.mark.django_db
DAY = date(2026, 3, 4)
# Every link but those that switch the edition or the language.
LINKS = "//a[not(@lang and ancestor::header or @lang and ancestor::footer)]/@href"


@pytest.fixture
def launch():
    """A story in both languages, which an English and a Chinese edition have printed."""
    source = make_source(permits_full_text=True)
    launch = make_story(report("Heron 3 is out", "Text.", source=source), report("白鹭 Heron 3 发布"), heat=1)
    for edition in (Edition.main(), Edition.objects.create(slug="zh", name="早报", language="zh")):
        make_issue([launch], edition, date=DAY)
    return launch


def make_browser(language):
    return Client(headers={"Accept-Language": language})


def get_language_and_home(response):
    page = parsed(response)
    return page.get("lang"), page.xpath("//nav[@class='tabs']/a/@href")[0]


def test_a_crawl_from_a_chinese_edition_never_reaches_an_english_page(launch):
    for number in range(PAGE_SIZE + 1):
        story(f"Chip {number}", source=launch.lead.source)
    browser, queue, counts = make_browser("en-US,en;q=0.9"), ["/issues/zh/", "/search/?q=chip"], {}
    for path in queue:
        page = html.fromstring(browser.get(path).text)
        assert (page.get("lang"), page.xpath("//nav[@class='tabs']/a/@href")[0]) == ("zh-Hans", "/issues/zh/"), path
        for link in page.xpath(LINKS):
            target = urljoin(path, link).partition("#")[0]
            # Two pages are enough of each kind that has many.
            kind = re.sub(r"^/(stories|tags|categories|topics|sources)/.+", r"\1", target)
            if re.fullmatch(r"/(.*/)?(\?.*)?", target) and target not in queue and counts.get(kind, 0) < 2:
                counts[kind] = counts.get(kind, 0) + 1
                queue.append(target)
    assert {launch.path, "/topics/", "/hot/", f"/issues/zh/{DAY}/", "/subscribe/?edition=zh"} <= set(queue)
    assert all(any(cursor in path for path in queue) for cursor in ("before=", "after="))
    assert "/feeds/all.xml?lang=zh" in browser.get("/feeds/").text
    assert browser.get("/").url == "/issues/zh/"


def test_the_edition_switch_leads_back_to_the_main_edition(launch):
    browser = make_browser("zh-CN")
    switch = parsed(browser.get("/", follow=True)).xpath("//nav[@class='editions']/a/@href")[0]
    for path in (switch, "/", "/topics/"):
        assert get_language_and_home(browser.get(path)) == ("en", "/")
    browser.get("/issues/zh/")
    assert get_language_and_home(browser.get("/issues/daily/", follow=True)) == ("en", "/")


@pytest.mark.parametrize(
    ("header", "query", "expected"),
    [
        ("zh-TW,zh;q=0.9,en;q=0.8", "", ("zh-Hans", "/issues/zh/")),
        ("fr, ZH;q=0.8", "", ("zh-Hans", "/issues/zh/")),
        ("en-GB,zh;q=0.5", "", ("en", "/")),
        ("fr", "", ("en", "/")),
        ("en", "?edition=zh", ("zh-Hans", "/issues/zh/")),
        ("en", "?lang=zh", ("zh-Hans", "/issues/zh/")),
        ("zh", "?edition=daily", ("en", "/")),
        ("en", "?edition=unknown", ("en", "/")),
    ],
)
def test_the_first_page_takes_its_language_from_the_query_or_the_browser(launch, header, query, expected):
    browser = make_browser(header)
    assert get_language_and_home(browser.get(launch.path + query)) == expected
    assert get_language_and_home(browser.get("/about/")) == expected


def test_a_chinese_main_edition_stays_chinese_in_an_english_browser():
    publication(language="zh")
    Edition.objects.filter(pk=Edition.main().pk).update(language="zh")
    browser = make_browser("en")
    assert [parsed(browser.get(path)).get("lang") for path in ("/", "/search/")] == ["zh-Hans"] * 2


def test_feeds_and_the_api_ignore_the_browser_and_the_cookie(launch):
    browser = make_browser("zh")
    browser.get("/issues/zh/")
    assert browser.get(f"/api/v1/stories/{launch.pk}").json()["story"]["title"] == "Heron 3 is out"
    assert browser.get("/feeds/selected.xml").content == Client().get("/feeds/selected.xml").content


def test_cached_pages_keep_readers_apart_and_set_a_cookie_only_where_needed(launch, settings):
    settings.CACHES = settings.CACHES | {"pages": settings.CACHES["default"]}
    make_issue([launch], Edition.objects.create(slug="rivals", name="Rivals"), date=DAY)
    expected = {
        "/": ("en", "/"),
        "/issues/zh/": ("zh-Hans", "/issues/zh/"),
        "/issues/rivals/": ("en", "/issues/rivals/"),
    }
    for path in [*expected] * 2:
        browser = make_browser("en")
        response = browser.get(path)
        assert bool(response.cookies) == (path != "/") and "Accept-Language" in response["Vary"]
        assert get_language_and_home(browser.get(launch.path)) == expected[path]


@pytest.mark.parametrize("is_https", [True, False])
def test_language_cookies_are_secure_on_an_https_site(client, launch, settings, is_https):
    settings.SESSION_COOKIE_SECURE = is_https
    client.get("/issues/zh/"), client.get("/language/en/")
    assert [bool(cookie["secure"]) for cookie in client.cookies.values()] == [is_https] * 2


def test_a_crawl_of_the_static_site_stays_in_its_edition(launch, tmp_path):
    call_command("export", "site", tmp_path, verbosity=0)
    for start, language, title in (("", "en", "Heron 3 is out"), ("issues/zh/", "zh-Hans", "白鹭 Heron 3 发布")):
        queue, titles = [tmp_path / start / "index.html"], set()
        for file in queue:
            page = html.fromstring(file.read_text("utf-8"))
            assert page.get("lang") == language, file
            titles.add(page.findtext(".//h1"))
            targets = {(file.parent / link).resolve() for link in page.xpath(LINKS) if link.endswith(".html")}
            queue += targets - set(queue)
        assert title in titles


def test_search_shows_a_story_in_the_readers_language_with_the_headline_that_matched(client):
    found = make_story(report("Chipmaker ships a model"), report("Heron 芯片发布"))
    story("Heron 只有中文")
    response = client.get("/search/?q=heron")
    assert headlines(response) == ["Heron 只有中文", "Chipmaker ships a model"]
    assert "<mark>Heron</mark> 芯片发布" in response.text
    assert headlines(client.get("/search/?q=芯片")) == ["Heron 芯片发布"]
    Writeup.objects.create(story=found, language="en", origin="model", headline="Heron ships")
    assert "Written by a language model" in client.get("/search/?q=heron").text


@pytest.mark.parametrize(
    ("referrer", "expected"),
    [("https://blog.example/post", ["https://blog.example/post"]), ("javascript:x()", []), ("", [])],
)
def test_the_plain_sign_up_form_ends_on_a_named_page_with_a_way_back(client, launch, referrer, expected):
    publication(name="Brief")
    form = {"email": "li@example.org", "edition": "zh"}
    page = parsed(client.post("/subscribe/embed/", form, headers={"Referer": referrer}))
    assert (page.get("lang"), page.xpath("string(//div[@class='nameplate']/a)")) == ("zh-Hans", "Brief")
    assert page.xpath("//main//@href") == [*expected, "/?edition=zh"]
    assert "nameplate" not in client.post("/subscribe/embed/", form | {"framed": 1}).text
