"""Which reports share a story. The embedding model is off, as it is in a new installation."""

from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from aggregator.jobs.leases import hold_lease
from aggregator.text.messages import render_message
from digest.models import Doubt, Membership, Story, Tag
from digest.stories import grouping
from digest.stories.provisional import create_overdue_stories
from sources.item_queue import restart
from sources.models import Item, Stage
from tests.support.rows import make_issue, make_source, make_story
from tests.support.stories import FUNDING, LAUNCH, OTHERS, group, grouped, partition, place, report, story_of

pytestmark = pytest.mark.django_db


def why(item):
    return " ".join(map(render_message, place(item).evidence))


def test_reports_of_one_event_become_one_story_across_languages():
    items = grouped(*LAUNCH, *FUNDING, *OTHERS)
    assert partition(items) == [[0, 1, 2], [3, 4], [5], [6], [7]]
    assert "Both name Quillon. Both give 2.5 亿 (250M)." in why(items[4])
    assert set(Item.objects.values_list("stage", flat=True)) == {Stage.GROUPED}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Borealis releases Kestrel 2 for developers", "Borealis releases Kestrel 2.5 for developers"),
        ("OpenAI releases GPT-5", "OpenAI releases GPT-4.5"),
        ("Borealis launches Kestrel 3 coding model", "Borealis 发布编程模型 Kestrel 2"),
        ("Quillon raises $50M to build warehouse robots", "Tessaly raises $50M to build warehouse robots"),
        ("Quillon Raises $50M To Build Warehouse Robots", "Tessaly Raises $50M To Build Warehouse Robots"),
        ("Quillon raises $50M to build warehouse robots", "Quillon raises $400M to build warehouse robots"),
        ("星河科技完成5亿元B轮融资", "蓝海科技完成5亿元B轮融资"),
        ("消息称星河科技将收购一家芯片设计公司", "消息称蓝海科技将收购一家芯片设计公司"),
        ("奎隆与谷歌达成长期算力合作", "奎隆与微软达成长期算力合作"),
        ("Quillon signs a cloud deal with Google", "Quillon signs a cloud deal with Oracle"),
        ("France fines Google $325M over cookies", "France fines Meta $325M over cookies"),
        ("Google cuts 500 cloud jobs", "微软云服务裁员 500 人"),
        ("Borealis opens a research lab in Japan", "Borealis opens a research lab in India"),
        ("Notes on machine learning, issue 41", "Notes on machine learning, issue 42"),
        ("机器学习札记 第41期", "机器学习札记 第42期"),
        ("kestrel-py v1.4.2 released", "kestrel-py v1.4.3 released"),
        ("lantern 0.32 is out with faster builds", "lantern 0.33 is out with faster builds"),
    ],
)
def test_the_same_wording_with_another_version_company_or_amount_stays_apart(one, other):
    assert partition(grouped(one, other)) == [[0], [1]]


def test_firms_mentioned_in_passing_do_not_divide_one_governments_plan():
    items = grouped(
        "India drafts a $73bn plan to build data centres, and to keep Google out of them",
        "Sources: India is drafting plans to spend $73B on building data centers with suppliers like Oracle",
    )
    assert partition(items) == [[0, 1]]


def test_a_vague_report_does_not_bridge_two_versions():
    titles = [f"Borealis releases Kestrel {each} coding model for developers" for each in ("2", "3", "")]
    two, three, _ = grouped(*titles)
    assert story_of(two) != story_of(three)


def test_a_roundup_stands_alone_and_chains_nothing():
    items = grouped(LAUNCH[2], FUNDING[1], f"科技早报｜{LAUNCH[2]}；{FUNDING[1]}")
    assert partition(items) == [[0], [1], [2]]
    assert story_of(items[2]).is_roundup
    assert "lists several events" in why(items[2])


@pytest.mark.parametrize(
    ("title", "reason"),
    [("", "too little"), ("Update", "too little"), ("🚀🚀🚀", "too little"), ("word " * 200_000, "too long")],
    ids=["empty", "one word", "emoji", "enormous"],
)
def test_an_unusable_title_stands_alone_with_its_reason(title, reason):
    items = grouped(title, title, *FUNDING)
    assert partition(items) == [[0], [1], [2, 3]]
    assert reason in why(items[0])


@settings(max_examples=4)
@given(st.permutations([*LAUNCH, *FUNDING, OTHERS[0]]))
def test_the_order_of_arrival_does_not_matter(titles):
    Item.objects.all().delete()
    items = {title: grouped(title)[0] for title in titles}
    assert partition([items[title] for title in (*LAUNCH, *FUNDING, OTHERS[0])]) == [[0, 1, 2], [3, 4], [5]]


def test_a_revisit_undoes_a_wrong_grouping_but_not_one_that_was_printed():
    items = grouped(*OTHERS, LAUNCH[0])
    for kept, joined in (items[:2], items[2:]):
        Membership.objects.filter(item=joined).update(story=story_of(kept), unsettled=True)
    make_issue([story_of(items[2])])
    grouping.regroup_recent()
    assert partition(items) == [[0], [1], [2, 3]]


def test_two_printed_stories_are_not_merged_but_asked_about():
    items = [report(title) for title in LAUNCH[:2]]
    make_issue([make_story(item) for item in items])
    restart(Item.objects.all(), Stage.ASSESSED)
    group()
    assert partition(items) == [[0], [1]]
    assert Doubt.objects.get().answer == ""
    assert story_of(items[0]).relations.get().near_miss


def test_an_edited_item_moves_to_the_story_that_it_is_now_about():
    items = grouped(*LAUNCH[:2], FUNDING[0])
    Item.objects.filter(pk=items[1].pk).update(title=FUNDING[0] + " this year", stage=Stage.ASSESSED)
    group()
    assert partition(items) == [[0], [1, 2]]
    assert story_of(items[0]).size == 1


@pytest.mark.parametrize(
    ("first", "later", "hours"),
    [
        ("Borealis agrees to buy Quillon Robotics", "Regulators block Borealis takeover of Quillon Robotics", 30),
        ("星河科技宣布收购蓝海智能", "星河科技收购蓝海智能一案遭监管叫停", 60),
        ("Borealis launches Kestrel 2", "Borealis says Kestrel 2 has a million users in its first week", 170),
    ],
)
def test_a_later_development_is_a_new_story_that_follows_the_first(first, later, hours):
    first, later = report(first, hours_ago=hours), report(later)
    group()
    assert story_of(later).follows == story_of(first)
    assert story_of(first).follows is None
    assert [relation.other for relation in story_of(first).relations.all()] == [story_of(later)]


def test_a_late_retelling_is_never_taken_for_fresh_news():
    first, late = report(LAUNCH[0], hours_ago=150), report(LAUNCH[1])
    group()
    assert story_of(late) == story_of(first) or story_of(late).relations.get().near_miss


def test_reports_more_than_two_weeks_apart_are_not_compared():
    items = [report(LAUNCH[0], hours_ago=15 * 24), report(LAUNCH[0])]
    group()
    assert partition(items) == [[0], [1]]
    assert not story_of(items[1]).relations.exists()


def test_the_sample_never_mixes_with_real_news():
    items = [report(LAUNCH[0], source=make_source(is_sample=sample)) for sample in (True, False, True)]
    group()
    assert partition(items) == [[0, 2], [1]]
    assert [story_of(item).is_sample for item in items] == [True, False, True]


def test_a_company_tag_teaches_its_chinese_name():
    Tag.objects.create(slug="quillon", name="Quillon", name_zh="奎隆", kind=Tag.Kind.COMPANY)
    items = grouped(FUNDING[0], "奎隆融资 2.5 亿美元打造人形机器人")
    assert "奎隆 (Quillon)" in why(items[1])


def test_an_overdue_item_shows_alone_and_is_still_grouped_in_its_turn():
    (first,) = grouped(LAUNCH[0])
    overdue, fresh = report(LAUNCH[1]), report(LAUNCH[2], first_seen_at=timezone.now() - timedelta(minutes=2))
    create_overdue_stories()
    interim = story_of(overdue)
    assert (interim.title, place(overdue).provisional) == (LAUNCH[1], True)
    assert not Membership.objects.filter(item=fresh).exists()
    assert group() == 2
    assert (story_of(overdue), place(overdue).provisional) == (story_of(first), False)
    assert Story.objects.get(pk=interim.pk).merged_into == story_of(first)


def test_grouping_keeps_to_its_limit_and_its_lease(monkeypatch):
    for title in OTHERS:
        report(title)
    monkeypatch.setattr(grouping, "WAIT_FOR_LEASE", 0)
    with hold_lease(grouping.GROUPING_LEASE):
        assert grouping.group_waiting(10) == 0
    assert [grouping.group_waiting(2) for _ in range(3)] == [2, 1, 0]


@pytest.mark.parametrize(("is_same_source", "expected"), [(False, [[0, 1]]), (True, [[0], [1]])])
def test_two_articles_with_text_need_more_in_common_within_one_source(is_same_source, expected):
    source = make_source()
    first = report(
        "Build a semantic layer for agents with Denholm and Cirrus Gateway",
        "This guide connects the Denholm catalogue to Cirrus Gateway, so that agents can query governed tables.",
        source=source,
    )
    second = report(
        "Cirrus Gateway gives agents sales data",
        "Agents that run behind Cirrus Gateway can now read the forecasts and the metrics of a whole sales team.",
        source=source if is_same_source else make_source(),
    )
    group()
    assert partition([first, second]) == expected
