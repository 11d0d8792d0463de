"""Outbound links as evidence for grouping and for a story's primary source."""

import pytest
from django.utils import timezone

from digest.editorial import draft_entries
from digest.models import Digest, Edition
from digest.publication.issues import issue_record
from digest.publication.primary_sources import find_primary_sources
from sources.discovery.store import store_outbound_links
from tests.support.collection import ago
from tests.support.links import HEADLINE, TEXT, add_linking_item, run_pipeline
from tests.support.stories import story_of

pytestmark = pytest.mark.django_db
ANNOUNCEMENT_URL = "https://borealis.example/news/kestrel-2"
REWORDED = (
    "Startup bets on free software to win over programmers",
    "The startup hopes that its free model wins over programmers who use coding agents.",
)


def add_report(*urls, title=HEADLINE, text=TEXT, **fields):
    return add_linking_item(*urls, title=title, text=text, path="a-report", name="Daily", full_text="never", **fields)


@pytest.mark.parametrize(
    ("second_report", "second_url", "is_background", "expected"),
    [
        (REWORDED, "https://borealis.example/news/other-page", False, False),
        (REWORDED, ANNOUNCEMENT_URL, False, True),
        (REWORDED, ANNOUNCEMENT_URL, True, False),
        (("Council approves the harbour bridge", "The council voted on the bridge."), ANNOUNCEMENT_URL, False, False),
    ],
)
def test_shared_link_joins_related_reports(second_report, second_url, is_background, expected):
    if is_background:
        add_report(ANNOUNCEMENT_URL, title="Orchards expect a record apple harvest", text="Apples.", date=ago(days=6))
    first = add_report(ANNOUNCEMENT_URL)
    second = add_report(second_url, title=second_report[0], text=second_report[1])
    run_pipeline()
    assert (story_of(first) == story_of(second)) is expected


@pytest.mark.parametrize(
    ("urls", "report_count", "expected_index"),
    [
        (["https://press.example/ai/rival-news", ANNOUNCEMENT_URL], 1, 1),
        (["https://borealis.example/news/office-opening"], 1, None),
        (["https://github.com/other/tool", "https://github.com/borealis/kestrel"], 1, 1),
        (["https://arxiv.org/abs/1706.03762", f"https://arxiv.org/abs/{timezone.now():%y%m}.00001"], 1, 1),
        (["https://www.sec.gov/Archives/edgar/data/1/s-1.htm"], 1, 0),
        (["https://en.wikipedia.org/wiki/Language_model", "https://lab.example/posts/our-work"], 2, 1),
        (["https://lab.example/2019/05/our-work"], 2, None),
    ],
)
def test_primary_source_choice(urls, report_count, expected_index):
    reports = [add_report(*urls) for _ in range(report_count)]
    found = find_primary_sources({1: (reports[0].url, [report.pk for report in reports])})
    assert [source.url for source in found.values()] == ([] if expected_index is None else [urls[expected_index]])


def test_entry_links_to_the_primary_source_that_it_had_when_published(client):
    report = add_report(ANNOUNCEMENT_URL)
    run_pipeline()
    draft_entries.build(None, Edition.main(), timezone.localdate())
    Digest.objects.update(state=Digest.State.PUBLISHED, published_at=timezone.now())
    issue = Digest.objects.get()
    expected = f'href="{ANNOUNCEMENT_URL}">Primary source: borealis.example</a>'
    assert expected in client.get(issue.path).text
    assert (
        f'Primary source</p><a href="{ANNOUNCEMENT_URL}">borealis.example</a>' in client.get(story_of(report).path).text
    )
    assert [link.url for link in issue_record(issue).entries[0].links] == [report.url]

    report.outbound_links.all().delete()
    store_outbound_links({report.pk: [ANNOUNCEMENT_URL]}, timezone.now())
    assert "Primary source" not in client.get(issue.path).text
