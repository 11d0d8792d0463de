from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from hypothesis import given
from hypothesis import strategies as st

from digest.models import Membership, Story, Tag, Topic
from digest.publication import directory, paging, topic_matching
from digest.publication.paging import cursor_of, parse_cursor
from tests.support.reading import headlines, parsed, publication, report, story
from tests.support.rows import make_issue, make_source, make_story

pytestmark = pytest.mark.django_db
NOON = datetime(2026, 3, 4, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("", ["芯片", "Late", "Weak", "Early"]),
        ("category=models", ["Weak", "Early"]),
        ("category=products", ["Late"]),
        ("category=research", ["芯片"]),
        ("tag=chips", ["芯片", "Early"]),
        ("tag=chips&language=en", ["Early"]),
        ("source=the+wire", ["Late", "Early"]),
        ("source=Wir&tag=chips&category=models", ["Early"]),
        ("language=zh", ["芯片"]),
        ("date=2026-03-05", ["芯片", "Late"]),
        ("date=2026-03-04&tag=chips", ["Early"]),
        ("hide_low=1", ["芯片", "Late", "Early"]),
    ],
)
def test_all_is_filtered_with_days_in_the_publications_zone(client, query, expected):
    publication(time_zone="Asia/Shanghai")
    wire = make_source(name="The Wire")
    story("Early", news_at=NOON, source=wire, tags=["chips"])
    story("Weak", news_at=NOON + timedelta(hours=1), score=10)
    story("Late", news_at=NOON + timedelta(hours=4), source=wire, category="apps")
    story("芯片", news_at=NOON + timedelta(hours=5), category="research", tags=["chips"])
    response = client.get(f"/all/?{query}")
    assert headlines(response) == expected
    assert [row.find_class("headline")[0].text_content() for row in parsed(response).find_class("low")] == [
        title for title in expected if title == "Weak"
    ]


def test_paging_shows_each_row_once_though_times_tie(client):
    source = make_source()
    for number in range(28):
        story(f"Item {number}", news_at=NOON + timedelta(minutes=number // 10), tags=["chips"], source=source)
    topic_matching.match_topics()
    for first in (
        "/all/",
        "/all/?category=models",
        "/tags/chips/",
        "/selected/",
        "/topics/compute/",
        f"/sources/{source.pk}/",
    ):
        response = client.get(first)
        last = client.get(*parsed(response).xpath("//a[@rel='next']/@href"))
        assert headlines(response) + headlines(last) == [f"Item {number}" for number in range(27, -1, -1)], first
        assert parsed(last).xpath("//a[@rel='next']") == []


def test_combined_filters_look_only_so_far_yet_miss_nothing(client, monkeypatch):
    monkeypatch.setattr(paging, "MAX_SCANNED_ROWS", 2)
    for title in ("一", "二", "A", "B", "C", "三", "D"):
        story(title, tags=["chips"], news_at=NOON)
    pages, path = [], "/all/?tag=chips&language=zh"
    while path:
        pages.append(headlines(response := client.get(path)))
        path = parsed(response).xpath("string(//a[@rel='next']/@href)")
    assert pages == [["三"], [], ["二"], ["一"]]


def test_sources_are_paged_by_name(client, monkeypatch):
    monkeypatch.setattr(directory, "SOURCES_PER_PAGE", 2)
    for name in ("Cedar", "Ash", "Birch"):
        story(name, source=make_source(name=name))
    story("Nameless", source=make_source(name="", url="http://host.example/feed?key=hush"))
    make_source(name="Silent")
    first = parsed(client.get("/sources/"))
    second = parsed(client.get("/sources/" + first.xpath("//a[@rel='next']/@href")[0]))
    assert [page.xpath("//main//li/a/text()") for page in (first, second)] == [
        ["host.example", "Ash"],
        ["Birch", "Cedar"],
    ]


@given(st.datetimes(datetime(1700, 1, 1), datetime(2280, 1, 1), timezones=st.just(UTC)), st.integers(0, 10**17))  # noqa: DTZ001
def test_cursor_keeps_its_place(moment, pk):
    assert parse_cursor(cursor_of(moment, pk)) == (moment, pk)


def test_reprint_is_listed_under_its_own_source_only(client):
    original, copy = report("Original"), report("Copy")
    make_story(original, copy)
    Membership.objects.filter(item=copy).update(duplicate_of=original)
    assert headlines(client.get("/all/")) == ["Original"]
    assert headlines(client.get(f"/sources/{copy.source_id}/")) == ["Copy"]


def test_hot_goes_by_heat_and_counts_independent_sources(client):
    make_story(report("Warm"), heat=1)
    make_story(report("Hottest"), report("Again"), report("Once more"), heat=2.5)
    make_story(report("Cold"), heat=0)
    response = client.get("/hot/")
    assert headlines(response) == ["Hottest", "Warm"]
    assert [each.text for each in parsed(response).find_class("voices")] == [
        "3 independent sources",
        "1 independent source",
    ]


def test_topic_follows_its_definition_through_old_and_new_stories(client, monkeypatch):
    monkeypatch.setattr(topic_matching, "BATCH", 2)
    for title, tags in (
        ("量子計算 advances", []),
        ("Tagged", ["ibm"]),
        ("Qubits galore", []),
        ("Qubitsy", []),
        ("Other", []),
    ):
        story(title, tags=tags)
    Story.objects.update(changed_at=NOON)
    topic = Topic.objects.create(slug="quantum", name="Quantum", keywords="qubit\n量子计算")
    topic.tags.add(Tag.objects.get(slug="ibm"))
    assert [topic_matching.match_topics() for _ in range(3)] == [True, True, False]
    story("A new qubit")
    topic_matching.match_topics()
    assert headlines(client.get("/topics/quantum/")) == ["A new qubit", "Qubits galore", "Tagged", "量子計算 advances"]
    Topic.objects.filter(pk=topic.pk).update(keywords="other")
    while topic_matching.match_topics():
        pass
    assert headlines(client.get("/topics/quantum/")) == ["Other", "Tagged"]


def test_query_counts_stay_flat_as_rows_grow(client):
    paths = [
        "/",
        "/all/",
        "/selected/",
        "/hot/",
        "/search/?q=chip",
        "/archive/",
        "/feeds/selected.xml",
        "/api/v1/changes",
    ]

    def counts(size, day):
        make_issue([story(f"Chip {number}") for number in range(size)], date=NOON.date() + timedelta(day))
        for path in paths:
            client.get(path)
            with CaptureQueriesContext(connection) as queries:
                client.get(path)
            # The rate limit's own queries vary when a minute turns.
            yield path, sum("tally" not in each["sql"] and "SAVEPOINT" not in each["sql"] for each in queries)

    assert dict(counts(3, 0)) == dict(counts(12, 1))


@pytest.mark.parametrize(
    ("status", "paths"),
    [
        (400, ["/all/?before=x", "/all/?date=2026-02-30", "/all/?language=%00", "/selected/?before=1_" + "9" * 30]),
        (400, ["/search/?q=" + "x" * 201, "/search/?q=a&after=-1", "/sources/?after=²", "/all/?hide_low=perhaps"]),
        (400, ["/api/v1/items?limit=0", "/api/v1/issues/soon", "/api/v1/changes?since=never", "/api/v1/stories/1e99"]),
        (400, ["/api/v1/changes?since=0.5", "/api/v1/items?date=0", "/api/v1/issues/0"]),
        (404, ["/issues/2026-13-01/", "/issues/0000-01-01/", "/archive/9999-12/", "/archive/2026-00/", "/tags/nope/"]),
        (404, ["/stories/" + "9" * 30 + "/", "/stories/7/", "/items/7/", "/sources/7/", "/sources/?after=0_7"]),
        (404, ["/all/?date=0001-01-01", "/all/?date=9999-12-31", "/all/?source=" + "9" * 30, "/all/?tag=nope"]),
        (
            404,
            ["/sitemap-stories-999999999999999999.xml", "/feeds/tags/nope.xml", "/feeds/editions/nope.md", "/api/v1/x"],
        ),
        (200, ["/all/?before=-9999999999999999_0", "/search/?q=%00%22(&after=0_999999999999999999", "/search/?q=%ff"]),
        (200, ["/api/v1/changes?since=0001-01-01T00:00:00%2B14:00", "/api/v1/changes?since=9999-12-31T23:59:59-12:00"]),
    ],
)
def test_silly_requests_get_a_plain_answer(client, status, paths):
    assert {path: client.get(path).status_code for path in paths} == dict.fromkeys(paths, status)
