import re
from datetime import timedelta

import numpy as np
import pytest
from django.urls import reverse
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from aggregator.text.messages import render_message
from digest.assess.rule_changes import apply_changed_rules
from digest.calibration.train import train_models
from digest.compose.draft_status import DraftStatus
from digest.editorial import draft_entries
from digest.editorial.packs import import_pack
from digest.models import DraftCandidate, Edition, Example, InstalledPart, Story
from digest.operations.retention import prune
from digest.packs.exporting import export_pack
from digest.packs.files import InvalidPack
from digest.packs.loader import bundled_pack_files, read_pack
from digest.packs.ranking import FEATURES
from digest.ranking.features import Article, ContentReader
from digest.ranking.ranker import LABELS, PART_BY_FEATURE, ArticleScore, rank, to_score
from digest.ranking.weights import (
    POINTS_PER_LOG_ODDS,
    Weights,
    load_field_weights,
    load_general_weights,
    load_learned_weights,
    sum_feature_weights,
)
from digest.stories.clustering.feature_store import load_lexicon
from digest.stories.word_vectors import extract_item_terms
from sources.models import Rule
from tests.support.calibration import make_scored_story
from tests.support.news import drop_pack_weights, make_report
from tests.support.rows import make_source, make_story

pytestmark = pytest.mark.django_db


def build():
    return draft_entries.build(None, Edition.main(), timezone.localdate())


def points(*stories):
    stored = dict(build().candidates.values_list("story", "points"))
    return [stored[story.pk] for story in stories]


def covered(title, sources, score=70, **fields):
    return make_story(*(make_report(title, score, **fields) for _ in range(sources)))


def titles(draft):
    return set(draft.entries.values_list("title", flat=True))


@given(st.floats(-300, 500), st.floats(0, 100))
def test_scores_stay_between_0_and_100_and_keep_the_order_of_points(low, more):
    assert 0 <= to_score(low) <= to_score(low + more) <= 100


def test_every_feature_has_a_label_and_can_be_weighted_by_a_pack():
    names = {re.sub("^(papers|mentions|headlines)_", "", name) for name in FEATURES}
    assert load_general_weights().keys() <= FEATURES.keys()
    assert {PART_BY_FEATURE[name] for name in names} <= LABELS.keys()


def test_the_reasons_add_up_to_the_points():
    weights = {"base": 50, "article_score": 10, "sources": 8, "age": -5, "papers_age": -1}
    ranking = rank([ArticleScore(90, adjustment=5), ArticleScore(50)], {"sources": 2, "age": -1}, weights)
    assert [(render_message(reason), n) for reason, n in ranking.list_reasons({})] == [
        ("Starting points for its genre", 50),
        ("Other sources report it", 16),
        ("Score of its best article", 10),
        ("First reported in the last few hours", 5),
        ("Your rules, ratings and tiers", 5),
    ]
    assert (ranking.points, ranking.score) == (86, 77)
    assert rank([ArticleScore(65)], {"papers": 1, "age": -1}, weights).points == 56


def test_coverage_and_a_first_hand_source_each_raise_a_story():
    first_hand_source = make_source(standing="first-hand")
    stories = [covered("Ferry timetable changes", 1), covered("Orchard harvest begins", 4)]
    plain, widely, first_hand = points(*stories, covered("Library hours extend", 1, source=first_hand_source))
    assert widely > plain + 10 and first_hand > plain + 3


def test_a_rule_a_rating_and_a_tier_each_add_their_documented_points():
    items = [
        make_scored_story("Heron AI model is released"),
        make_scored_story("Crane AI model is released"),
        make_scored_story("Stork AI model is released", source=make_source(rating=5)),
        make_scored_story("Egret AI model is released", source=make_source(tier="core")),
    ]
    drop_pack_weights()
    Rule.objects.create(name="Cranes", action="boost", points=10, keywords="crane")
    plain, *raised = points(*(item.membership.story for item in items))
    assert [each - plain for each in raised] == pytest.approx([10, 8, 7.5], abs=0.6)


def test_the_ai_pack_prefers_a_model_release_and_its_weights_leave_with_it():
    stories = covered("Mistral releases an open-weight reasoning model", 1), covered("Mayor sues a phone shop", 1)
    release, lawsuit = points(*stories)
    assert release > lawsuit + POINTS_PER_LOG_ODDS
    # A pack from an earlier release has no ranking.toml.
    import_pack(None, read_pack({"pack.toml": 'format = 1\nid = "ferries"'}))
    assert load_field_weights() == Weights()


def test_an_edition_about_a_subject_prints_it_although_the_pack_ranks_it_low():
    title = "Judge rules in lawsuit against mayor over data center"
    covered(title, 1, score=55)
    InstalledPart.objects.filter(name="ranking").update(content=[["words", {"lawsuit": -200}]])
    assert titles(build()) == set()
    Edition.objects.update(keywords="lawsuit")
    assert titles(build()) == {title}


def test_a_rule_is_named_when_it_lowered_the_article_that_would_have_been_best():
    note = {"text": "Rule", "with": {"points": "-40"}}
    assert rank([ArticleScore(55), ArticleScore(40, demotions=[note])], {}, {}).demotions == [note]
    assert not rank([ArticleScore(90), ArticleScore(40, demotions=[note])], {}, {}).demotions


def test_an_installation_from_before_the_ranker_gets_the_bundled_weights_of_its_pack():
    installed = load_field_weights()
    InstalledPart.objects.filter(name="ranking").delete()
    assert installed.text and installed.kinds and load_field_weights() == installed
    assert read_pack(export_pack())["ranking"] == read_pack(bundled_pack_files("ai"))["ranking"]


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("[features]\nsorces = 5", "line 2: “sorces” is not known here. Did you mean “sources”"),
        ("[words]\nferry = 5000", "between -200 and 200"),
        ('[kinds.strike]\npoints = "many"', "whole number"),
        ('[meaning]\nweights = "1 nan"', "numbers with spaces"),
        ('[text]\narticles = "ferry 5"', "each term with its points"),
        ("kinds = 3", "should be a table"),
    ],
)
def test_a_fault_in_the_ranking_file_is_named(text, fault):
    with pytest.raises(InvalidPack, match=fault):
        read_pack({"pack.toml": 'format = 1\nid = "ferries"', "ranking.toml": text})


def test_embedding_weights_apply_only_to_the_model_that_they_were_fitted_for(settings):
    files = {
        "pack.toml": 'format = 1\nid = "x"',
        "ranking.toml": '[meaning]\nmodel = "a/b"\noffset = 1\nweights = "10 -5"',
    }
    import_pack(None, read_pack(files))
    article = Article(
        "Ferry", extract_item_terms("Ferry", ""), "en", timezone.now(), vector=np.array([30, 40], np.int8).tobytes()
    )
    for model, expected in (("a/b", pytest.approx(3)), ("a/c", 0)):
        settings.EMBEDDING_MODEL = model
        reader = ContentReader(load_field_weights(), Weights(), load_lexicon())
        assert reader.compute_features([article])["meaning"] == expected


def test_coverage_does_not_lift_a_story_that_is_below_the_minimum_on_its_own():
    story = covered("Mayor sues a phone shop", 8, score=40)
    draft = build()
    assert not titles(draft)
    assert re.match(r"Scores 4\d before its coverage", render_message(DraftStatus(draft, [story]).why_not(story)))


def test_a_saved_rule_applies_to_the_next_draft_and_is_named_as_the_reason(desk):
    item = make_scored_story("Heron AI model is released")
    make_scored_story("Crane AI model is released")
    assert len(titles(build())) == 2
    rule = Rule.objects.create(name="No herons", action="boost", points=-40, keywords="heron")
    assert titles(build()) == {"Crane AI model is released"}
    page = desk.get(reverse("admin:why_not"), {"q": item.url}).text
    assert "Rule “No herons”: -40 points." in page and "Your rules, ratings and tiers" in page
    Rule.objects.filter(pk=rule.pk).update(action="block", keywords="crane")
    assert titles(build()) == {item.title}
    rule.delete()
    assert len(titles(build())) == 2


def test_unchanged_rules_are_not_applied_again(django_assert_num_queries):
    apply_changed_rules()
    with django_assert_num_queries(2):
        apply_changed_rules()


def test_stored_features_are_pruned_and_do_not_keep_their_story():
    covered("Ferry timetable changes", 2, score=10)
    assert build().candidates.get().features["sources"] == 1
    prune(timezone.now() + timedelta(days=14))
    assert DraftCandidate.objects.exists()
    prune(timezone.now() + timedelta(days=16))
    assert not DraftCandidate.objects.exists()


def test_decisions_change_the_weights_of_the_features_that_the_draft_saw():
    """These editors never want a first-hand story. No word and no source occurs twice."""
    for number in range(60):
        source = make_source(standing="first-hand" if number % 2 else "press")
        covered(f"Ferry {'x' * number}", 1, score=60 + number // 2, source=source)
    build()
    for story in Story.objects.select_related("lead__source"):
        label = "reject" if story.lead.source.standing == "first-hand" else "select"
        # The length stands in for everything else that varies between articles.
        facts = {"story": story.pk, "length": 40 * (story.pk // 2 % 30), "hours": story.pk // 2 % 24}
        Example.objects.create(skill="selection", key=story.pk, item=story.lead, title="AI", label=label, facts=facts)
    (lesson,) = train_models(["selection"])
    assert lesson.state == "in use" and (learned := load_learned_weights().features["first_hand"]) < -10
    assert all("features" in example.facts for example in Example.objects.all())
    press, first_hand = points(*Story.objects.order_by("pk")[:2])
    assert first_hand - press == pytest.approx(sum_feature_weights(load_field_weights())["first_hand"] + learned, abs=4)
