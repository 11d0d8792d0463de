"""Decides a story's category from all its articles."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from digest.models import Assessment

# An article that is not credited may be about another event.
RELATED_WEIGHT = 0.3


def story_category(assessments: Sequence[Assessment], credited: Collection[int]) -> int | None:
    """`assessments` has the main article's first, which wins a tie. `credited` are item ids.

    An editor's choice wins. Once a language model or a trained model has chosen for any article, the articles vote.
    Otherwise their scores are added up, so that an article which gave no clue does not outvote one that did.
    """
    corrected = [row for row in assessments if row.editor_category_id]
    votes = Counter(row.category_id for row in corrected or assessments if row.category_id)
    if corrected or any(row.learned_category_id or row.model_category_id for row in assessments):
        return max(votes, key=votes.__getitem__, default=None)
    totals: dict[int, float] = defaultdict(float)
    for row in assessments:
        for category, score in row.category_scores.items():
            totals[category] += score * (1 if row.pk in credited else RELATED_WEIGHT)
    return max(votes, key=lambda category: (totals[category], votes[category]), default=None)
