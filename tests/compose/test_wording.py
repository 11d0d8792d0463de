"""Which headline and summary an entry prints."""

import pytest

from aggregator.text.extractive_summary import SummaryGrade, grade_summary, summarise
from digest.compose.entry_text import extracted_text
from digest.compose.story_data import load_story_data
from digest.models import Assessment
from digest.ranking.customer_stories import is_customer_story
from digest.stories.credits import MIN_CREDIT_PROBABILITY
from digest.stories.headlines import clean_headline
from digest.stories.main_report import is_plain_headline
from sources.parsing.outlet_names import get_outlet_name
from tests.support.stories import report, story_with_matches

HEADLINE = "Brindlecore raises $640 million for inference chips"
NEWS = "Brindlecore said on Monday that investors led by a pension fund have put $640 million into its inference work."
VAGUE = "As demand keeps growing everywhere, the company hopes to meet the need for cheaper computing."
CHINESE = "澜汐科技完成十二亿元融资并将建设新的工厂"


@pytest.mark.parametrize(
    ("title", "outlet", "headline"),
    [
        (f"⭐⭐ {HEADLINE}", "", HEADLINE),
        (f"🔥{CHINESE} 🚀🚀", "", CHINESE),
        (f"{HEADLINE} ⭐️⭐️ - Harbour Times", "", HEADLINE),
        (f"{HEADLINE} (Ann/@annwriter)", "", HEADLINE),
        (f"{HEADLINE} - @annwriter https://example.org/a", "", HEADLINE),
        (f"{CHINESE}#芯片 #融资 @小助手", "", CHINESE),
        (f"{CHINESE}｜焦点分析", "", CHINESE),
        (f"{CHINESE}。", "", CHINESE),
        (f"澜汐科技：{CHINESE}", "", CHINESE),
        (f"{HEADLINE}.", "", HEADLINE),
        (f"{HEADLINE} - Lantern", "Chips - Google News", HEADLINE),
        (f"{HEADLINE} (Lantern)", "Techmeme", HEADLINE),
        (f"{HEADLINE} - Lantern", "", None),
        (f"{HEADLINE} | Ann Writer", "", None),
        (f"{CHINESE}｜广告", "", None),
        ("Brindlecore opens a plant in the U.S.", "", None),
        ("Brindlecore grew. Its rivals shrank.", "", None),
        ("Brindlecore suspends @annwriter", "", None),
        ("Brindlecore ships a compiler for C#", "", None),
        ("🔥", "", None),
    ],
)
def test_decoration_is_stripped_and_nothing_else(title, outlet, headline):
    assert clean_headline(title, outlet) == (headline or title)


@pytest.mark.parametrize(
    "headline",
    [
        "'Off the table.' Brindlecore has withdrawn its offer",
        "Investors attack ‘traitor’ ‘rat’ who left Brindlecore",
        "Brindlecore beat every estimate. The stock dropped",
        "Chips are the wrong thing to worry about | Ann Writer",
        "告别等待：澜汐科技发布新的推理芯片",
    ],
)
def test_a_teasing_or_slanted_headline_is_not_plain(headline):
    assert is_plain_headline(HEADLINE) and is_plain_headline(CHINESE)
    assert not is_plain_headline(headline)


@pytest.mark.parametrize(
    "opening",
    [
        "In the beginning, buying chips was the epitome of a dull afternoon at work.",
        "Ann Founder was running out of options for her small chips business.",
        "Ten years ago, nobody in the harbour district had heard of Brindlecore.",
        '"In short, we will have more inference chips than anyone else in this country."',
    ],
)
def test_an_anecdote_or_a_bare_quotation_is_never_the_summary(opening):
    assert summarise(HEADLINE, opening) == ""
    assert summarise(HEADLINE, f"{opening} {NEWS}") == NEWS


@pytest.mark.parametrize(
    "before",
    ["Port Alder — ", "Money flows to a young firm on platform X ", "The plant should be open by 2030"],
)
def test_a_dateline_or_a_standfirst_that_runs_into_the_text_is_dropped(before):
    news = f"BCX parent {NEWS}" if before.endswith("0") else f"The chipmaker {NEWS}"
    assert summarise(HEADLINE, before + news) == news


def test_text_about_something_else_gives_no_summary():
    assert summarise(HEADLINE, "Our new website is now up with full search of all past editions. " * 8) == ""
    assert summarise(HEADLINE, "Two narratives are already emerging about why they did so.") == ""


def test_a_sentence_that_repeats_the_headline_stays_if_the_next_one_refers_to_it():
    text = "Brindlecore has raised $640 million for its inference chips. It will build a plant near the old harbour."
    assert summarise(HEADLINE, text) == text


def test_grades():
    fair = "The money takes Brindlecore and its chips to a plant near the old harbour."
    assert [grade_summary(HEADLINE, text) for text in ("", VAGUE, fair, NEWS)] == list(SummaryGrade)


def with_summary(title, summary):
    item = report(title)
    Assessment.objects.filter(item=item).update(summary=summary)
    return item


def test_a_plain_headline_leads_before_a_more_central_slanted_one_and_then_the_better_summary(db):
    items = [
        with_summary("Brindlecore shocks rivals with an insane $640 million round", NEWS),
        with_summary(HEADLINE, VAGUE),
        with_summary("Brindlecore raises $640 million to make inference chips", NEWS),
    ]
    assert story_with_matches(items, {(0, 1): 0.99, (0, 2): 0.99}).lead == items[2]


@pytest.mark.parametrize(
    ("own", "other", "probability", "printed"),
    [
        ("", NEWS, MIN_CREDIT_PROBABILITY, NEWS),
        (VAGUE, NEWS, 0.99, NEWS),
        (VAGUE, NEWS, 0.5, VAGUE),
        (VAGUE, "Last year, Brindlecore raised $40 million for early inference chips from friends.", 0.99, VAGUE),
        ("", "The harbour council said on Monday that it has delayed its vote on the bridge.", 0.99, ""),
    ],
)
def test_a_summary_is_borrowed_only_from_a_credited_article_that_tells_the_headlines_news(
    db, own, other, probability, printed
):
    items = [with_summary(HEADLINE, own), with_summary("Chip designer lands a large round", other)]
    story = story_with_matches(items, {(0, 1): probability})
    data = load_story_data([story], "en")[story.pk]
    assert extracted_text(data, data.report(items[0].pk), "en").summary == printed


@pytest.mark.parametrize(
    "sentence",
    [
        "Indeed, Brindlecore expects the inference chips to sell well in the new year.",
        "Shortly before his departure, Brindlecore's founder praised the inference chips.",
        "With those words, Brindlecore began to raise money for its inference chips.",
        "If the deal goes through, Brindlecore will double its output of inference chips.",
    ],
)
def test_a_later_sentence_that_refers_back_does_not_open_the_summary(sentence):
    assert summarise(HEADLINE, f"Hello. {sentence}") == ""


@pytest.mark.parametrize(
    "text",
    [
        "Brindlecore raised $640 million to fund its NLAs and microVM chips for inference work in large data centres.",
        "- Brindlecore raised $640 million from investors to build a second plant near the old harbour next year.",
    ],
)
def test_a_sentence_is_not_split_inside_a_name_and_loses_its_bullet(text):
    assert summarise(HEADLINE, text) == text.removeprefix("- ")


@pytest.mark.parametrize(
    "before",
    [
        "The young firm once worked from a shed beside the road to Port Alder",
        "Investors are sure that the firm is no longer a toy",
        "A wafer at the Brindlecore plant that makes inference chips, July 25, 2025 in Port Alder, Maine. ",
    ],
)
def test_a_joined_standfirst_or_a_caption_is_not_in_the_summary(before):
    assert summarise(HEADLINE, before + NEWS) == NEWS


@pytest.mark.parametrize(
    ("feed_title", "expected"),
    [
        ("Shipping news & analysis | Harbour Post", "Harbour Post"),
        ("Harbour Post - All content", "Harbour Post"),
        ("Cranes Archives - The Dock Blog", "The Dock Blog"),
        ("港口日报 - 首页", "港口日报"),
        ("Harbour Post - Shipping", "Harbour Post - Shipping"),
        ("News", "News"),
    ],
)
def test_outlet_name_is_derived_from_the_feed_title(feed_title, expected):
    assert get_outlet_name(feed_title) == expected


@pytest.mark.parametrize(
    ("title", "text", "expected"),
    [
        ("How Tessaly plans its routes with Kestrel", "", True),
        ("Tessaly Shipping searches 70 years of drawings in minutes", "Engineers find a drawing at once.", True),
        ("Faster claims", "Tessaly uses Kestrel to settle claims.", True),
        ("Introducing Kestrel 3 with Vision", "", False),
        ("Borealis acquires Tessaly", "", False),
        ("Kestrel expands to Japan", "", False),
        ("How we detect faults", "", False),
    ],
)
def test_customer_story_is_told_from_the_companys_own_news(title, text, expected):
    assert is_customer_story(title, text, "Borealis News", ("borealis", "kestrel")) is expected
