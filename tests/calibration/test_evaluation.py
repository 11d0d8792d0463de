import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from aggregator.spending.models import Price
from aggregator.text.messages import render_message
from digest.calibration import runs
from digest.calibration.evaluation import selection
from digest.calibration.examples import example_key
from digest.models import Example, Learning, Run, Standard
from tests.support.calibration import headline, make_labelled_examples, run_calibration_sweeps
from tests.support.chat import error

pytestmark = pytest.mark.django_db


def scored(*groups, tier="regular"):
    """Each group is how many, their score and their label."""
    rows = [(headline("garden"), score, label) for count, score, label in groups for _ in range(count)]
    return Example.objects.bulk_create(
        Example(
            skill="selection", title=title, key=example_key(title), label=label, tier=tier, facts={"model_score": score}
        )
        for title, score, label in rows
    )


def run(desk, kind, **fields):
    Learning.objects.update_or_create(pk=1, defaults={"automatic": False})
    url = desk.post(reverse("admin:bench"), {"kind": kind, **fields}).url
    run_calibration_sweeps()
    return Run.objects.first(), desk.get(url)


def evaluate(tmp_path, kind, rows, *flags):
    (path := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    call_command("evaluate", kind, path, *flags, stdout=(out := io.StringIO()), stderr=io.StringIO())
    return json.loads(out.getvalue()) if "--json" in flags else out.getvalue()


def test_errors_near_the_threshold_call_for_another_number():
    examples = scored((15, 80, "select"), (10, 60, "select"), (13, 40, "reject"), (2, 90, "reject"), (3, 9, "either"))
    result = selection.measure(examples)
    assert [result[name] for name in ("accuracy", "precision", "recall", "either")] == [28 / 40, 15 / 17, 15 / 25, 3]
    assert result["confusion"]["rows"] == [[15, 10], [2, 13]]
    assert list(map(render_message, result["tiers"]["regular"]["advice"])) == [
        "10 of 12 errors are within 10 points of the threshold: change the threshold.",
        "A threshold of 60 would get 10 more right.",
    ]
    assert render_message(result["wrong"][0]["detail"]) == "Scores 90 against a threshold of 65"


def test_errors_far_from_it_call_for_another_standard_and_a_thin_tier_for_nothing():
    examples = scored((15, 80, "select"), (10, 95, "reject"), (15, 40, "reject"))
    result = selection.measure(examples + scored((3, 50, "select"), tier="core"))
    assert "change the keywords, points, rules or prompt" in render_message(result["advice"][0])
    assert "Too few examples" in render_message(result["tiers"]["core"]["advice"][0])
    assert result["tiers"]["core"]["best"] is None


def test_near_errors_on_both_sides_are_not_blamed_on_the_number():
    examples = scored((12, 80, "select"), (6, 60, "select"), (6, 70, "reject"), (12, 40, "reject"), (6, 70, "select"))
    examples += scored((6, 60, "reject"))
    assert "on both sides of it" in render_message(selection.measure(examples)["advice"][0])


def test_two_runs_side_by_side_show_what_a_change_mended(desk):
    scored((15, 80, "select"), (10, 60, "select"), (15, 40, "reject"))
    first, page = run(desk, "selection")
    assert page.text.count("<polyline") == 3 and "Wrong cases: 10 of 10" in page.text
    Standard.objects.update(regular_threshold=55)
    second, _ = run(desk, "selection")
    text = desk.get(reverse("admin:runs_compare"), {"run": [second.pk, first.pk]}).text
    assert (
        "The later test did better." in text
        and "fixes 10 and gets 0 newly wrong" in text
        and "<td>65</td><td>55</td>" in text
    )


def test_a_lesson_is_not_credited_with_examples_that_it_has_seen():
    make_labelled_examples("selection", {"sport": "select", "garden": "reject"})
    (odd,) = make_labelled_examples("selection", {"garden": "select"}, each=1)
    run_calibration_sweeps()
    result = selection.measure(list(Example.objects.all()))
    assert result["learned"] and [case["title"] for case in result["wrong"]] == [odd.title]


def test_categories_grouping_and_summaries_run_on_the_desks_examples(desk):
    for title, label in (("New language model tops a benchmark", "models"), ("A new reasoning model", "funding")):
        Example.objects.create(skill="categories", title=title, key=example_key(title), label=label)
    made, page = run(desk, "categories")
    assert (made.result["accuracy"], made.result["wrong"][0]["got"]) == (0.5, "models")
    assert "Too few examples to tell" in page.text

    for n, title in enumerate(["Norvale opens a chip plant in Oslo"] * 2 + ["Tulips bloom early this spring"]):
        Example.objects.create(skill="grouping", title=title, key=str(n), label="one")
    made, page = run(desk, "grouping")
    assert (made.result["precision"], made.result["recall"]) == (1, pytest.approx(5 / 9))
    assert "Not grouped with" in page.text

    for n, (summary, label) in enumerate([("It hired 30 people.", False), ("It fired 3 people.", False)]):
        own = {"text": "It hired 3 people.", "facts": {"summary": summary}}
        Example.objects.create(skill="summaries", title="Norvale", key=str(n), label=label, **own)
    made, page = run(desk, "summaries")
    assert made.result["recall"] == 0.5 and "It fired 3 people." in page.text


def test_a_model_run_shows_its_cost_first_and_pays_once(desk, chat):
    Price.objects.create(model="cheap", input=1000, output=1000)
    make_labelled_examples("selection", {"garden": "select", "sport": "reject"}, each=8)
    chat.on["screen"] = lambda part: {"score": 20}
    made, page = run(desk, "selection", model="")
    assert (chat.calls, made.quote["calls"], made.quote["reused"]) == ([], 2, 0) and "Cost: up to about" in page.text
    desk.post(reverse("admin:run", args=[made.pk]))
    run_calibration_sweeps()
    assert (Run.objects.first().result["confusion"]["rows"], len(chat.calls)) == ([[0, 8], [0, 8]], 2)
    make_labelled_examples("selection", {"garden": "select"}, each=1)
    again, _ = run(desk, "selection", model="")
    runs.accept_cost(again)
    run_calibration_sweeps()
    assert (again.quote["calls"], again.quote["reused"], len(chat.calls)) == (1, 2, 3)


def test_a_model_that_refuses_fails_the_run_instead_of_scoring_the_rules(desk, chat):
    make_labelled_examples("selection", {"garden": "select"}, each=2)
    chat.whole = lambda call, answers: error(400)
    runs.accept_cost(run(desk, "selection", model="")[0])
    run_calibration_sweeps()
    assert (Run.objects.get().state, render_message(Run.objects.get().fault)) == (
        "failed",
        "The language model gave no usable answer.",
    )


def test_evaluate_selection_asks_the_model_only_after_yes(tmp_path, chat):
    rows = [{"title": "OpenAI launches an AI model", "label": "select"}, {"title": "Rain again", "selected": True}]
    assert evaluate(tmp_path, "selection", rows, "--json")["recall"] == 0.5
    with pytest.raises(CommandError, match="--yes"):
        evaluate(tmp_path, "selection", rows, "--model")
    assert chat.calls == []
    assert "accuracy 1.000" in evaluate(tmp_path, "selection", rows, "--model", "--yes")


def test_evaluate_categories_learns_the_files_classes_and_tests_on_the_rest(tmp_path):
    rows = [{"title": headline(kind), "category": name} for kind, name in (("garden", "A"), ("sport", "B")) * 15]
    result = evaluate(tmp_path, "categories", rows, "--learn", "5", "--json")
    assert (result["accuracy"], result["examples"], result["learned_from"]) == (1, 20, 10)
    with pytest.raises(CommandError, match="from 0 to 14"):
        evaluate(tmp_path, "categories", rows, "--learn", "15")


def test_the_labels_of_the_rest_do_not_reach_the_learner(tmp_path):
    rows = [{"title": headline("garden"), "category": name} for name in "AB" * 60]
    assert evaluate(tmp_path, "categories", rows, "--learn", "5", "--json")["accuracy"] < 0.65
