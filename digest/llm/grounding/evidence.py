"""Splits sources into passages, and finds the passages that a quotation comes from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, groupby
from operator import attrgetter

import snowballstemmer

from aggregator.text.language import language_of, length_in_words
from aggregator.text.normalize import HAN, fold
from aggregator.text.sentences import sentences
from digest.llm.grounding.numbers import ParsedDate, ParsedNumber, normalize_keeping_case, parse_dates_and_numbers

WORD = re.compile(rf"[^\W\d_{HAN}]+")
# A shorter quotation would be found in almost any source. It counts only if it is a whole passage.
MIN_QUOTATION_WORDS = 3


def stem(word: str) -> str:
    return str(snowballstemmer.stemmer("english").stemWord(word))


def strip_punctuation(text: str) -> str:
    """Return the folded letters and digits of `text`. Models alter spaces and quotation marks when they copy."""
    return "".join(filter(str.isalnum, fold(text)))


@dataclass(frozen=True)
class Passage:
    """A sentence, of a source or of the text that is being checked."""

    item: int
    text: str

    @cached_property
    def stems(self) -> list[str]:
        return [stem(word) for word in WORD.findall(fold(self.text))]

    @cached_property
    def figures(self) -> tuple[list[ParsedDate], list[ParsedNumber]]:
        return parse_dates_and_numbers(self.text)

    @property
    def claimed(self) -> list[ParsedDate | ParsedNumber]:
        dates, numbers = self.figures
        return [*dates, *(number for number in numbers if not number.loose)]

    @cached_property
    def language(self) -> str:
        return language_of(self.text)


class SourcePassages:
    """`sources` maps each item's id to its text, headline first. `year` is when they were published."""

    def __init__(self, sources: Mapping[int, str], year: int | None = None) -> None:
        self.year = year
        self.passages = [Passage(item, one) for item, text in sources.items() for one in sentences(text)]
        self.text = normalize_keeping_case("\n".join(sources.values()))

    def find_quotation(self, quotation: str) -> list[Passage]:
        """Return the consecutive passages of one source that contain `quotation`, or [] if none do."""
        if not (quoted := strip_punctuation(quotation)):
            return []
        for _item, group in groupby(self.passages, attrgetter("item")):
            passages = list(group)
            texts = [strip_punctuation(passage.text) for passage in passages]
            start = "".join(texts).find(quoted)
            if start >= 0 and (length_in_words(quotation) >= MIN_QUOTATION_WORDS or quoted in texts):
                spans = zip(passages, texts, accumulate(map(len, texts)), strict=True)
                return [one for one, text, end in spans if end > start and end - len(text) < start + len(quoted)]
        return []
