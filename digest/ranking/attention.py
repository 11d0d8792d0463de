"""The features that a story gets from the other items of its day: attention, its growth, and novelty. Pure."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

lazy import numpy as np

from digest.ranking.features import Article, Features
from digest.stories.word_vectors import ItemTerms, SparseMatrix, average_rows, build_word_vectors, compute_similarities
from sources.models import Genre

# An item counts as attention from the first similarity, and in full from the second.
MIN_SIMILARITY, FULL_SIMILARITY = 0.1, 0.25
MAX_CLOSENESS = 0.45
RECENT = timedelta(hours=7)
# Each tenfold of votes above this many counts as one more forum.
MIN_ENGAGEMENT = 10
_CHANNEL_BY_GENRE = {Genre.PAPER.value: "papers", Genre.POST.value: "posts", Genre.THREAD.value: "threads"}


def _compute_strengths(similarities: Any) -> Any:
    """Return 0 at MIN_SIMILARITY and 1 at FULL_SIMILARITY, without clipping."""
    return (similarities - MIN_SIMILARITY) / (FULL_SIMILARITY - MIN_SIMILARITY)


class DayContext:
    """The word vectors of a day's items. A story is a list of indexes into `articles`, with its main report first."""

    def __init__(self, articles: Sequence[Article], printed: Sequence[ItemTerms], now: datetime) -> None:
        """`printed` holds the entries of recent issues."""
        vectors = build_word_vectors([*(article.terms for article in articles), *printed])
        self.articles, self.vectors, self.printed = articles, vectors[: len(articles)], vectors[len(articles) :]
        self.channels = np.array([_CHANNEL_BY_GENRE.get(article.genre, "reports") for article in articles])
        self.sources = np.unique([article.source for article in articles], return_inverse=True)[1]
        self.is_recent = np.array([now - article.news_at < RECENT for article in articles])

    def compute_story_vectors(self, stories: Sequence[Sequence[int]]) -> SparseMatrix:
        return average_rows(self.vectors, stories)

    def compute_features(self, reports: Sequence[Sequence[int]], mentions: Sequence[Sequence[int]]) -> list[Features]:
        """Return the features of each story. `reports` and `mentions` list its members, story by story."""
        vectors, count = self.compute_story_vectors(reports), len(reports)
        stories, items, similarities = self._find_neighbours(vectors, reports, mentions)
        strengths = _compute_strengths(similarities).clip(0, 1)
        votes = np.array([max(self.articles[index].engagement for index in story) for story in reports])
        columns = {}
        for channel in ("reports", "papers", "posts", "threads"):
            chosen = self.channels[items] == channel
            totals = self._sum_by_source(stories[chosen], items[chosen], strengths[chosen], count)
            if channel == "threads":
                totals += np.log10(votes.clip(MIN_ENGAGEMENT) / MIN_ENGAGEMENT)
            closest = np.zeros(count)
            np.maximum.at(closest, stories[chosen], similarities[chosen])
            columns[f"similar_{channel}"] = np.log1p(totals)
            columns[f"closest_{channel}"] = closest.clip(max=MAX_CLOSENESS) / MAX_CLOSENESS
        weights = strengths * (self.channels[items] != "papers")
        total, recent = (np.bincount(stories, each, count) for each in (weights, weights * self.is_recent[items]))
        columns["growth"] = (2 * recent - total) / (total + 2)
        columns["mention_count"] = np.log1p([len(story) for story in mentions])
        # Where no article has text, lacking it says nothing against a story.
        is_headline = np.array([article.table == "headlines" for article in self.articles])
        headline_share = is_headline.sum() / max((self.channels == "reports").sum(), 1)
        columns["headline_share"] = headline_share * np.array([is_headline[list(story)].all() for story in reports])
        columns["follow_up"] = self._compute_repetition(vectors)
        rows = np.column_stack(list(columns.values())).tolist()
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def _find_neighbours(
        self, vectors: SparseMatrix, reports: Sequence[Sequence[int]], mentions: Sequence[Sequence[int]]
    ) -> tuple[Any, Any, Any]:
        """Return the story, item and similarity of each pair whose item is not from the story's main source."""
        pairs = compute_similarities(vectors, self.vectors, MIN_SIMILARITY).tocoo()
        # A member counts in full, although a link or a translation may share no word with the story.
        members = [(story, index) for story, own in enumerate(reports) for index in (*own[1:], *mentions[story])]
        member_stories, member_items = np.array(members, int).reshape(-1, 2).T
        stories, items = np.append(pairs.row, member_stories), np.append(pairs.col, member_items)
        similarities = np.append(pairs.data, np.full(len(members), FULL_SIMILARITY))
        is_other = self.sources[items] != self.sources[[story[0] for story in reports]][stories]
        return stories[is_other], items[is_other], similarities[is_other]

    def _sum_by_source(self, stories: Any, items: Any, strengths: Any, count: int) -> Any:
        """Return for each story the sum over sources of that source's strongest item."""
        source_count = len(self.articles)
        keys, indexes = np.unique(stories.astype(np.int64) * source_count + self.sources[items], return_inverse=True)
        strongest = np.zeros(len(keys))
        np.maximum.at(strongest, indexes, strengths)
        return np.bincount(keys // source_count, strongest, count).astype(float)

    def _compute_repetition(self, vectors: SparseMatrix) -> Any:
        """Return for each story how much it resembles a printed entry, from 0 to 2."""
        if not self.printed.shape[0]:
            return np.zeros(vectors.shape[0])
        closest = compute_similarities(vectors, self.printed, MIN_SIMILARITY).max(axis=1).toarray().ravel()
        return _compute_strengths(closest).clip(0, 2)
