"""Scores an example with no trained model: the current settings and rules, through the pipeline's own code."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from aggregator.text.language import language_of
from digest.assess.keyword_classifier import KeywordClassifier
from digest.models import Assessment, Category, Example, Standard, Tag
from digest.ranking.final_score import effective_values
from digest.ranking.heuristic import score_factors, total_score
from sources.models import Item, Rule, Source
from sources.rules.engine import ItemSource, RuleInput, RuleSet

FIXED_TIME = datetime(2000, 1, 1, tzinfo=UTC)


@dataclass
class BaselineCase:
    example: Example
    score: int = 0
    threshold: int = 0
    category: str = ""
    tags: frozenset[str] = frozenset()
    # Unsaved, with its item.
    assessment: Assessment | None = None
    # What the ranker adds to the score, with nothing learned. Filled in by `story_features.add_ranker_points`.
    ranker_points: float = 0
    # Less than 1 if other examples seem to be about the same story, so that the story counts once.
    share: float = 1
    # Filled in by `linear.terms_of`.
    terms: frozenset[str] | None = None
    # Filled in by `linear.get_ranker_inputs`.
    ranker_inputs: dict[str, float] | None = None


def as_item(example: Example) -> Item:
    """An unsaved item with the example's values."""
    facts = example.facts
    return Item(
        source=Source(tier=example.tier, rating=facts.get("rating")),
        title=example.title,
        language=language_of(example.title),
        text_length=facts.get("length", len(example.text)),
        is_teaser=facts.get("teaser", False),
        engagement=facts.get("engagement"),
        news_at=FIXED_TIME - timedelta(hours=facts.get("hours", 0)),
        first_seen_at=FIXED_TIME,
    )


class BaselineScorer:
    def __init__(self) -> None:
        self.standard, self.rules = Standard.current(), RuleSet(Rule.objects.all())
        self.vocabulary = KeywordClassifier(self.standard)
        self.categories = dict(Category.objects.values_list("pk", "slug"))
        self.tags = dict(Tag.objects.values_list("pk", "slug"))

    def case(self, example: Example) -> BaselineCase:
        item, facts = as_item(example), example.facts
        carrier = ItemSource(facts.get("source", 0), example.tier, item.engagement)
        ruling = self.rules.judge(RuleInput(example.title, example.text, example.url, [carrier]))
        item.verdict, item.boost = ruling.verdict, ruling.boost
        reading = self.vocabulary.read(example.title, example.text, example.url)
        row = Assessment(
            item=item,
            rules_score=total_score(score_factors(item, reading, self.standard, FIXED_TIME)),
            is_promotion=bool(reading.promotion_words),
            model_score=facts.get("model_score"),
            model_relevant=facts.get("model_relevant"),
        )
        case = BaselineCase(
            example,
            threshold=self.standard.threshold(example.tier),
            category=facts.get("model_category") or self.categories.get(reading.category_id or 0, ""),
            tags=frozenset(self.tags[pk] for pk in reading.tags if pk in self.tags),
            assessment=row,
        )
        case.score = self.outcome(case, 0)[0]
        return case

    def outcome(self, case: BaselineCase, points: int, standard: Standard | None = None) -> tuple[int, bool]:
        """Its score with these learned points, and whether it is then selected."""
        assert case.assessment
        counts = effective_values(case.assessment, standard or self.standard, points)
        return counts["score"], counts["selected"]
