from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from aggregator.text.extractive_summary import summarise
from aggregator.text.language import length_in_words
from digest.assess.pipeline import assess_waiting
from digest.editorial import items
from digest.editorial.audit import undo
from digest.editorial.tags import merge_tags, tags_named, tags_of
from digest.models import Assessment, Category, Edition, Tag
from digest.ranking.heuristic import freshness_factor
from sources import item_queue
from sources.models import Item, Stage
from tests.support.rows import make_item, make_source

HEADLINE = "Brindlecore raises $640 million for inference chips"
NEWS = "The chip designer Brindlecore is now valued at $5.2 billion, its U.S. investors said on Monday."
CHINESE = "本轮融资由两家产业基金领投，澜汐科技的投后估值约为 90 亿元。"


@pytest.mark.parametrize(
    "text",
    [
        NEWS,
        f"PORT ALDER (Reuters) - {NEWS}",
        f"By A. Writer and B. Writer, technology correspondents of this paper.\n{NEWS}",
        f"Brindlecore raises $640 million for its inference chips. {NEWS}",
        f"Sign up for our free weekly newsletter about chips and Brindlecore.\n{NEWS} The post appeared first on Wire.",
        f"Is Brindlecore the future of inference chips, and should you care? {NEWS}",
        f"Money flows to a young firm with no sales{NEWS}Continue reading...",
        f"{NEWS} The money will pay for a first production run of processors that…",
    ],
)
def test_a_summary_is_the_news_without_its_furniture(text):
    assert summarise(HEADLINE, text) == NEWS


@pytest.mark.parametrize(
    "opening", ["", "IT之家 6 月 9 日消息，", "新华社北京6月9日电（记者某某）", "作者 | 某某\n", "36氪获悉，"]
)
def test_a_chinese_summary_drops_the_dateline(opening):
    assert summarise("澜汐科技完成 12 亿元融资", f"{opening}{CHINESE}点击查看原文。") == CHINESE


@pytest.mark.parametrize("text", ["", "Read more on our site.", f"{HEADLINE}.", NEWS[:60], "word " * 200 + "."])
def test_the_headline_stands_alone_when_nothing_good_is_left(text):
    assert summarise(HEADLINE, text) == ""


@given(
    st.lists(st.integers(3, 90), max_size=8), st.sampled_from([("Brindlecore", " w{}", ". "), ("澜汐科技", "{}", "。")])
)
def test_a_summary_is_whole_sentences_of_about_the_right_length(lengths, script):
    opening, word, stop = script
    filler = (lambda n: chr(0x4E00 + n)) if stop == "。" else (lambda n: "".join(chr(97 + int(d)) for d in str(n)))
    parts = [
        opening + "".join(word.format(filler(100 * i + n)) for n in range(size)) + stop
        for i, size in enumerate(lengths)
    ]
    summary = summarise(HEADLINE, "".join(parts))
    assert summary in {"".join(parts[a:b]).strip() for a in range(9) for b in range(9)}
    assert length_in_words(summary) <= 70


@pytest.mark.parametrize(("hours", "value"), [(0, 1), (6, 1), (15, 0.65), (24, 0.3), (100, 0.3)])
def test_freshness(hours, value):
    assert freshness_factor(timedelta(hours=hours)) == pytest.approx(value)


def assessed(title, text="", **fields):
    item = make_item(title, text, **fields)
    assert assess_waiting(10) == 1
    return Assessment.objects.get(item=item)


def test_the_score_is_the_sum_of_its_factors(db):
    fields = {
        "source": make_source(tier="extra", rating=5),
        "news_at": timezone.now() - timedelta(days=1),
        "engagement": 999,
    }
    row = assessed("Nvidia releases an AI model", "x" * 1200, **fields)
    points = {factor["name"]: factor["points"] for factor in row.factors}
    assert points == {"tier": 10, "freshness": 4.5, "engagement": 10, "keywords": 37.1, "length": 10, "rating": 8}
    assert (row.score, row.selected) == (80, True)


def test_off_topic_is_kept_below_the_floor_but_not_rejected(db):
    row = assessed("The mayor said the bakery will reopen", "Bread. " * 300)
    assert row.score < Edition.main().floor and not row.rejected


@pytest.mark.parametrize(
    ("title", "category", "tags"),
    [
        ("Anthropic raises $5 billion at a new valuation", "funding", {"Anthropic", "Funding"}),
        ("英偉達發布新一代晶片與 GPU", "hardware", {"Nvidia", "Chips"}),
        ("How to build agents step by step", "guides", {"Agents"}),
        ("Will any of this matter?", "companies", set()),
        ("微信上线语音助手功能", "apps", {"Tencent", "Speech"}),
    ],
)
def test_category_and_tags_in_either_language(db, title, category, tags):
    row = assessed(title)
    assert (row.category.slug, {tag.name for tag in tags_of([row.pk])}) == (category, tags)


def test_running_again_keeps_an_editors_tags_category_and_rejection(editor):
    ids = [assessed("Nvidia raises money").pk]
    items.retag(editor, ids, tags_named(editor, "芯片， Our own"), tags_named(editor, "英伟达"))
    items.recategorise(editor, ids, Category.objects.get(slug="guides"))
    rejection = items.reject(editor, ids)
    item_queue.restart(Item.objects.all(), Stage.READ)
    assess_waiting(10)
    row = Assessment.objects.get()
    assert ([tag.name for tag in tags_of(ids)], row.category.slug, row.rejected) == (
        ["Chips", "Our own"],
        "guides",
        True,
    )
    rejection.refresh_from_db()
    undo(editor, rejection)
    assert not Assessment.objects.get().rejected


def test_merging_tags_moves_items_keeps_names_and_can_be_undone(editor):
    ids = [assessed("Intel news").pk, assessed("Intel and AMD news").pk]
    before = [tags_of([pk]) for pk in ids]
    decision = merge_tags(editor, Tag.objects.get(slug="amd"), [Tag.objects.get(slug="intel")])
    assert [[tag.name for tag in tags_of([pk])] for pk in ids] == [["AMD"], ["AMD"]]
    assert [tag.name for tag in tags_of([assessed("英特尔的新闻").pk])] == ["AMD"]
    undo(editor, decision)
    assert [tags_of([pk]) for pk in ids] == before
