import random

import pytest

from aggregator.text.messages import render_message
from sources.models import Source, Tier
from tests.support.rows import make_source
from tests.support.stories import LAUNCH, OTHERS, group, grouped, partition, place, report, story_of

pytestmark = pytest.mark.django_db


def prose(about, words=300, seed=0):
    chance = random.Random(seed)
    return f"{about}. " + " ".join("".join(chance.choices("aeioulmnrst", k=6)) for _ in range(words))


def stands_for(items):
    return [place(item).duplicate_of_id for item in items]


def test_titles_are_the_same_without_labels_suffixes_punctuation_and_script():
    items = grouped(
        "北辰发布新一代开源模型，性能翻倍",
        "【快訊】北辰發布新一代開源模型 性能翻倍！",
        "北辰发布新一代开源模型：性能翻倍 | 晨星网",
    )
    assert stands_for(items) == [None, items[0].pk, items[0].pk]
    assert "same headline" in render_message(place(items[1]).evidence[0])


def test_the_same_title_is_no_copy_after_48_hours():
    items = [report(LAUNCH[0], hours_ago=hours) for hours in (50, 1)]
    group()
    assert stands_for(items) == [None, None]


def test_a_reprint_gives_way_to_its_original_however_late_or_differently_titled():
    original = report(OTHERS[0], hours_ago=24 * 30)
    reprint = report(OTHERS[1], original_url=original.url + "/?utm_source=x", source=make_source(tier=Tier.CORE))
    group()
    assert stands_for([original, reprint]) == [None, original.pk]


def test_the_same_address_is_a_copy_unless_a_feed_gives_it_to_every_entry():
    twins = [report(title, url="http://lantern.example/a") for title in OTHERS[:2]]
    lazy = make_source()
    entries = [report(title, url="http://lazy.example/news", source=lazy) for title in (OTHERS[2], LAUNCH[0])]
    group()
    assert partition(twins + entries) == [[0, 1], [2], [3]]


def test_the_same_text_is_a_copy_under_another_headline():
    text = prose(" and ".join(OTHERS[:2]))
    items = [report(OTHERS[0], text), report(OTHERS[1], f"From the wire. {text} All rights reserved.")]
    group()
    assert stands_for(items) == [None, items[0].pk]


def test_a_paywall_notice_makes_no_copies():
    items = grouped(*OTHERS[:2], text=prose("Subscribe to read on"))
    assert partition(items) == [[0], [1]]


def test_a_sources_standard_opening_does_not_join_its_articles():
    text = prose("Welcome to the Harbour and Wheat newsletter", 30)
    assert partition(grouped(*OTHERS[:2], text=text, source=make_source())) == [[0], [1]]


def test_release_notes_written_from_one_form_are_not_copies():
    items = [report(f"Lantern {n} released today", prose(f"Lantern {n} released today")) for n in ("4.1", "4.2")]
    group()
    assert partition(items) == [[0], [1]]


def test_an_analysis_shares_a_story_with_its_flash_and_both_stay_visible():
    items = [report(LAUNCH[0], prose(LAUNCH[0], 20)), report(LAUNCH[0], prose(LAUNCH[0], 900, seed=1))]
    group()
    assert (partition(items), stands_for(items)) == ([[0, 1]], [None, None])


def test_each_issue_of_a_column_is_its_own_story():
    source, title = make_source(), "Harbour notes and markets"
    items = [report(title, prose(title, seed=day), hours_ago=24 * day, source=source) for day in (1, 0)]
    group()
    assert partition(items) == [[0], [1]]


def test_a_teaser_is_a_copy_of_the_full_text():
    items = [report(LAUNCH[0], prose(LAUNCH[0], 900)), report(LAUNCH[0], prose(LAUNCH[0], 20), is_teaser=True)]
    group()
    assert stands_for(items) == [None, items[0].pk]


def test_the_earliest_copy_from_the_best_source_stands_for_the_rest():
    sources = [{"standing": Source.Standing.AGGREGATOR}, {}, {"tier": Tier.CORE}, {"tier": Tier.CORE}]
    items = []
    for position, fields in enumerate(sources):
        items += grouped(LAUNCH[0], source=make_source(**fields), hours_ago=9 - position)
    assert stands_for(items) == [items[2].pk, items[2].pk, None, items[2].pk]
    assert (story_of(items[0]).size, story_of(items[0]).voices) == (4, 1)
