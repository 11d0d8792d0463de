"""Reports the corrections that editors often make to summaries."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from aggregator.text.language import length_in_words
from aggregator.text.normalize import fold
from aggregator.text.tokens import tokens
from digest.calibration.reports import MAX_LINES, MONTH
from digest.calibration.reports.keywords import extract_phrases
from digest.models import Example, Origin, Skill

MIN_OCCURRENCES = 3
MIN_LENGTH_RATIO = 1.4


@dataclass(frozen=True)
class FrequentCorrection:
    kind: Literal["source", "phrase", "shorter", "longer", "figures"]
    # The source's name, or the phrase.
    subject: str
    count: int
    latest: Example
    # True if most of the corrected summaries were written by the LLM, so the prompt is what to change.
    by_model: bool


def _changes(example: Example) -> Iterator[tuple[str, str]]:
    old, new = example.facts["replaces"], example.facts["summary"]
    if example.outlet:
        yield "source", example.outlet
    if new and length_in_words(old) > MIN_LENGTH_RATIO * length_in_words(new):
        yield "shorter", ""
    if length_in_words(new) > MIN_LENGTH_RATIO * length_in_words(old):
        yield "longer", ""
    was, now = ({token for token in tokens(text) if token[0].isdigit()} for text in (old, new))
    if was - now and now - was:
        yield "figures", ""
    yield from (("phrase", phrase) for phrase in set(extract_phrases(old)) if phrase not in fold(new))


def find_frequent_corrections(now: datetime) -> list[FrequentCorrection]:
    examples = Example.objects.filter(skill=Skill.SUMMARIES, dropped=False, made_at__gte=now - MONTH)
    rewrites = list(examples.filter(facts__has_key="replaces").defer("text").order_by("-id")[:2000])
    cases = defaultdict(list)
    for example in rewrites:
        for change in _changes(example):
            cases[change].append(example)
    # A phrase that editors also write themselves is part of the news, not something that they remove.
    written = Counter(phrase for example in rewrites for phrase in set(extract_phrases(example.facts["summary"])))
    often = {
        key: own
        for key, own in cases.items()
        if len(own) >= MIN_OCCURRENCES + 2 * written[key[1]] * (key[0] == "phrase")
    }
    cut = {subject: len(own) for (kind, subject), own in often.items() if kind == "phrase"}
    habits = [
        FrequentCorrection(
            kind,  # type: ignore[arg-type]
            subject,
            len(own),
            own[0],
            2 * sum(e.facts.get("origin") == Origin.MODEL for e in own) > len(own),
        )
        for (kind, subject), own in often.items()
        if kind != "phrase" or not any(subject in o and subject != o and n >= len(own) for o, n in cut.items())
    ]
    return sorted(habits, key=lambda habit: (-habit.count, habit.kind, habit.subject))[:MAX_LINES]
