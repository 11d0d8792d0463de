"""Scores items again with proposed settings, from the factors that were stored when they arrived."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models.functions import Left

from aggregator.db.bulk import chunks
from digest.assess.keyword_categories import OPENING_CHARS
from digest.assess.keyword_classifier import KeywordClassifier
from digest.calibration.baseline import BaselineCase
from digest.calibration.cross_validation import predict_with
from digest.calibration.examples import examples_from_items
from digest.calibration.learners import CategoryLearner
from digest.calibration.linear import LinearModel
from digest.calibration.proposal import ProposedSettings
from digest.models import Assessment, Category, Lesson, Skill, Standard
from digest.ranking.final_score import effective_values
from digest.ranking.heuristic import KeywordMatch, rescore_factors
from digest.ranking.inputs import get_article_score
from digest.ranking.ranker import ArticleScore
from digest.stories.independent_sources import Mention
from sources.models import Source
from sources.rules.apply import load_rule_inputs
from sources.rules.engine import RuleResult, RuleSet

WORD_LISTS = ("keywords", "news_words", "promotion_words", "chatter_words", "default_category_id")


@dataclass(frozen=True, slots=True)
class ReplayedAssessment:
    score: int
    selected: bool
    rejected: bool
    category_id: int | None
    genre: str
    verdict: str
    is_promotion: bool
    for_ranking: ArticleScore


def word_lists_differ(one: Standard, other: Standard) -> bool:
    return any(str(getattr(one, name)).split() != str(getattr(other, name)).split() for name in WORD_LISTS)


class ReplayScorer:
    """Scores items for one side of a replay.

    Editors' corrections are ignored, because most were made after the draft.
    """

    def __init__(
        self, ids: Collection[int], proposal: ProposedSettings, reread: bool, answers: Mapping[str, Any]
    ) -> None:
        self.standard, self.slugs = proposal.standard, dict(Category.objects.values_list("pk", "slug"))
        self.categories = {slug: pk for pk, slug in self.slugs.items()}
        book, vocabulary = RuleSet(proposal.rules), KeywordClassifier(proposal.standard)
        rulings = {pk: book.judge(subject) for pk, subject in load_rule_inputs(list(ids), book.needs_text)}
        self.rows: dict[int, Assessment] = {}
        for row, text in _assessments(ids):
            reading = vocabulary.read(row.item.title, text, row.item.url) if reread else None
            self.rows[row.pk] = self._reassess(row, rulings[row.pk], reading, answers.get(str(row.pk)))
        self._cases: dict[int, BaselineCase] = {}
        self._lessons: list[int] = []
        self._outcomes: dict[int, ReplayedAssessment] = {}

    def _reassess(self, row: Assessment, ruling: RuleResult, reading: KeywordMatch | None, answer: Any) -> Assessment:
        row.item.verdict, row.item.boost, row.item.rule_notes = ruling.verdict, ruling.boost, ruling.notes
        row.rules_score, row.factors = rescore_factors(row.factors, self.standard, reading, ruling.boost), []
        row.editor_rejected = row.editor_category_id = None
        if reading:
            row.keyword_scores, row.is_promotion = reading.category_scores, bool(reading.promotion_words)
            row.rules_category_id = row.best_scored_category(self.slugs) or reading.category_id
        if answer:
            row.model_score, row.model_relevant = answer["score"], answer["relevant"]
            row.model_category_id = self.categories.get(answer["category"])
        return row

    def mention(self, item_id: int) -> Mention:
        item = self.rows[item_id].item
        is_aggregator = item.source.standing == Source.Standing.AGGREGATOR
        return Mention(item.source_id, item.source.owner, is_aggregator, item.url, item.news_at)

    def outcomes(self, ids: Collection[int], then: datetime) -> Mapping[int, ReplayedAssessment]:
        """The items' assessments, using the trained models that were in use at `then`."""
        lessons = Lesson.objects.in_use(then).filter(skill=Skill.CATEGORIES).exclude(names={})
        if (in_use := list(lessons.values_list("pk", flat=True))) != self._lessons:
            self._lessons, self._outcomes = in_use, {}
        rows = [self.rows[pk] for pk in ids if pk not in self._outcomes]
        for row in rows:
            row.learned_category_id = None
        if in_use:
            self._learn(rows, {lesson.skill: LinearModel.of(lesson) for lesson in lessons})
        for row in rows:
            counts = effective_values(row, self.standard)
            self._outcomes[row.pk] = ReplayedAssessment(
                **counts, verdict=row.item.verdict, for_ranking=get_article_score(row, self.standard)
            )
        return self._outcomes

    def _learn(self, rows: list[Assessment], lessons: dict[str, LinearModel]) -> None:
        for pk, example in examples_from_items([row.pk for row in rows if row.pk not in self._cases]).items():
            guess = self.rows[pk].model_category_id or self.rows[pk].rules_category_id
            self._cases[pk] = BaselineCase(example, category=self.slugs.get(guess or 0, ""))
        rows = [row for row in rows if row.pk in self._cases]
        cases = [self._cases[row.pk] for row in rows]
        for row, slug in zip(rows, predict_with(CategoryLearner(), lessons.get(Skill.CATEGORIES), cases), strict=True):
            row.learned_category_id = self.categories.get(slug)


def _assessments(ids: Collection[int]) -> Iterator[tuple[Assessment, str]]:
    sources = Source.objects.in_bulk()
    rows = Assessment.objects.select_related("item").defer("summary", "item__rule_notes")
    for some in chunks(list(ids), 500):
        for row in rows.filter(pk__in=some).annotate(text=Left("item__body__text", OPENING_CHARS)):
            row.item.source = sources[row.item.source_id]
            yield row, row.text or row.item.lead
