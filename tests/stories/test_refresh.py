"""Leads, voices and heat."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from digest.models import Assessment, Category, Story
from digest.stories.denormalize import decay_heat, refresh_stories
from digest.stories.independent_sources import Mention, compute_heat
from sources.models import Item, Source
from tests.support.rows import make_source, make_story
from tests.support.stories import LAUNCH, report

NOW = datetime(2026, 5, 6, tzinfo=UTC)


def mention(source, hours_ago=0, owner="", site=None, is_aggregator=False):
    url = f"https://{site or f'outlet{source}.example'}/a"
    return Mention(source, owner, is_aggregator, url, NOW - timedelta(hours=hours_ago))


def refreshed(*items):
    story = make_story(*items)
    refresh_stories([story.pk])
    return Story.objects.get(pk=story.pk)


@pytest.mark.parametrize(
    ("mentions", "expected"),
    [
        ([mention(1), mention(2, 24), mention(3, 48)], 1.5),
        ([mention(1)] * 10, 1),
        ([mention(1, owner="Lantern"), mention(2, owner="lantern ")], 1),
        ([mention(1, site="lantern.example"), mention(2, site="www.lantern.example")], 1),
        ([mention(1, site="mp.weixin.qq.com"), mention(2, site="mp.weixin.qq.com")], 2),
        ([mention(1, owner="Lantern"), mention(9, site="outlet1.example", is_aggregator=True)], 1),
        ([mention(9, site=site, is_aggregator=True) for site in ("a.example", "b.example")], 2),
    ],
)
def test_heat_counts_each_owner_once_and_halves_each_day(mentions, expected):
    assert compute_heat(mentions, NOW) == expected


@given(st.lists(st.tuples(st.integers(1, 5), st.floats(-5, 100))))
def test_heat_never_exceeds_the_number_of_owners(posts):
    assert 0 <= compute_heat([mention(*post) for post in posts], NOW) <= len({source for source, _ in posts})


def test_each_language_has_its_lead_first_hand_then_factual_then_the_rest(db):
    opinion, aggregated = report("Why Kestrel 2 matters", score=95), report(LAUNCH[1], score=90)
    Source.objects.filter(pk=aggregated.source_id).update(standing=Source.Standing.AGGREGATOR)
    press, chinese = report(LAUNCH[0], score=60), report(LAUNCH[2])
    maker = make_source(name="Borealis", standing=Source.Standing.FIRST_HAND)
    own = report("Introducing Kestrel 2 | Borealis", score=50, source=maker)
    story = refreshed(opinion, aggregated, press, chinese, own)
    assert story.leads == {"en": [own.pk, press.pk, aggregated.pk, opinion.pk], "zh": [chinese.pk]}
    assert (story.title, story.score, story.voices) == ("Introducing Kestrel 2", 95, 5)


def test_a_rejected_report_neither_leads_nor_counts(db):
    best, other = report(LAUNCH[0], score=90), report(LAUNCH[1], score=40)
    Assessment.objects.filter(item=best).update(rejected=True)
    story = refreshed(best, other)
    assert (story.leads, story.score, story.selected, story.voices) == ({"en": [other.pk]}, 40, False, 1)


def test_an_editors_category_outvotes_the_rules(db):
    items, funding = [report(title) for title in LAUNCH], Category.objects.get(slug="funding")
    Assessment.objects.filter(item=items[2]).update(category=funding, editor_category=funding)
    assert refreshed(*items).category == funding


def test_fading_is_not_a_change(db):
    story = refreshed(report(LAUNCH[0], hours_ago=0))
    Item.objects.update(news_at=story.news_at - timedelta(hours=24))
    decay_heat()
    assert Story.objects.values_list("heat", "changed_at").get() == (0.5, story.changed_at)
