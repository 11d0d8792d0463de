"""Evaluates whether automatic grouping would have made the stories that editors made."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from datetime import datetime
from zlib import crc32

from aggregator.text.language import language_of
from aggregator.text.messages import stored_message
from digest.calibration.evaluation import results
from digest.calibration.evaluation.results import Result
from digest.models import Example
from digest.stories import grouping
from digest.stories.clustering.documents import ArticleInput
from digest.stories.training import dataset, metrics

MAX_EXAMPLES = 3000


def measure(examples: Sequence[Example]) -> Result:
    by_id = dict(enumerate(examples[-MAX_EXAMPLES:], 1))
    day = dataset.build_day(
        [dataset.LabelledArticle(_article(n, example), example.label) for n, example in by_id.items()]
    )
    placed = metrics.group_labelled_day(day, grouping.current_weights())
    theirs: dict[str, set[int]] = defaultdict(set)
    ours: dict[Hashable, set[int]] = defaultdict(set)
    for row in placed:
        theirs[row.story].add(row.id)
        ours[row.found].add(row.id)
    wrong = []
    for row in placed:
        if strangers := ours[row.found] - theirs[row.story]:
            detail = stored_message("Grouped with “%(title)s”", title=by_id[min(strangers)].title)
            wrong.append(results.describe_mistake(by_id[row.id], "apart", "together", detail))
        elif missed := theirs[row.story] - ours[row.found]:
            detail = stored_message("Not grouped with “%(title)s”", title=by_id[min(missed)].title)
            wrong.append(results.describe_mistake(by_id[row.id], "together", "apart", detail))
    right = [ours[row.found] == theirs[row.story] for row in placed]
    advice = [stored_message("These are the stories that editors had to rearrange, so they are harder than most.")]
    return results.build_result([by_id[row.id] for row in placed], right, wrong, advice) | metrics.b_cubed(placed)


def _article(number: int, example: Example) -> ArticleInput:
    published = example.facts.get("published")
    return ArticleInput(
        id=number,
        title=example.title,
        text=example.text,
        source=crc32(example.outlet.encode()) if example.outlet else -number,
        outlet=example.outlet,
        language=language_of(example.title),
        hour=datetime.fromisoformat(published).timestamp() / 3600 if published else 0,
        url=example.url,
    )
