"""Chooses a story's key points: its sources' sentences that each add a fact to its headline and summary."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from decimal import Decimal

from django.db.models.functions import Left

from aggregator.text.amounts import parse_amount, scale_of
from aggregator.text.boilerplate import usable_sentences
from aggregator.text.extractive_summary import extract_terms, is_self_contained
from aggregator.text.language import length_in_words
from aggregator.text.sentences import sentences
from aggregator.text.third_person import has_first_person
from digest.publication.items import ItemRecord
from digest.publication.stories import StoryRecord
from digest.publication.story_detail import StoryDetail
from sources.models import Body, Genre

MAX_KEY_POINTS, MAX_SENTENCE_WORDS = 5, 42
# These limit the work of a request, and keep the quotations far short of a source's full text.
MAX_REPORTS, MAX_POSTS, OPENING_CHARS, MAX_POINTS_PER_SOURCE = 4, 4, 900, 2
# The share of a sentence's terms, and their number, that must not be in the headline, summary or earlier points.
MIN_NEW_SHARE, MIN_NEW_TERMS = 0.6, 5
# A post that is earlier than the first report by more than this may be a rumour.
MAX_POST_ADVANCE = timedelta(hours=3)

_FACTUAL_GENRES = (Genre.REPORT, Genre.ANNOUNCEMENT, Genre.PAPER)
# A number with a currency or a unit, which excludes years and the versions of products.
_FIGURE = re.compile(
    r"""(?<![\d.,])(?P<currency>[$€£¥])?(?P<digits>\d{1,12}(?:,\d{3})*(?:\.\d+)?)\ ?
        (?P<unit>[%×倍个名人款家元]|[千百]?[万亿]+|美元|(?:[mb]illion|trillion|[bmt]n|[KMBTx]|percent|cents|times|points)\b)?""",
    re.VERBOSE,
)
_NAME = re.compile(r"(?<![A-Za-z])(?!AI|LLM)[A-Z][A-Za-z]+")
# A labelled item of a list, a line of a transcript, or a list of names.
_FRAGMENT = re.compile(r"[^.,，]{1,20}: |[^,，]{1,6}：|(?:[A-Z][!-~]* )+[!-~]+$")
# A pronoun near the start, or "the authors" in place of a source's "we", names nobody once the sentence stands alone.
_UNNAMED_SUBJECT = re.compile(
    r"^(?:\S+ ){0,4}?(?:it|they|he|she|th[eo]se|also|fact)\b|\b[Tt]he authors\b|作者|[\\{}]|https?:"
)


@dataclass(frozen=True)
class KeyPoint:
    sentence: str
    report: ItemRecord
    # An LLM's short form of `sentence`. Empty for a sentence that was extracted without one.
    statement: str = ""
    # True for the sentence that opens an article or its summary. Without a figure, it only rewords the headline.
    is_opening: bool = False


def load_key_points(story: StoryRecord, detail: StoryDetail) -> list[KeyPoint]:
    """Return `detail.facts`, and then sentences from the story's articles, without those that repeat earlier text.

    All are in one language, because repetition cannot be detected across languages. If `story` is a translation, that
    is the main report's, whose own headline and summary then stand for those of `story`.
    """
    language = story.lead.language
    facts = [
        KeyPoint(fact.sentence, fact.report, " · ".join(filter(None, (fact.statement, fact.when))))
        for fact in detail.facts
        if fact.report.language == language
    ]
    if story.language != language:
        story = replace(story, title=story.lead.title, summary=story.lead.summary, reason="", language=language)
    shown_text = f"{story.title}\n{story.summary}\n{story.reason}"
    extracts = [
        each
        for each in _list_extracts(story, detail)
        if each.sentence not in shown_text and _is_quotable(each.sentence)
    ]
    extracts.sort(key=_get_sort_key)
    points: list[KeyPoint] = []
    seen_terms, seen_figures, source_counts = extract_terms(shown_text), _extract_figures(shown_text), Counter[int]()
    for point in [*facts, *extracts]:
        if not point.statement and source_counts[point.report.source_id] >= MAX_POINTS_PER_SOURCE:
            continue
        if _is_new(point, seen_terms, seen_figures):
            points.append(point)
            seen_terms |= extract_terms(point.sentence)
            seen_figures |= _extract_figures(point.sentence)
            source_counts[point.report.source_id] += 1
        if len(points) == MAX_KEY_POINTS:
            break
    return points


def _list_extracts(story: StoryRecord, detail: StoryDetail) -> Iterator[KeyPoint]:
    usable = [
        each for each in detail.reports if each.language == story.language and not (each.is_reprint or each.corrected)
    ]
    credited_ids = {report.id for report in detail.credited_reports}
    reports = [each for each in usable if each.genre in _FACTUAL_GENRES and each.id in credited_ids]
    reports = sorted(reports, key=lambda each: each.id != story.lead.id)[:MAX_REPORTS]
    openings = _load_openings([report.id for report in reports]) if reports else {}
    for report in reports:
        for index, sentence in usable_sentences(openings.get(report.id, "")):
            is_summary = report.id != story.lead.id and sentence in report.summary
            # Without a figure or a name from the headline, a sentence is too often background or an aside.
            is_named = report.genre != Genre.PAPER and _has_headline_name(sentence, story.title)
            if is_summary or is_named or _extract_figures(sentence):
                yield KeyPoint(sentence, report, is_opening=not index or report.summary.startswith(sentence))
    posts = [each for each in usable if each.genre == Genre.POST and each.summary]
    for post in [each for each in posts if each.news_at > story.news_at - MAX_POST_ADVANCE][:MAX_POSTS]:
        for sentence in sentences(post.summary):
            # A post may have been attached for a few shared words, so it must have both.
            if _extract_figures(sentence) and len(extract_terms(sentence) & extract_terms(story.title)) > 1:
                yield KeyPoint(sentence, post)


def _load_openings(item_ids: list[int]) -> dict[int, str]:
    """Return the start of each text. One that was cut ends in an ellipsis, so that "$3." of "$3.5" is not quoted."""
    rows = Body.objects.filter(pk__in=item_ids).values_list("pk", Left("text", OPENING_CHARS))
    return {pk: f"{text}…" if len(text) == OPENING_CHARS else text for pk, text in rows}


def _get_sort_key(point: KeyPoint) -> int:
    """A sentence that was good enough for its article's summary goes first, and then one with a figure."""
    return -(2 * (point.sentence in point.report.summary) + bool(_extract_figures(point.sentence)))


def _has_headline_name(sentence: str, headline: str) -> bool:
    """Chinese has no capitals, so the first two characters of `headline` stand for its subject."""
    if not headline[:1].isascii() and headline[:2] in sentence:
        return True
    return not extract_terms(" ".join(_NAME.findall(sentence))).isdisjoint(extract_terms(headline))


def _is_quotable(sentence: str) -> bool:
    if length_in_words(sentence) > MAX_SENTENCE_WORDS or sentence.endswith(("…", "...")) or _FRAGMENT.match(sentence):
        return False
    return is_self_contained(sentence) and not (has_first_person(sentence) or _UNNAMED_SUBJECT.search(sentence))


def _extract_figures(text: str) -> set[Decimal]:
    """Return the values to two significant digits, so that "$1.404 trillion" equals "$1.4tn"."""
    matches = (match for match in _FIGURE.finditer(text) if match["currency"] or match["unit"])
    return {Decimal(f"{parse_amount(each['digits']) * scale_of(each['unit'] or ''):.2g}") for each in matches}


def _is_new(point: KeyPoint, seen_terms: set[str], seen_figures: set[Decimal]) -> bool:
    terms, figures = extract_terms(point.sentence), _extract_figures(point.sentence)
    if len(terms - seen_terms) < max(MIN_NEW_SHARE * len(terms), 1 if point.statement else MIN_NEW_TERMS):
        return False
    if figures:
        return len(figures - seen_figures) >= len(figures) / 2
    return not point.is_opening
