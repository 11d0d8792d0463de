"""Ranks a draft's candidates, and stores their features so that editors, learning and replays see what it saw."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property

from aggregator.text.messages import StoredMessage
from digest.compose.events import MAX_COMPARED, EventStory, gather_events
from digest.compose.story_data import StoryData
from digest.compose.types import Candidate
from digest.models import Apart, Digest, DraftCandidate
from digest.ranking import inputs
from digest.ranking.attention import DayContext
from digest.ranking.features import Article, ContentReader, Features, SourceRecord, compact, compute_coverage_features
from digest.ranking.ranker import ArticleScore, Ranking, rank
from digest.ranking.weights import Weights, load_field_weights, load_learned_weights, sum_feature_weights
from digest.stories.clustering.feature_store import load_lexicon
from digest.stories.word_vectors import ItemTerms

SHOWN_ELSEWHERE = ("base", "article", "in_subject", "text")
MIN_POINTS_SHOWN = 8
# A stored feature with no weight: the story is not close enough to its event's head to be printed as its link.
LOOSELY_GATHERED = "loosely_gathered"


class StoryRanker:
    def __init__(
        self, digest: Digest, reuse_stored: bool = True, list_printed: Callable[[], Sequence[ItemTerms]] = tuple
    ) -> None:
        """With `reuse_stored`, stories keep the features stored with the draft, and the day's items are not loaded.

        `list_printed` returns the entries of recent issues.
        """
        self.digest, self.reuse_stored, self.list_printed = digest, reuse_stored, list_printed
        self.features: dict[int, Features] = {}
        self.scores: dict[int, ArticleScore] = {}
        self.rankings: dict[int, Ranking] = {}
        # For each story that is a related link, the story that stands for its event.
        self.gathered_under: dict[int, int] = {}
        self._context: DayContext | None = None
        # Indexes into the context's articles, by story, with the main report first.
        self._member_indexes: dict[int, list[int]] = {}

    @cached_property
    def field(self) -> Weights:
        return load_field_weights()

    @cached_property
    def learned(self) -> Weights:
        return load_learned_weights()

    @cached_property
    def weights(self) -> dict[str, float]:
        return sum_feature_weights(self.field, self.learned)

    @cached_property
    def _source_records(self) -> dict[int, SourceRecord]:
        return inputs.load_source_records(self.digest.built_at)

    def load(self, stories: Collection[StoryData]) -> None:
        self.scores |= inputs.load_scores([report.id for each in stories for report in each.reports])
        if self.reuse_stored:
            self.load_stored([each.story.pk for each in stories])
        built_at = self.digest.built_at
        self.compute(
            [each for each in stories if each.story.pk not in self.features or each.story.changed_at >= built_at]
        )

    def load_stored(self, story_ids: Collection[int]) -> None:
        rows = DraftCandidate.objects.filter(digest=self.digest.pk, story__in=story_ids)
        for story, features, head in rows.values_list("story", "features", "gathered_under"):
            self.features[story] = features
            if head:
                self.gathered_under[story] = head

    def compute(self, stories: Collection[StoryData]) -> None:
        """Compute the features of `stories`. Those that depend on the whole day stay as stored, where they are."""
        if not (stories := [each for each in stories if each.reports]):
            return
        edition, now = self.digest.edition, self.digest.built_at
        ids = {item.id for each in stories for item in (*each.reports, *each.mentions)}
        is_whole_day = not self.reuse_stored and self._context is None
        ids.update(inputs.list_context_item_ids(now, edition.is_sample) if is_whole_day else ())
        loaded = inputs.load_articles(ids, self._source_records, now)
        index_by_id = {pk: index for index, pk in enumerate(loaded)}
        # An item can be deleted between two queries.
        if not (stories := [each for each in stories if each.reports[0].id in loaded]):
            return
        reports, mentions = (
            [[index_by_id[item.id] for item in items if item.id in loaded] for items in lists]
            for lists in ([each.reports for each in stories], [each.mentions for each in stories])
        )
        context = DayContext(list(loaded.values()), self.list_printed(), now)
        reader = ContentReader(self.field, self.learned, load_lexicon())
        for each, indexes, attention in zip(stories, reports, context.compute_features(reports, mentions), strict=True):
            articles: list[Article] = [context.articles[index] for index in indexes]
            stored = self.features.get(each.story.pk, {})
            attention |= {
                name: stored[name] for name in (*attention, "event_points", LOOSELY_GATHERED) if name in stored
            }
            coverage = compute_coverage_features(articles, each.story.all_voices, edition.language, now)
            self.features[each.story.pk] = compact(attention | coverage | reader.compute_features(articles))
        if is_whole_day:
            self._context = context
            self._member_indexes = {s.story.pk: r + m for s, r, m in zip(stories, reports, mentions, strict=True)}

    def rank(self, story: StoryData, in_edition: Mapping[str, bool]) -> Ranking:
        """`in_edition` holds the features that depend on the entry's text and on what the edition has printed."""
        features = self.features.get(story.story.pk, {})
        features = features | {name: max(value, features.get(name, 0)) for name, value in in_edition.items()}
        scores = [self.scores.get(report.id, ArticleScore(0)) for report in story.reports]
        self.rankings[story.story.pk] = rank(scores, compact(features), self.weights, self.digest.edition.has_subject)
        return self.rankings[story.story.pk]

    def gather(self, candidates: Collection[Candidate]) -> None:
        """Decide which of `candidates` are one event. The story that stands for it gets the points of its best one."""
        usable = [each for each in candidates if each.story in self._member_indexes]
        best = sorted(usable, key=lambda each: (not each.pinned, each.reserve, -each.points, each.story))[:MAX_COMPARED]
        if not (context := self._context) or not best:
            return
        apart, ids = defaultdict(set), [each.story for each in best]
        columns = ("first__membership__story", "second__membership__story")
        for one, other in Apart.objects.filter(first__membership__story__in=ids).values_list(*columns):
            apart[one].add(other)
            apart[other].add(one)
        indexes, lexicon = [self._member_indexes[story] for story in ids], load_lexicon()
        stories = [
            EventStory.from_article(each, context.articles[own[0]], lexicon, apart[each.story])
            for each, own in zip(best, indexes, strict=True)
        ]
        gatherings = gather_events(stories, context.compute_story_vectors(indexes))
        self.gathered_under = {story: gathering.head for story, gathering in gatherings.items()}
        for story, gathering in gatherings.items():
            self.features[story][LOOSELY_GATHERED] = not gathering.is_close
        points = {each.story: each.points for each in best}
        for story, head in self.gathered_under.items():
            if (gain := round(points[story] - points[head], 1)) > self.features[head].get("event_points", 0):
                self.features[head]["event_points"] = gain

    def is_loosely_gathered(self, story_id: int) -> bool:
        return bool(self.features.get(story_id, {}).get(LOOSELY_GATHERED))

    def list_reasons(self, story_id: int) -> list[tuple[StoredMessage, int]]:
        return self.rankings[story_id].list_reasons(self.field.kinds) if story_id in self.rankings else []

    def store(self) -> None:
        DraftCandidate.objects.filter(digest=self.digest).delete()
        rows = (
            DraftCandidate(
                digest=self.digest,
                story_id=story,
                points=ranking.points,
                features=ranking.features,
                gathered_under_id=self.gathered_under.get(story),
            )
            for story, ranking in self.rankings.items()
        )
        DraftCandidate.objects.bulk_create(rows, batch_size=200)
