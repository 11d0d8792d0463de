"""Reports terms that are rising in headlines but are on no keyword list, and keywords that no longer match anything."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from aggregator.text.keywords import KeywordMatcher, stems
from aggregator.text.normalize import HAN, fold
from aggregator.text.stop_words import STOP_WORDS
from digest.calibration.reports import MAX_LINES, MONTH
from digest.models import Category, Standard, Story, Tag, lines_of
from sources.models import Item

WEEK = timedelta(days=7)
MAX_STORIES, MAX_ITEMS = 4000, 10_000
MIN_STORIES, MIN_SOURCES, MIN_FREQUENCY_RATIO = 4, 2, 3
# With fewer items than this, a keyword's absence means nothing.
MIN_ITEMS = 500
LISTS = ("keywords", "news_words", "promotion_words", "chatter_words")
_WORD, _CHINESE = re.compile(rf"[^\W\d_{HAN}]{{2,}}"), re.compile(f"[{HAN}]+")


@dataclass(frozen=True)
class RisingTerm:
    term: str
    stories: int
    before: int
    headline: str


@dataclass(frozen=True)
class UnusedTerm:
    term: str
    # None for the publication's general keywords.
    category: Category | None


def extract_phrases(text: str) -> Iterator[str]:
    """Words and pairs of words, and runs of two to four Chinese characters."""
    text = fold(text[:300])
    words = [found for found in _WORD.finditer(text) if found[0] not in STOP_WORDS]
    yield from (word[0] for word in words if len(word[0]) > 2)
    yield from (f"{a[0]} {b[0]}" for a, b in pairwise(words) if text[a.end() : b.start()] in (" ", "-"))
    for run in _CHINESE.findall(text):
        yield from (run[at : at + size] for size in (2, 3, 4) for at in range(len(run) - size + 1))


def _listed() -> KeywordMatcher[bool]:
    standard = Standard.current()
    lists = [getattr(standard, name) for name in LISTS] + list(Category.objects.values_list("keywords", flat=True))
    spellings = [spelling for tag in Tag.objects.all() for spelling in tag.spellings]
    return KeywordMatcher((phrase, True) for phrase in [*lines_of("\n".join(lists)), *spellings])


def find_rising_terms(now: datetime) -> list[RisingTerm]:
    """Compares this week's headlines with those of the three weeks before."""
    stories = Story.objects.filter(is_sample=False, back_catalogue=False, merged_into=None).order_by("-first_seen_at")
    new = list(stories.filter(first_seen_at__gte=now - WEEK).values_list("title", "lead__source")[:MAX_STORIES])
    old = stories.filter(first_seen_at__range=(now - MONTH, now - WEEK)).values_list("title", flat=True)[:MAX_STORIES]
    before, seen = Counter(term for title in old for term in set(extract_phrases(title))), defaultdict(list)
    for title, source in new if old else ():
        for term in set(extract_phrases(title)):
            seen[term].append((title, source))
    surprise = {
        term: (len(own) / len(new)) / ((before[term] + 1) / len(old))
        for term, own in seen.items()
        if len(own) >= MIN_STORIES and len({source for _, source in own}) >= MIN_SOURCES
    }
    terms = [term for term, times in surprise.items() if times >= MIN_FREQUENCY_RATIO]
    # Drop a term that is part of a longer one which is nearly as common.
    whole = [t for t in terms if not any(t in o and t != o and len(seen[o]) >= 0.8 * len(seen[t]) for o in terms)]
    listed = _listed()
    best = sorted((term for term in whole if not listed.find(term)), key=lambda term: (-surprise[term], term))
    return [RisingTerm(term, len(seen[term]), before[term], seen[term][0][0]) for term in best[:MAX_LINES]]


def find_unused_terms(now: datetime) -> tuple[list[UnusedTerm], int]:
    """The keywords that matched nothing, and the number of items that were searched."""
    items = Item.objects.filter(news_at__gte=now - MONTH, source__is_sample=False).order_by("-news_at")
    texts = list(items.values_list("title", "lead", "language")[:MAX_ITEMS])
    terms = [UnusedTerm(term, None) for term in lines_of(Standard.current().keywords)]
    terms += [UnusedTerm(term, category) for category in Category.objects.all() for term in lines_of(category.keywords)]
    keywords = KeywordMatcher((each.term, each.term) for each in terms)
    matched = {term for title, lead, _ in texts for term in keywords.find(f"{title[:300]}\n{lead}")}
    read = Counter(language == "zh" for _, _, language in texts)
    testable = (each for each in terms if stems(each.term) and read[bool(_CHINESE.search(each.term))] >= MIN_ITEMS)
    return [each for each in testable if each.term not in matched], len(texts)
