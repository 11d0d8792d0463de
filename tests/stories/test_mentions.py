"""Genres, and how papers, posts and threads are grouped and printed. All names are invented."""

import pytest
from django.urls import reverse
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from aggregator.text.third_person import rewrite_in_third_person
from digest.assess.pipeline import assess_waiting
from digest.classification.genres import detect_feed_genre, detect_genre
from digest.editorial import draft_entries, items, sources
from digest.editorial.audit import undo
from digest.models import Assessment, Doubt, Edition, Story
from digest.stories.mention_plan import WindowItem, plan_attachments
from digest.stories.paper_ids import find_paper_id
from digest.stories.post_headlines import get_author_name, is_fit_post_headline, write_post_headline
from digest.stories.word_vectors import extract_item_terms
from sources.tasks import read_waiting
from tests.support.rows import make_item, make_source
from tests.support.stories import group, partition, story_of

LAUNCH = "Borealis launches Kestrel 2, an open source AI coding model"
LAUNCH_TEXT = "Borealis released Kestrel 2 on Monday, and said that the model fixes most of the bugs in its tests."
ABSTRACT = "arXiv:{}v1 Announce Type: new Abstract: We propose {}, a method that speeds up language model inference."


def run_pipeline():
    read_waiting(100)
    assess_waiting(100)
    group()


def make_post(text, account="@reader", **fields):
    return make_item(text if len(text) < 100 else text[:100] + "...", text, make_source(name=account), **fields)


def build_draft():
    return draft_entries.build(None, Edition.main(), timezone.localdate())


@pytest.mark.parametrize(
    ("title", "text", "url", "expected"),
    [
        ("Council approves the harbour bridge", "The council voted on Monday.", "https://a.example/1", "report"),
        ("市议会批准建桥！", "“我很高兴，我支持。”市长说。", "https://a.example/1", "report"),
        ("Introducing Kestrel 2", "", "", "announcement"),
        ("Kestrel 2", "今天，我们正式发布 Kestrel 2。", "", "announcement"),
        ("Why bridges fall", "", "", "essay"),
        ("桥的随想", "我昨天过桥，我想起了往事。", "", "essay"),
        ("How to prune an orchard", "", "", "tutorial"),
        ("手把手教你修剪果树", "", "", "tutorial"),
        ("Tidal loads on bridges", "", "https://doi.org/10.1234/tide.7", "paper"),
        ("Tidal loads on bridges", ABSTRACT.format("2701.00001", "Tide"), "https://bridge.example/1", "paper"),
        ("The bridge is open", "", "https://social.example/@mayor/114000000000000001", "post"),
        ("RT by @mayor: the bridge is open", "", "https://bridge.example/1", "post"),
        ("桥开通了", "", "https://www.v2ex.com/t/100", "thread"),
        ("The bridge is open", "Nice. submitted by /u/someone [link]", "https://bridge.example/1", "thread"),
    ],
)
def test_genre_is_detected_from_the_url_and_text(title, text, url, expected):
    assert detect_genre(title, text, url) == expected


def test_a_bridged_feed_is_recognised_by_its_name_or_its_entries():
    posts = [(f"Thought number {n} about the...", f"Thought number {n} about the new bridge.") for n in range(6)]
    reports = [(f"Council approves bridge {n}", "The vote was held on Monday.") for n in range(6)]
    assert [detect_feed_genre("Outlet", samples) for samples in (posts, reports)] == ["post", None]
    assert [detect_feed_genre(name, []) for name in ("r/bridges", "Mayor / @mayor", "市长的微博")] == [
        *("thread", "post", "post")
    ]


@pytest.mark.parametrize(
    "url",
    [
        "https://arxiv.org/abs/2701.00001v3",
        "http://arxiv.org/pdf/2701.00001",
        "https://huggingface.co/papers/2701.00001",
    ],
)
def test_paper_id_ignores_the_site_and_version(url):
    assert find_paper_id(url, "") == "arxiv:2701.00001"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Introducing Kestrel 2, our fastest model 🚀\nMore",
            "Borealis introduces Kestrel 2, its fastest model",
        ),
        ("We're opening an office in Oslo. https://t.example/x", "Borealis is opening an office in Oslo"),
        ("BREAKING: @Quillon has raised $250M for #robots.", "Quillon has raised $250M for robots"),
        ("今天我们正式开源了编程模型 Kestrel 2。欢迎试用。", "今天Borealis正式开源了编程模型 Kestrel 2"),
        ("@grok is this true about Kestrel 2", None),
        ("Looks like Borealis stays ahead", None),
        ("I think Kestrel 2 is overrated by most people", None),
    ],
)
def test_a_post_gets_a_third_person_headline_or_is_unfit(text, expected):
    headline = write_post_headline(text[:30] + "...", text, get_author_name("Borealis / @borealis"))
    assert (headline if is_fit_post_headline(headline) else None) == expected


@pytest.mark.parametrize(
    ("text", "author", "expected"),
    [
        ("We propose Tide, and we test our idea.", "", "The authors propose Tide, and they test their idea."),
        ("We've trained it, and our tests pass.", "Borealis", "Borealis has trained it, and its tests pass."),
        ("We train and release it.", "Borealis", "The authors train and release it."),
        ("She said “we won”, and the US agreed.", "Borealis", "She said “we won”, and the US agreed."),
        ("我们提出了一种方法。", "", "作者提出了一种方法。"),
    ],
)
def test_first_person_is_rewritten_outside_quotations(text, author, expected):
    assert rewrite_in_third_person(text, author) == expected


@given(st.permutations(range(6)))
def test_attachments_do_not_depend_on_the_order_of_items(order):
    texts = [LAUNCH, "Kestrel 2 from Borealis is out", "Borealis Kestrel 2 coding results", "Wheat harvest falls short"]
    texts += ["Wheat harvest falls short in the north", "Lunch was good"]
    window = [WindowItem(n, extract_item_terms(texts[n], ""), n, 0, is_movable=n > 0) for n in order]
    assert {pk: each.target for pk, each in plan_attachments(window).items()} == {1: 0, 2: 0, 3: 3, 4: 3, 5: 5}


@pytest.mark.django_db
def test_earlier_posts_join_a_later_report_and_are_not_credited():
    by_words = make_post("Borealis has launched Kestrel 2, an open source coding model.")
    by_link = make_post("Worth your time https://press.example/kestrel?utm_source=post", "@other")
    run_pipeline()
    interim = story_of(by_words)
    report = make_item(LAUNCH, LAUNCH_TEXT, url="https://press.example/kestrel")
    run_pipeline()
    story = story_of(report)
    assert partition([by_words, by_link, report]) == [[0, 1, 2]]
    assert (story.lead, story.voices, story.related_count) == (report, 1, 2)
    assert Story.objects.get(pk=interim.pk).merged_into == story
    draft = build_draft()
    assert [link["url"] for link in draft.entries.get().links] == [report.url]
    assert draft.candidates.get().features["similar_posts"] == pytest.approx(1.1)


@pytest.mark.django_db
def test_similar_papers_stay_apart_and_two_listings_of_one_are_one_source():
    titles = ["Fast Inference for Language Models I", "Fast Inference for Language Models II", "Fast Inference (Tide)"]
    numbers = ["2701.00001", "2701.00002", "2701.00001"]
    papers = [make_item(title, ABSTRACT.format(number, "Tide")) for title, number in zip(titles, numbers, strict=True)]
    run_pipeline()
    assert partition(papers) == [[0, 2], [1]]
    assert story_of(papers[0]).voices == 1 and not Doubt.objects.exists()
    assert Assessment.objects.get(item=papers[0]).category.slug == "research"
    assert not build_draft().entries.exists()


@pytest.mark.django_db
def test_a_first_hand_post_is_printed_and_a_reply_is_not():
    text = "We're releasing Kestrel 2, our open-weight AI coding model. Kestrel 2 is available today in the API."
    post = make_item(text[:100] + "...", text, make_source(name="@Borealis", standing="first-hand"))
    for number, title in enumerate(["Borealis Kestrel 2 open-weight coding model?", "Kestrel 2 model, wow"]):
        make_item(title, source=make_source(name=f"r/forum{number}"))
    make_post("@grok did OpenAI release a new AI model today")
    run_pipeline()
    entry = build_draft().entries.get()
    assert (entry.lead, entry.title) == (post, "Borealis is releasing Kestrel 2, its open-weight AI coding model")


@pytest.mark.django_db
def test_a_genre_set_for_an_item_or_a_source_regroups_it_and_can_be_undone(desk):
    report, other = make_item(LAUNCH, LAUNCH_TEXT), make_item("Borealis releases Kestrel 2 open source AI coding model")
    run_pipeline()
    assert story_of(report).voices == 2
    decision = items.set_genre(None, [other.pk], "post")
    run_pipeline()
    assert (story_of(other), story_of(report).voices) == (story_of(report), 1)
    assert 'value="post" selected' in desk.get(reverse("admin:sources_item_change", args=[other.pk])).text
    undo(None, decision)
    run_pipeline()
    assert story_of(report).voices == 2
    sources.set_fields(None, other.source, genre="paper")
    run_pipeline()
    assert partition([report, other]) == [[0], [1]]
