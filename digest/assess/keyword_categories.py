"""Scores each category for an article by the category's keywords."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import urlsplit

from aggregator.text.keywords import KeywordMatcher, stems
from aggregator.text.language import length_in_words
from digest.models import Category, lines_of

OPENING_CHARS = 900
QUESTION, STRONG_MARK = "?", ("!", "！")
# A single word at the start of the headline scores 1.
TEXT_WEIGHT, PHRASE_WEIGHT, STRONG_WEIGHT, QUESTION_WEIGHT = 0.2, 1.3, 2.5, 1.3
# A headline gives the event first and its background later, so a keyword this many words in counts half.
HALF_WEIGHT_AT = 25


def open_categories() -> list[Category]:
    """The categories that articles are put in automatically. One with subcategories needs keywords of its own."""
    categories = list(Category.objects.filter(retired=False).exclude(parent__retired=True))
    parents = {row.parent_id for row in categories}
    return [row for row in categories if row.pk not in parents or row.keywords.strip()]


def _keywords(category: Category) -> list[str]:
    return lines_of(category.keywords) or lines_of(f"{category.name}\n{category.name_zh}")


def _keyword_weight(keyword: str) -> float:
    if keyword.endswith(STRONG_MARK):
        return STRONG_WEIGHT
    return PHRASE_WEIGHT if length_in_words(keyword) >= 2 else 1


class CategoryKeywords:
    def __init__(self, categories: Iterable[Category]) -> None:
        listed = [(keyword, category.pk) for category in categories for keyword in _keywords(category)]
        self._matcher = KeywordMatcher((keyword, (keyword, pk)) for keyword, pk in listed)
        self._for_questions = [pk for keyword, pk in listed if keyword == QUESTION]

    def scores(self, headline: str, text: str, url: str, genre: str = "") -> dict[str, float]:
        """The categories that have a keyword in the article, by id. `genre` counts as part of the headline."""
        folders = urlsplit(url).path.rstrip("/").rpartition("/")[0]
        scores: dict[int, float] = defaultdict(float)
        for pk in self._for_questions if headline.rstrip().endswith(("?", "？")) else ():
            scores[pk] += QUESTION_WEIGHT
        for part in (headline, folders, genre):
            for start, keyword, pk in self._longest_matches(part[:OPENING_CHARS]):
                scores[pk] += _keyword_weight(keyword) * HALF_WEIGHT_AT / (HALF_WEIGHT_AT + start)
        for _, keyword, pk in self._longest_matches(text[:OPENING_CHARS]):
            scores[pk] += _keyword_weight(keyword) * TEXT_WEIGHT
        return {str(pk): round(score, 2) for pk, score in scores.items()}

    def _longest_matches(self, text: str) -> Iterator[tuple[float, str, int]]:
        """Each keyword's first occurrence, unless it is inside a longer keyword, as "source" is in "open source"."""
        words = stems(text)
        found = list(self._matcher.occurrences(words, text))
        seen = set()
        for start, end, label in found:
            inside = any(a <= start < end <= b and b - a > end - start for a, b, _ in found)
            if not inside and label not in seen:
                seen.add(label)
                yield length_in_words(" ".join(words[:start])), *label
