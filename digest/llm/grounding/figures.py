"""Finds the numbers and dates in a text that its sources lack."""

from collections.abc import Iterator

from aggregator.text.messages import StoredMessage, stored_message
from aggregator.text.sentences import sentences
from digest.llm.grounding.evidence import Passage, SourcePassages, stem
from digest.llm.grounding.numbers import TIME_UNITS, ParsedDate, ParsedNumber


def find_unsupported_figures(text: str, evidence: SourcePassages) -> list[StoredMessage]:
    return [
        stored_message("“%(words)s” is not in the sources.", words=figure.written)
        for sentence in sentences(text)
        for figure in Passage(0, sentence).claimed
        if not _passage_with_figure(figure, evidence)
    ]


def _passage_with_figure(figure: ParsedDate | ParsedNumber, evidence: SourcePassages) -> Passage | None:
    if isinstance(figure, ParsedDate):
        return next(_passages_with_date(figure, evidence), None)
    pairs = [(passage, fact) for passage in evidence.passages for fact in passage.figures[1]]
    if figure.before and (versions := [pair for pair in pairs if pair[1].before == figure.before]):
        pairs = versions
    # If the sources count the same noun, the number must match that count.
    if figure.small and figure.after and any(fact.after == figure.after and not fact.loose for _, fact in pairs):
        pairs = [pair for pair in pairs if pair[1].after in ("", figure.after) or stem(figure.after) in pair[0].stems]
    found = next((at for at, fact in pairs if figure.stands_for(fact) and _same_unit(figure, fact, at)), None)
    this_year = not figure.unit and figure.value == evidence.year
    return found or (evidence.passages[0] if this_year and evidence.passages else None)


def _same_unit(claim: ParsedNumber, fact: ParsedNumber, passage: Passage) -> bool:
    if claim.unit == fact.unit:
        return True
    if not claim.unit:
        return fact.unit != "%"
    if fact.unit:
        return "¥" in fact.written and claim.unit == "JPY"
    # Chinese reports leave out the currency of an amount in yuan.
    return claim.unit in TIME_UNITS or (claim.unit == "CNY" and passage.language == "zh")


def _passages_with_date(claim: ParsedDate, evidence: SourcePassages) -> Iterator[Passage]:
    year_given = claim.year == evidence.year or str(claim.year) in evidence.text
    for passage in evidence.passages:
        for fact in passage.figures[0]:
            year = claim.year in (None, fact.year) or (fact.year is None and year_given)
            if year and (claim.month, claim.weekday) == (fact.month, fact.weekday) and claim.day in (None, fact.day):
                yield passage
