"""The features that a story has by itself: named numbers that the ranker multiplies by its weights."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache
from math import log, log1p, log2, sqrt
from statistics import fmean
from typing import Any

from aggregator.text.extractive_summary import reports_an_event
from aggregator.text.keywords import KeywordMatcher, stems
from aggregator.text.language import length_in_words
from digest.ranking.weights import KIND_PREFIX, Weights
from digest.stories.clustering.terms import Lexicon, TermKind, extract_terms
from digest.stories.headlines import MAX_HEADLINE_CHARS, is_opinion
from digest.stories.main_report import is_plain_headline
from digest.stories.word_vectors import OPENING_WEIGHT, ItemTerms
from sources.models import MENTION_GENRES, Genre
lazy from aggregator.llm.embeddings.vectors import decode_vectors, unit

type Features = dict[str, float]

# The share of a typical source's items whose story another source also reports.
USUAL_FOLLOWED_SHARE = 0.3
USUAL_DAILY_ITEM_COUNT = 5
# Age is counted in tens of hours, from ten hours. Older news is handled as held over, not by a larger penalty.
USUAL_AGE, MAX_AGE = timedelta(hours=10), timedelta(hours=20)
USUAL_HEADLINE_WORDS = 14
FULL_TEXT_CHARS = 600
_ANNOUNCING = re.compile(r"\b(?:(?:introduc|announc|releas|launch|publish)ing|now available)\b")


@dataclass(frozen=True, slots=True)
class SourceRecord:
    # The share of its recent items whose story another source also reports.
    followed_share: float = USUAL_FOLLOWED_SHARE
    daily_item_count: float = USUAL_DAILY_ITEM_COUNT


@dataclass(frozen=True, slots=True)
class Article:
    """An item of any genre, as the ranker sees it."""

    headline: str
    terms: ItemTerms
    language: str
    news_at: datetime
    genre: str = Genre.REPORT
    source: int = 0
    outlet: str = ""
    # Every source that carried it.
    carriers: frozenset[int] = frozenset()
    record: SourceRecord = SourceRecord()
    text_length: int = 0
    engagement: int = 0
    is_first_hand: bool = False
    names_company: bool = False
    is_customer_story: bool = False
    # The embedding of its headline and opening as int8, or empty.
    vector: bytes = b""

    @property
    def group(self) -> str:
        return "mentions" if self.genre in MENTION_GENRES else "papers" if self.genre == Genre.PAPER else "articles"

    @property
    def table(self) -> str:
        """The key of its table in `Weights.text`. An article with no text is judged by other weights."""
        return "headlines" if self.group == "articles" and not self.text_length else self.group


def compute_coverage_features(articles: Sequence[Article], independent: int, language: str, now: datetime) -> Features:
    """`articles` has the main report first, `independent` counts their sources, and `language` is the edition's."""
    lead, independent = articles[0], max(independent, 1)
    age = min(max(now - min(article.news_at for article in articles), timedelta()), MAX_AGE)
    features = {
        "age": (age - USUAL_AGE) / USUAL_AGE,
        "followed_source": fmean(article.record.followed_share for article in articles) - USUAL_FOLLOWED_SHARE,
        "source_volume": log(max(lead.record.daily_item_count, 1) / USUAL_DAILY_ITEM_COUNT),
        "first_hand": any(article.is_first_hand for article in articles),
        # A company's feed also carries customer stories and advice.
        "own_news": any(article.is_first_hand and _announces_event(article.headline) for article in articles),
    }
    if lead.group != "articles":
        # Two lists that carry one paper are not two sources, and neither are two posts.
        return features
    carriers = {source for article in articles for source in article.carriers}
    native = {source for article in articles if article.language == language for source in article.carriers}
    return features | {
        "sources": log2(independent),
        "other_carriers": log2(max(len(carriers) / independent, 1)),
        "native_sources": log2(max(min(len(native), independent), 1)),
    }


def _announces_event(headline: str) -> bool:
    return reports_an_event(headline) or bool(_ANNOUNCING.search(headline.lower()))


def compute_term_values(terms: ItemTerms) -> dict[str, float]:
    """Return the value that each term's weight is multiplied by. The values' squares add up to nearly 1."""
    scale = 1 / sqrt(len(terms.headline) + OPENING_WEIGHT**2 * len(terms.opening) + 4)
    return dict.fromkeys(terms.opening, OPENING_WEIGHT * scale) | dict.fromkeys(terms.headline, scale)


def score_words(article: Article, weights: Weights) -> float:
    """Return the points that `weights` gives to the terms of `article`."""
    tables = [table for table in (weights.words, weights.text.get(article.table)) if table]
    values = compute_term_values(article.terms) if tables else {}
    return sum(table[term] * values[term] for table in tables for term in values.keys() & table.keys())


def score_meaning(articles: Sequence[Article], weights: Weights) -> float:
    vector = compute_mean_vector(articles) if weights.meaning else None
    if vector is None or len(vector) != len(weights.meaning):
        return 0
    return float(vector @ weights.meaning) + weights.meaning_offset


def compute_mean_vector(articles: Sequence[Article]) -> Any:
    """Return the mean of the embeddings as a unit vector, or None if no article has one."""
    if not (vectors := [article.vector for article in articles if article.vector]):
        return None
    return unit(unit(decode_vectors(vectors)).mean(axis=0))


@lru_cache(maxsize=4096)
def _names_place(headline: str, lexicon: Lexicon) -> bool:
    return any(term.kind & TermKind.PLACE for term in extract_terms(headline, "", lexicon).values())


class ContentReader:
    """Computes the features of a story's text with a field's weights, and with those that the desk has learned."""

    def __init__(self, field: Weights, learned: Weights, lexicon: Lexicon) -> None:
        self.field, self.learned, self.lexicon = field, learned, lexicon
        self.kinds = KeywordMatcher(
            (keyword, KIND_PREFIX + key) for key, kind in field.kinds.items() for keyword in kind.keywords
        )

    def compute_features(self, articles: Sequence[Article]) -> Features:
        """Return the mean over `articles`. Terms and embeddings are reduced to points, so stored features are small."""
        totals = Counter[str]()
        for article in articles:
            totals.update(self._read_article(article))
        lead = articles[0]
        features = {name: total / len(articles) for name, total in totals.items()}
        features["learned"] += score_meaning(articles, self.learned)
        return features | {
            lead.group: lead.group != "articles",
            "headlines": all(article.table == "headlines" for article in articles),
            "thread": lead.genre == Genre.THREAD,
            "meaning": score_meaning(articles, self.field),
            "text_length": log1p(min(max(article.text_length for article in articles), FULL_TEXT_CHARS) / 100) - 1,
        }

    def _read_article(self, article: Article) -> dict[str, Any]:
        headline = article.headline[:MAX_HEADLINE_CHARS]
        return dict.fromkeys(self.kinds.scan(stems(headline)), 1) | {
            "announcement": article.genre == Genre.ANNOUNCEMENT,
            "essay": article.genre == Genre.ESSAY,
            "tutorial": article.genre == Genre.TUTORIAL,
            "customer_story": article.is_customer_story,
            "event": reports_an_event(headline),
            "opinion": is_opinion(headline),
            "plain_headline": article.group != "papers" and is_plain_headline(headline),
            "figure": any("_" in term for term in article.terms.headline),
            "long_headline": log2((1 + length_in_words(headline)) / USUAL_HEADLINE_WORDS),
            "company": article.names_company,
            "place": article.group == "articles" and _names_place(headline, self.lexicon),
            "words": score_words(article, self.field),
            "learned": score_words(article, self.learned) + self.learned.sources.get(article.outlet, 0),
        }


def compact(features: Mapping[str, float]) -> Features:
    return {name: rounded for name, value in features.items() if (rounded := round(float(value), 2))}
