"""Gathers the stories about one event under the best of them, so that a launch is one entry. Pure."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import chain
from math import inf, log
from typing import Any, NamedTuple, Self

lazy import numpy as np

from digest.compose.types import Candidate
from digest.ranking.features import Article
from digest.stories.clustering.terms import Lexicon, TermKind, extract_terms
from digest.stories.headlines import MAX_HEADLINE_CHARS
from digest.stories.main_report import is_plain_headline
from digest.stories.word_vectors import SparseMatrix, extract_item_terms
lazy from aggregator.llm.embeddings.vectors import decode_vectors, unit

# Stories further down than this would not be printed, by themselves or as related links.
MAX_COMPARED = 200
# The log odds that two stories belong in one entry: a logistic regression on 296 model-labelled pairs of the training
# mornings. A numbered name, such as "Kestrel 2", makes words look closer than they are, since many stories cite one.
BASE_LOG_ODDS, USUAL_SIMILARITY, USUAL_MEANING_SIMILARITY = -0.8, 0.2, 0.6
SIMILARITY_WEIGHT, MEANING_WEIGHT, NAME_WEIGHT, SIZE_WEIGHT = 2.7, 2.8, 2.1, 0.75
NUMBERED_NAME_WEIGHT, MENTION_WEIGHT = -1.3, 1.1
# Set by hand: for two stories that grouping nearly merged, and for a name in both headlines that few stories have.
TWIN_WEIGHT, UNIQUE_NAME_WEIGHT, MAX_UNIQUE_NAME_COUNT = 1.0, 0.5, 6
# Set by hand for two articles with no text, which a company's name alone makes similar.
HEADLINES_WEIGHT = -2.0
# The labelled pairs have few stories with more sources than this.
MAX_COUNTED_SOURCES = 4
MIN_SIMILARITY = 0.1
# The mean of fewer embeddings than this is not what the field has in common.
MIN_CENTRED_COUNT = 20
# Among few stories, ordinary words look rare, so up to this much more similarity is needed.
SMALL_POOL_PENALTY = 0.7
# A name in more of the stories than this, such as that of the field, does not identify an event.
MAX_NAME_SHARE = 0.2
# A story needs these log odds to join an event through a story other than its first.
MIN_INDIRECT_LOG_ODDS = 0.7
# An article that is further behind a post than this is an aside, and not the report of the event.
MAX_POINTS_BEHIND = 25


@dataclass(frozen=True)
class EventStory:
    candidate: Candidate
    # A value of `Article.group`.
    group: str
    # Of its main report: all terms, those of the names in its headline, and those that join a word and a number.
    terms: frozenset[str]
    names: frozenset[str]
    numbered_names: tuple[str, ...]
    # The embedding of its main report as int8, or empty.
    vector: bytes
    has_plain_headline: bool
    is_headline_only: bool
    # The stories that an editor has said are about something else.
    apart: Collection[int] = ()

    @classmethod
    def from_article(cls, candidate: Candidate, lead: Article, lexicon: Lexicon, apart: Collection[int] = ()) -> Self:
        written = (
            term.written
            for term in extract_terms(lead.headline[:MAX_HEADLINE_CHARS], "", lexicon).values()
            if term.kind & (TermKind.NAME | TermKind.SUBJECT | TermKind.PLACE) and not term.kind & TermKind.COMMON
        )
        names = frozenset(extract_item_terms(", ".join(written), "").headline)
        numbered_names = tuple(term for term in lead.terms.headline if "_" in term and term[0].isalpha())
        terms, is_plain = frozenset(chain(*lead.terms)), is_plain_headline(lead.headline)
        is_headline_only = lead.table == "headlines"
        return cls(candidate, lead.group, terms, names, numbered_names, lead.vector, is_plain, is_headline_only, apart)


class Gathering(NamedTuple):
    # The id of the story that stands for the event.
    head: int
    # False if it joined through another story, and is not close enough to the head to be printed as its link.
    is_close: bool


class _PairModel:
    """Works on indexes into `stories`."""

    def __init__(self, stories: Sequence[EventStory], vectors: SparseMatrix) -> None:
        self.stories, self.meanings = stories, _compute_meaning_similarities(stories)
        pool_penalty = SMALL_POOL_PENALTY * max(1 - len(stories) / MAX_COMPARED, 0)
        self.similarities = ((vectors @ vectors.T).toarray() / (1 + pool_penalty)).tolist()
        counts = Counter(term for story in stories for term in story.terms)
        max_count = max(MAX_NAME_SHARE * len(stories), 3)
        self.rare_names = [{name for name in story.names if counts[name] <= max_count} for story in stories]
        self.unique_names = [
            {name for name in story.names.union(story.numbered_names) if counts[name] <= MAX_UNIQUE_NAME_COUNT}
            for story in stories
        ]

    def compute_log_odds(self, first: int, second: int) -> float:
        """Return the log odds that the story at `second` belongs under the one at `first`."""
        one, other, similarity = self.stories[first], self.stories[second], self.similarities[first][second]
        is_twin = other.candidate.story in one.candidate.twins or one.candidate.story in other.candidate.twins
        is_translation = is_twin and one.candidate.native != other.candidate.native
        if (similarity < MIN_SIMILARITY and not is_translation) or one.group == other.group == "papers":
            return -inf
        # Two launches by different companies share most of their other words.
        if self.rare_names[first].isdisjoint(other.terms) and self.rare_names[second].isdisjoint(one.terms):
            return -inf
        if is_translation:
            return 0
        shares_unique_name = not self.unique_names[first].isdisjoint(self.unique_names[second])
        shares_numbered_name = not set(one.numbered_names).isdisjoint(other.numbered_names)
        # A launch draws many posts that share little but the product's name.
        if other.group == "mentions" and shares_numbered_name:
            shares_unique_name |= one.numbered_names[0] == other.numbered_names[0]
        return float(
            BASE_LOG_ODDS
            + SIMILARITY_WEIGHT * log(similarity / USUAL_SIMILARITY)
            + MEANING_WEIGHT * (self.meanings[first, second] - USUAL_MEANING_SIMILARITY)
            + NAME_WEIGHT * len(other.names & one.terms) / (len(other.names) + 0.5)
            + SIZE_WEIGHT * log(min(max(one.candidate.voices, 1), MAX_COUNTED_SOURCES))
            + (UNIQUE_NAME_WEIGHT if shares_unique_name else NUMBERED_NAME_WEIGHT * shares_numbered_name)
            + MENTION_WEIGHT * ("mentions" in (one.group, other.group))
            + TWIN_WEIGHT * is_twin
            + HEADLINES_WEIGHT * (one.is_headline_only and other.is_headline_only and not shares_unique_name)
        )


def gather_events(stories: Sequence[EventStory], vectors: SparseMatrix) -> dict[int, Gathering]:
    """Return a `Gathering` for each story that another one stands for, by id.

    `stories` has the best first, and `vectors` has a row for each.
    """
    model, gatherings = _PairModel(stories, vectors), {}
    for event in _build_events(stories, model.compute_log_odds):
        # A post or a paper does not lead where an article exists, and neither does a story in another language.
        head = min(event, key=lambda index: _get_head_sort_key(stories[index], stories[event[0]]))
        for index in set(event) - {head}:
            is_close = model.compute_log_odds(head, index) >= 0
            gatherings[stories[index].candidate.story] = Gathering(stories[head].candidate.story, is_close)
    return gatherings


def _compute_meaning_similarities(stories: Sequence[EventStory]) -> Any:
    """Return the cosine of each pair's embeddings, less what all have in common, or the usual value."""
    indexes = [index for index, story in enumerate(stories) if story.vector]
    cosines = np.full((len(stories), len(stories)), USUAL_MEANING_SIMILARITY)
    if len(indexes) >= MIN_CENTRED_COUNT:
        rows = decode_vectors([stories[index].vector for index in indexes])
        rows = unit(rows - rows.mean(axis=0))
        cosines[np.ix_(indexes, indexes)] = rows @ rows.T
    return cosines


def _build_events(stories: Sequence[EventStory], compute_log_odds: Callable[[int, int], float]) -> list[list[int]]:
    """Each story joins the event that it is closest to. An editor's entry always starts an event."""

    def compute_event_log_odds(index: int, event: list[int]) -> float:
        if any(stories[other].candidate.story in stories[index].apart for other in event):
            return -inf
        return max(compute_log_odds(other, index) - MIN_INDIRECT_LOG_ODDS * (other != event[0]) for other in event)

    events: list[list[int]] = []
    for index in sorted(range(len(stories)), key=lambda index: not stories[index].candidate.pinned):
        log_odds, event = max(((compute_event_log_odds(index, each), each) for each in events), default=(-inf, []))
        has_paper = stories[index].group == "papers" and any(stories[other].group == "papers" for other in event)
        if log_odds >= 0 and not has_paper and not stories[index].candidate.pinned:
            event.append(index)
        else:
            events.append([index])
    return events


def _get_head_sort_key(story: EventStory, first: EventStory) -> tuple[bool, ...]:
    candidate = story.candidate
    is_article = story.group == "articles" and candidate.points >= first.candidate.points - MAX_POINTS_BEHIND
    is_news = story.has_plain_headline or candidate.voices > 1
    return not candidate.pinned, candidate.reserve, not candidate.native, not is_article, is_article and not is_news
