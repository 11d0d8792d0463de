import random
from datetime import timedelta

import numpy as np
import pytest
from django.urls import reverse
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from aggregator.jobs.models import Alert
from aggregator.text.messages import render_message
from digest.calibration import pending, runs
from digest.calibration.baseline import BaselineCase
from digest.calibration.cross_validation import CrossValidation
from digest.calibration.drift import drift_report
from digest.calibration.learners import CategoryLearner, SelectionLearner
from digest.calibration.linear import FeatureSpace, LinearModel
from digest.calibration.predict import apply_trained_models
from digest.calibration.train import train_models
from digest.editorial import calibration, items
from digest.editorial.draft_entries import build
from digest.models import Assessment, Category, Decision, Edition, Example, Learning, Lesson, Run, Tag
from tests.support.calibration import headline, make_labelled_examples, make_scored_story, run_calibration_sweeps
from tests.support.news import drop_pack_weights
from tests.support.rows import make_issue

pytestmark = pytest.mark.django_db
TASTE = {"garden": "select", "sport": "reject"}


def assessed(item):
    return Assessment.objects.get(pk=item.pk)


def tags(item):
    return set(item.taggings.filter(removed=False).values_list("tag__slug", flat=True))


def rank_items(*items):
    stored = dict(build(None, Edition.main(), timezone.localdate()).candidates.values_list("story__lead", "points"))
    return [stored[item.pk] for item in items]


def test_a_taste_retrains_the_ranker_is_shown_as_a_reason_and_is_rolled_back(desk):
    liked, disliked = make_scored_story(headline("garden")), make_scored_story(headline("sport"))
    before, score = rank_items(liked, disliked), assessed(liked).score
    make_labelled_examples("selection", TASTE)
    run_calibration_sweeps()
    after = rank_items(liked, disliked)
    assert after[0] > before[0] + 10 and after[1] < before[1] - 10 and assessed(liked).score == score
    page = desk.get(reverse("admin:sources_item_change", args=[disliked.pk])).text
    assert "Similar to stories that you took out" in page
    assert "Roll back" in desk.get(reverse("admin:learning")).text

    desk.post(reverse("admin:learning"), {"lesson": Lesson.objects.in_use().get().pk})
    assert rank_items(liked, disliked) == pytest.approx(before, abs=0.3)
    assert not Lesson.objects.in_use().exists()


def test_items_that_come_later_are_judged_too():
    make_labelled_examples("categories", {"garden": "apps", "sport": "funding"})
    run_calibration_sweeps()
    item = make_scored_story(headline("sport"))
    run_calibration_sweeps()
    assert assessed(item).category.slug == "funding"


def test_a_clock_that_was_set_back_leaves_no_item_due_for_ever():
    make_labelled_examples("categories", {"garden": "apps", "sport": "funding"})
    train_models(["categories"])
    make_scored_story(headline("sport"))
    Lesson.objects.update(made_at=timezone.now() + timedelta(hours=1))
    Assessment.objects.update(changed_at=timezone.now() + timedelta(hours=2), editor_rejected=False)
    assert (apply_trained_models(), apply_trained_models()) == (1, 0)


def test_noise_is_not_adopted():
    chance = random.Random(1)
    for example in make_labelled_examples("selection", TASTE, each=60):
        Example.objects.filter(pk=example.pk).update(label=chance.choice(["select", "reject"]))
    (lesson,) = train_models(["selection"])
    assert (lesson.state, lesson.weights) == ("refused", b"")
    assert abs(lesson.measured - 0.5) < 0.1


def test_a_models_labels_alone_cannot_get_a_lesson_adopted():
    make_labelled_examples("selection", TASTE, by="model")
    assert render_message(train_models(["selection"])[0].why) == "Too few examples labelled by people: 0 of 30."


def test_a_new_lesson_must_beat_the_one_in_use_and_a_rollback_brings_that_back(editor):
    make_labelled_examples("selection", TASTE)
    (first,) = train_models(["selection"])
    make_labelled_examples("selection", TASTE)
    assert "no better than the one in use" in render_message(train_models(["selection"])[0].why)
    make_labelled_examples("selection", {"garden": "reject", "sport": "select"}, each=120)
    (second,) = train_models(["selection"])
    assert Lesson.objects.in_use().get() == second
    calibration.roll_back(editor, second)
    assert bytes(Lesson.objects.in_use().get().weights) == first.weights
    assert Lesson.objects.in_use(second.made_at).get() == second


def test_categories_are_learned_and_an_editor_still_wins(editor):
    garden, sport, corrected = (make_scored_story(headline(kind)) for kind in ("garden", "sport", "sport"))
    items.recategorise(editor, [corrected.pk], Category.objects.get(slug="funding"))
    make_labelled_examples("categories", {"garden": "guides", "sport": "apps"})
    run_calibration_sweeps()
    assert [assessed(item).category.slug for item in (garden, sport, corrected)] == ["guides", "apps", "funding"]


def test_tags_are_added_and_taken_off_but_never_against_an_editor(editor):
    Tag.objects.all().delete()
    plants = Tag.objects.create(slug="plants", name="Plants")
    Tag.objects.create(slug="noise", name="Noise", aliases="AI")
    garden, sport, refused = (make_scored_story(headline(kind)) for kind in ("garden", "sport", "garden"))
    items.retag(editor, [refused.pk], remove=[plants])
    make_labelled_examples("tags", {"garden": ["plants"], "sport": ["noise"]})
    run_calibration_sweeps()
    assert [tags(item) for item in (garden, sport, refused)] == [{"plants"}, {"noise"}, set()]
    calibration.roll_back(editor, Lesson.objects.in_use().get())
    run_calibration_sweeps()
    assert [tags(item) for item in (garden, sport, refused)] == [{"noise"}] * 3


def test_learning_is_due_daily_with_new_examples_unless_paused(editor):
    make_labelled_examples("selection", TASTE)
    run_calibration_sweeps()
    tomorrow = timezone.now() + timedelta(days=1)
    assert pending.skills_to_train(tomorrow) == []
    make_labelled_examples("selection", TASTE)
    assert (pending.skills_to_train(timezone.now()), pending.skills_to_train(tomorrow)) == ([], ["selection"])
    Learning.objects.update(automatic=False)
    assert pending.skills_to_train(tomorrow) == []
    calibration.learn_now(editor)
    assert pending.skills_to_train(tomorrow) == ["selection", "categories", "tags"]


def test_no_example_is_tested_beside_another_report_of_its_story():
    cases = [
        BaselineCase(Example(title=f"word{'x' * story} only", label=label, facts={"story": story}, key=f"{story} {n}"))
        for story, label in enumerate(["select", "reject"] * 6)
        for n in range(4)
    ]
    learner = SelectionLearner()
    assert learner.example_scores(cases, CrossValidation(learner, cases, []).held_out_predictions()).mean() <= 0.5


def test_meaning_carries_where_no_word_is_shared_and_survives_storage():
    def case(title, side, label=None):
        vector = np.array([100 * side, 20, 5], np.int8).tobytes()
        return BaselineCase(Example(title=title, label=label, vector=vector, embedded_by="model"))

    known, learner = [case("tulip", 1, "a"), case("goal", -1, "b")], CategoryLearner({"a": "a", "b": "b"})
    space, lesson = FeatureSpace.of(known, "model"), Lesson()
    LinearModel(space, ["a", "b"], learner.fit(known, space.rows(known), ["a", "b"])).store(lesson)
    linear, new = LinearModel.of(lesson), [case("球门", -1), case("郁金香", 1)]
    assert learner.answers(new, linear.space.rows(new) @ linear.weights, linear.outputs) == ["b", "a"]


@given(st.lists(st.integers(0, 9), min_size=1, max_size=9), st.lists(st.integers(0, 9), min_size=1, max_size=9))
def test_selections_mean_mark_is_the_share_of_pairs_in_the_right_order(wanted, unwanted):
    cases = [BaselineCase(Example(label="select"), s) for s in wanted] + [
        BaselineCase(Example(label="reject"), s) for s in unwanted
    ]
    pairs = [(one > other) + (one == other) / 2 for one in wanted for other in unwanted]
    marks = SelectionLearner().example_scores(cases, [0] * len(cases))
    assert np.average(marks, weights=SelectionLearner().metric_weights(cases)) == pytest.approx(np.mean(pairs))


@pytest.mark.parametrize(("this_week", "state"), [(TASTE, "drifted"), ({"garden": "select"}, "steady")])
def test_a_weekly_run_reports_when_editors_take_out_more(desk, this_week, state):
    decision, earlier = Decision.objects.create(target_type="digest.digest"), timezone.now() - timedelta(days=10)
    Learning.objects.create(pk=1, automatic=False)
    make_labelled_examples("selection", {"garden": "select"}, each=40, decision=decision, made_at=earlier)
    make_labelled_examples("selection", this_week, each=40, decision=decision)
    make_issue([], published_at=earlier)
    run_calibration_sweeps()
    run_calibration_sweeps()
    assert Run.objects.get().result["lines"][0]["state"] == state
    assert Alert.objects.filter(cause=runs.DRIFT_ALERT).exists() == (state == "drifted")
    assert ("Has changed" in desk.get(reverse("admin:learning")).text) == (state == "drifted")


def test_drift_notices_a_lesson_that_has_gone_bad():
    drop_pack_weights()
    make_labelled_examples("selection", TASTE)
    train_models(["selection"])
    make_labelled_examples("selection", {"garden": "reject", "sport": "select"})
    line = drift_report(timezone.now())["lines"][-1]
    assert (line["before"], line["now"], line["state"]) == (pytest.approx(0.5), 0, "drifted")
