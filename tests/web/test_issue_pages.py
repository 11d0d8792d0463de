from datetime import date

import pytest
from lxml import html

from digest.models import Digest, Edition
from tests.support.reading import parsed
from tests.support.rows import make_assessed, make_issue, make_story

pytestmark = pytest.mark.django_db
DAY = date(2026, 3, 4)


def test_front_page_prefers_a_real_issue_to_the_sample_and_the_sample_to_nothing(client):
    assert "first issue is on its way" in client.get("/").text
    sample = Edition.objects.create(slug="sample", name="Sample", is_sample=True)
    make_issue([make_story(make_assessed("An invented launch"))], edition=sample)
    page = client.get("/").text
    assert (
        "An invented launch" in page
        and "are invented" in page
        and "outlet" not in " ".join(html.fromstring(page).xpath("//@href"))
    )
    make_issue([make_story(make_assessed("A real launch"))], date=DAY)
    page = client.get("/").text
    assert "A real launch" in page and "invented" not in page


def test_second_level_heading_starts_where_the_category_changes(client):
    slugs = ["apps", "policy", "policy", "safety", "safety"]
    issue = make_issue([make_story(make_assessed(f"Story {n}", category=slug)) for n, slug in enumerate(slugs)], top=1)
    headings = [
        each.text_content() for each in parsed(client.get(issue.path)).xpath("//main//*[self::h2|self::h3|self::h4]")
    ]
    assert headings == [
        *("Top stories", "Story 0", "Policy and safety", "Law and policy", "Story 1", "Story 2"),
        *("Safety and security", "Story 3", "Story 4"),
    ]


def test_archive_and_markdown_serve_published_issues_only(client):
    make_issue([make_story(make_assessed("Out [now]"))], date=DAY)
    make_issue(date=date(2026, 4, 1), state=Digest.State.APPROVED)
    assert parsed(client.get("/archive/")).xpath("//main//@href") == ["/archive/2026-03/", "/issues/2026-03-04/"]
    assert r"### [Out \[now\]](http://outlet" in client.get("/issues/2026-03-04.md").text
    assert "Out [now]" in client.get("/all/?category=models&language=en").text
    for path in ("/archive/2026-04/", "/issues/2026-04-01/", "/issues/2026-04-01.md"):
        assert client.get(path).status_code == 404


def test_issue_links_to_its_editions_published_neighbours(client):
    weekly = Edition.objects.create(slug="weekly", name="周报", language="zh")
    for day, fields in ((1, {}), (2, {}), (3, {"state": "draft"}), (4, {}), (5, {"edition": weekly}), (6, {})):
        make_issue([], date=date(2026, 3, day), **fields)
    page = parsed(client.get("/issues/2026-03-04/"))
    assert page.xpath("//a[@rel='prev' or @rel='next']/@href") == ["/issues/2026-03-02/", "/issues/2026-03-06/"]
    assert parsed(client.get("/issues/weekly/2026-03-05/")).findtext(".//title") == "周报: 2026年3月5日 星期四"
