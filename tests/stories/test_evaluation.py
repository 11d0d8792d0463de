"""Scoring and fitting on labelled files."""

import json
import random
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from digest.models import Story
from digest.stories.clustering.weights import read_weights
from digest.stories.training import dataset, train
from digest.stories.training.metrics import GroupedItem, b_cubed, group_labelled_day
from tests.support.stories import FUNDING, LAUNCH, OTHERS, grouped, partition

pytestmark = pytest.mark.django_db


def written(path, rows, **how):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), **{"encoding": "utf-8"} | how)
    return path


def evaluate(path, *flags):
    call_command("evaluate", "grouping", str(path), *flags, stdout=(out := StringIO()))
    return out.getvalue()


def test_b_cubed_by_hand():
    rows = [GroupedItem("a", 1, "en"), GroupedItem("a", 1, "zh"), GroupedItem("a", 2, "zh"), GroupedItem("b", 2, "en")]
    assert b_cubed(rows) == pytest.approx({"precision": 3 / 4, "recall": 2 / 3, "f1": 12 / 17, "cross_language": 1 / 2})


@pytest.mark.parametrize("how", [{}, {"encoding": "utf-8-sig", "newline": "\r\n"}, {"encoding": "utf-16"}])
def test_evaluate_scores_lists_errors_and_stores_nothing(tmp_path, how):
    labels = zip([*LAUNCH, *FUNDING, *OTHERS], [*"aaabc", "d", "d", None], strict=True)
    path = written(tmp_path / "news.jsonl", [{"title": title, "story": story} for title, story in labels], **how)
    result = json.loads(evaluate(path, "--json"))
    assert (result["items"], result["precision"], result["recall"]) == (7, pytest.approx(6 / 7), pytest.approx(6 / 7))
    assert (result["cross_language"], result["embedded"]) == (1, False)
    assert [[part["title"] for part in parts] for parts in result["wrong_merges"]] == [FUNDING]
    assert [[part["line"] for part in parts] for parts in result["misses"]] == [[6, 7]]
    assert "precision 0.857, recall 0.857, F1 0.857" in evaluate(path)
    assert not Story.objects.exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"title": "A", "story": 1}\n\n[1]', "line 3 is not a JSON object"),
        ('{"story": 1}', 'line 1 has no "title"'),
        ('{"title": "A", "story": 1, "published": "01/02/2026"}', "line 1 has '01/02/2026'"),
        ('{"title": "A"}', 'no line with a "story"'),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, content, message):
    (path := tmp_path / "news.jsonl").write_text(content)
    with pytest.raises(CommandError, match=message):
        evaluate(path)


def invented(seed):
    chance = random.Random(seed)
    words = ["".join(chance.choices("bdklmnprst", k=6)) for _ in range(150)]
    for story in range(70):
        core = chance.sample(words, 6)
        for _ in range(chance.choice([1, 2, 3])):
            title = " ".join(["The AI", *chance.sample(core, 5), *chance.sample(words, 2)])
            text = " ".join([*chance.sample(core, 3), *chance.sample(words, 4)])
            published = f"2026-05-06T{chance.randrange(24):02}"
            yield {"title": title, "text": text, "story": f"{seed}-{story}", "published": published}


@pytest.mark.slow
def test_fitted_weights_group_other_news_and_replace_the_shipped_ones(tmp_path, tiny_model, settings):
    settings.DATA_DIR = tmp_path
    train, test = (written(tmp_path / f"{seed}.jsonl", invented(seed)) for seed in (1, 2))
    call_command("fit_grouping", str(train), stdout=StringIO())
    own = tmp_path / "grouping-weights.json"
    assert b_cubed(group_labelled_day(dataset.build_day(dataset.read_labelled(test)), read_weights(own)))["f1"] > 0.8

    never = json.loads(own.read_text())
    never["stories"]["output"][-1] = -1000
    own.write_text(json.dumps(never))
    read_weights.cache_clear()
    assert partition(grouped(*FUNDING)) == [[0], [1]]


def test_a_test_files_stories_are_left_out_of_fitting_whole(tmp_path):
    rows = dataset.read_labelled(written(tmp_path / "news.jsonl", invented(1)))
    tested = next(row for row in rows if sum(other.story == row.story for other in rows) == 3)
    (day,) = train.training_days(rows, [tested])
    assert len(day.reports) == len(rows) - 3


@pytest.mark.slow
def test_the_shipped_weights_hold_on_real_news_that_they_never_saw(shared):
    assert json.loads(evaluate(shared / "stories/allsides-dev.jsonl", "--json"))["f1"] >= 0.88
