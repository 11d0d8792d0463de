"""Reconstructs the candidates and published history as they were when an earlier issue was drafted."""

from collections import Counter
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import replace
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from digest.calibration.replay.scores import ReplayedAssessment, ReplayScorer
from digest.compose.candidates import MAX_CANDIDATES, CandidatePool
from digest.compose.history import RESERVE_WINDOW, PublishedHistory
from digest.compose.review import review_for
from digest.compose.story_data import StoryData
from digest.compose.story_ranking import StoryRanker
from digest.compose.types import Candidate
from digest.models import Digest, Edition, Exclusion, Story
from digest.ranking.weights import load_learned_weights
from digest.stories.independent_sources import first_mention_per_owner

TWO_WEEKS = timedelta(days=14)


def recent_issues(edition: Edition) -> QuerySet[Digest]:
    return edition.issues.filter(built_at__gte=timezone.now() - TWO_WEEKS).order_by("date")


class PastPublishedHistory(PublishedHistory):
    """What had been published or excluded before that issue, ignoring the issue itself and later ones."""

    def __init__(self, digest: Digest) -> None:
        super().__init__(digest)
        self.issues = {pk: issue for pk, issue in self.issues.items() if issue.date < digest.date}
        self.entries = {pk: entry for pk, entry in self.entries.items() if entry["digest"] in self.issues}
        self.printed = {story: entry for story, entry in self.printed.items() if entry in self.entries}
        earlier = Exclusion.objects.filter(digest__edition=digest.edition, digest__date__lt=digest.date)
        self.excluded &= set(earlier.values_list("item__membership__story", flat=True))


class PastCandidatePool(CandidatePool):
    rejected_too = True

    def __init__(self, issues: list[Digest]) -> None:
        super().__init__(issues[0])
        since = min(min(PastPublishedHistory(issue).fresh_since, issue.built_at - RESERVE_WINDOW) for issue in issues)
        stories = Story.objects.filter(first_seen_at__gte=since, is_sample=False, merged_into=None)
        self.load(stories.filter(back_catalogue=False))
        self.everything = self.dossiers

    def _load_ranking(self, stories: Collection[StoryData]) -> None:
        """Each issue has its own features, which are loaded with its candidates."""

    def rewind_to(self, digest: Digest) -> list[StoryData]:
        """The stories available to that issue, with only the items and text that existed when it was drafted."""
        self.digest, self.memory, then = digest, PastPublishedHistory(digest), digest.built_at
        self.ranker, self.review = StoryRanker(digest), review_for(digest, self.memory.fresh_since)
        self.ranker.learned = load_learned_weights(then)
        since = min(self.memory.fresh_since, then - RESERVE_WINDOW)
        known = [
            replace(
                dossier,
                reports=[report for report in dossier.reports if report.first_seen_at <= then],
                mentions=[mention for mention in dossier.mentions if mention.first_seen_at <= then],
                writeups={origin: text for origin, text in dossier.writeups.items() if text.written_at <= then},
            )
            for pk, dossier in self.everything.items()
            if since <= dossier.story.first_seen_at <= then and pk not in self.memory.printed
        ]
        return [dossier for dossier in known if dossier.reports]

    def candidates_of(
        self, known: list[StoryData], outcomes: Mapping[int, ReplayedAssessment], scores: ReplayScorer
    ) -> list[Candidate]:
        def rank(dossier: StoryData) -> int:
            return -max(outcomes[report.id].score for report in dossier.reports) - 5 * min(len(dossier.reports), 8)

        fresh = [each for each in known if each.story.first_seen_at >= self.memory.fresh_since]
        reserve = [each for each in known if each.story.first_seen_at < self.memory.fresh_since]
        best = sorted(fresh, key=rank)[:MAX_CANDIDATES] + sorted(reserve, key=rank)[: MAX_CANDIDATES // 5]
        self.dossiers = {
            each.story.pk: _with_replayed_scores(each, outcomes, scores, self.digest.built_at) for each in best
        }
        self._alike = self.memory.similar_headlines({each.story.pk: each.reports[0].headline for each in best})
        self.ranker.scores = {report.id: outcomes[report.id].for_ranking for each in best for report in each.reports}
        self.ranker.load_stored(self.dossiers.keys())
        self.ranker.compute([each for pk, each in self.dossiers.items() if pk not in self.ranker.features])
        return self.candidates()


def _with_replayed_scores(
    dossier: StoryData, outcomes: Mapping[int, ReplayedAssessment], scores: ReplayScorer, then: datetime
) -> StoryData:
    story, own = copy(dossier.story), [(report, outcomes[report.id]) for report in dossier.reports]
    shown = [(report, outcome) for report, outcome in own if not outcome.rejected]
    story.score = max((outcome.score for _, outcome in shown), default=0)
    story.selected = any(outcome.selected for _, outcome in shown)
    votes = Counter(outcome.category_id for _, outcome in shown if outcome.category_id)
    story.category_id = max(votes, key=votes.__getitem__, default=None)
    story.all_voices = len(
        first_mention_per_owner(scores.mention(report.id) for report, _ in shown if not report.duplicate_of)
    )
    story.voices = min(story.voices, story.all_voices)
    if story.withdrawn_at and story.withdrawn_at > then:
        story.withdrawn_at = None
    reports = [replace(report, verdict=o.verdict, is_promotion=o.is_promotion) for report, o in shown]
    return replace(dossier, story=story, reports=reports)
