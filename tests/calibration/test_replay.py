from datetime import timedelta

import pytest
from django.forms import model_to_dict
from django.urls import reverse
from django.utils import timezone

from aggregator.text.messages import render_message
from digest.calibration import runs
from digest.calibration.proposal import column_values
from digest.calibration.replay.drafts import replay
from digest.calibration.train import train_models
from digest.editorial import draft_entries
from digest.models import Assessment, Category, Edition, Lesson, Run, Standard
from sources.models import Rule
from tests.support.calibration import headline, join, make_labelled_examples, make_scored_story, run_calibration_sweeps
from tests.support.news import drop_pack_weights
from tests.support.rows import make_assessed, make_issue, make_source

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def simple_weights(db):
    drop_pack_weights()


def issue(days_ago, stories=()):
    then = timezone.now() - timedelta(days=days_ago)
    return make_issue(list(stories), date=then.date(), built_at=then, cutoff=then)


def titles(day, way):
    return [line["title"] for line in day[way]]


def limits(**values):
    return {"edition": {"id": Edition.main().pk, "name": "Daily", **values}}


def rule(**fields):
    return {"rule": column_values(Rule(name="Trial", **fields))}


def everything_drafted():
    """With a floor that nothing reaches, every story of the unchanged draft is listed as leaving."""
    return [titles(day, "left") for day in replay(limits(floor=101), {})["days"]]


def test_with_no_change_it_drafts_what_the_composer_drafted():
    for kind in ("garden", "sport") * 6:
        make_scored_story(*[headline(kind) for _ in range(1 + (kind == "sport"))])
    drafted = draft_entries.build(None, Edition.main(), timezone.localdate())
    assert sorted(everything_drafted()[0]) == sorted(drafted.entries.values_list("title", flat=True)) != []
    (day,) = replay({}, {})["days"]
    assert day["joined"] == day["left"] == day["raised"] == []


def test_each_day_knows_only_what_had_come_in_and_been_printed_by_then():
    early, late = make_scored_story(headline("garden"), days_ago=3), make_scored_story(headline("sport"), days_ago=1)
    issue(3), issue(2, [early.membership.story]), issue(1)
    assert everything_drafted() == [[late.title], [early.title], [early.title]]


def test_later_coverage_does_not_lift_a_story_in_an_earlier_issue():
    weak = make_scored_story("Rain again in the hills", days_ago=2)
    join(weak.membership.story, make_assessed(headline("garden"), score=99))
    issue(2)
    ((line,),) = (day["joined"] for day in replay(limits(floor=0), {})["days"])
    assert line["title"] == weak.title and line["scores"][0] == line["scores"][1] < 60


def test_a_lesson_counts_only_from_the_day_it_was_adopted():
    Edition.objects.update(floor=60)
    first, second = make_scored_story(headline("sport"), days_ago=3), make_scored_story(headline("sport"), days_ago=1)
    issue(3), issue(1)
    assert second.title in everything_drafted()[0]
    make_labelled_examples("selection", {"garden": "select", "sport": "reject"})
    train_models(["selection"])
    Lesson.objects.update(made_at=timezone.now() - timedelta(days=2))
    run_calibration_sweeps()
    assert everything_drafted() == [[], [first.title]]


def test_a_rule_can_block_and_an_edited_one_can_let_through():
    old = Rule.objects.create(name="No tulips", keywords="tulip")
    tulip, goal = (
        make_scored_story("AI tulip launch", days_ago=1, verdict="blocked"),
        make_scored_story("AI goal launch", days_ago=1),
    )
    issue(1)
    (day,) = replay(rule(id=old.pk, keywords="goal"), {})["days"]
    assert (titles(day, "joined"), titles(day, "left")) == ([tulip.title], [goal.title])
    assert render_message(day["left"][0]["why"]) == "Blocked by a rule"


def test_the_standards_form_replays_words_weights_and_thresholds_and_saves_nothing(desk):
    item = make_scored_story("Tulips bloom early", days_ago=1, source=make_source(tier="extra"))
    issue(1)
    standard, stored = model_to_dict(Standard.current()), list(Assessment.objects.values())
    url = reverse("admin:digest_standard_change", args=[1])
    assert 'name="_replay"' in desk.get(url).text
    typed = standard | {"keywords": "tulip", "freshness_weight": 60, "extra_threshold": 50, "_replay": ""}
    page = desk.post(url, typed).url
    run_calibration_sweeps()
    (day,) = Run.objects.get().result["days"]
    assert (titles(day, "joined"), day["selected"]) == ([item.title], [0, 1])
    assert item.title in desk.get(page).text
    assert (model_to_dict(Standard.current()), list(Assessment.objects.values())) == (standard, stored)
    assert "less than or equal to 100" in desk.post(url, typed | {"tier_weight": 500}).text


def test_an_editions_form_replays_its_category_limits(desk):
    item = make_scored_story(headline("garden"), days_ago=1)
    issue(1)
    edition, top = Edition.main(), Category.objects.get(pk=item.assessment.category_id).top
    quotas = {"TOTAL_FORMS": 1, "INITIAL_FORMS": 0, "0-category": top.pk, "0-minimum": 0, "0-maximum": 0}
    typed = {name: value for name, value in model_to_dict(edition).items() if value not in (None, "")}
    typed |= {f"quotas-{name}": value for name, value in quotas.items()} | {"_replay": ""}
    url = reverse("admin:digest_edition_change", args=[edition.pk])
    desk.post(url, typed)
    run_calibration_sweeps()
    assert titles(Run.objects.get().result["days"][0], "left") == [item.title]
    assert not edition.quotas.exists()
    assert "aims for more entries" in desk.post(url, typed | {"max_size": 5}).text


def replay_prompt(desk, purpose):
    page = desk.post(reverse("admin:replay_prompt", args=[purpose]), {"text": "Be strict.", "version": 1}).url
    run_calibration_sweeps()
    return page


def test_a_scoring_prompt_is_priced_and_then_replayed(desk, chat):
    item = make_scored_story(headline("garden"), days_ago=1)
    issue(1)
    chat.on["screen"] = lambda part: {"score": 15}
    page = replay_prompt(desk, "screen")
    assert chat.calls == [] and "Calls to pay for: 1" in desk.get(page).text
    desk.post(page)
    run_calibration_sweeps()
    assert chat.calls[0].system.startswith("Be strict.")
    assert titles(Run.objects.get().result["days"][0], "left") == [item.title]
    assert Assessment.objects.get().model_score is None


def test_a_writing_prompt_is_shown_beside_what_was_printed(desk, chat):
    item = make_scored_story(
        "Norvale opens an AI plant", text="Norvale opened a plant in Oslo on Monday. It is big.", days_ago=1
    )
    issue(1, [item.membership.story])
    page = replay_prompt(desk, "write")
    runs.accept_cost(Run.objects.get())
    run_calibration_sweeps()
    assert Run.objects.get().result["texts"][0]["new"][1] == "Norvale opened a plant in Oslo on Monday."
    assert "With this prompt" in desk.get(page).text
