"""Finds numbers on which two articles about one event disagree."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from itertools import combinations

from aggregator.text.messages import StoredMessage, stored_message
from digest.llm.grounding.evidence import Passage, SourcePassages
from digest.llm.grounding.numbers import ParsedNumber

# An article's main numbers are in its headline and opening. Later ones are background and may rightly differ.
OPENING_SENTENCES = 3
MAX_RATIO = 3
ROUNDING_RATIO = Decimal("1.07")
MAX_DISAGREEMENTS = 3


def find_disagreements(evidence: SourcePassages, outlets: Mapping[int, str]) -> list[StoredMessage]:
    """Reports cases where two openings give an amount of the same kind, and neither article contains the other's
    amount.
    """
    reports = {item: [passage for passage in evidence.passages if passage.item == item] for item in outlets}
    found: dict[frozenset[object], StoredMessage] = {}
    for one, other in combinations(outlets, 2):
        for ours in _unshared_numbers(reports[one], reports[other]):
            for theirs in _unshared_numbers(reports[other], reports[one]):
                if _numbers_conflict(ours, theirs):
                    values = {"a": outlets[one], "x": ours.written, "b": outlets[other], "y": theirs.written}
                    message = stored_message("Sources disagree: %(a)s says %(x)s, and %(b)s says %(y)s.", **values)
                    found.setdefault(frozenset((ours.value, theirs.value)), message)
    return list(found.values())[:MAX_DISAGREEMENTS]


def is_disagreement(flag: StoredMessage) -> bool:
    return bool(flag["text"].startswith("Sources disagree"))


def _unshared_numbers(report: list[Passage], other: list[Passage]) -> Iterator[ParsedNumber]:
    facts = [number for passage in other for number in passage.figures[1]]
    for passage in report[:OPENING_SENTENCES]:
        for number in passage.figures[1]:
            if not (number.loose or any(number.stands_for(fact) or fact.stands_for(number) for fact in facts)):
                yield number


def _numbers_conflict(ours: ParsedNumber, theirs: ParsedNumber) -> bool:
    if not (isinstance(ours.value, Decimal) and isinstance(theirs.value, Decimal)) or ours.before or theirs.before:
        return False
    alike = ours.unit == theirs.unit and bool(ours.unit or (ours.after and ours.after == theirs.after))
    low, high = sorted((ours.value, theirs.value))
    rounded = high < ROUNDING_RATIO * low and len(low.normalize().as_tuple().digits) != len(
        high.normalize().as_tuple().digits
    )
    # Confusing 亿 (100 million) with a billion gives an error of exactly ten times.
    slipped = high == 10 * low and ours.written.isascii() != theirs.written.isascii()
    return alike and not rounded and (high <= MAX_RATIO * low or slipped)
