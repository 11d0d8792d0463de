"""The input and output types of story selection. They are plain values, so that selection is a pure function."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from aggregator.text.messages import StoredMessage, render_message, stored_message
from digest.ranking.ranker import to_score

# A story needs this many points above the floor once the target size is reached. A paper or a post always does.
FLOOR_MARGIN = 20
# The LLM's last pick must still have more than any story's points.
MODEL_LEAD_PRIORITY, MODEL_RANK_STEP = 2000, 5


class InfeasibleDraft(Exception):
    """The settings or the pins contradict each other."""

    def __init__(self, why: StoredMessage) -> None:
        super().__init__(render_message(why))
        self.why = why


@dataclass(frozen=True)
class MainReportOption:
    """An item that could be its story's main report."""

    item: int
    source: int
    source_name: str = ""
    core: bool = False
    discovery: bool = False
    # True if choosing it would leave the entry without the summary that the best option has.
    loses_summary: bool = False


@dataclass(frozen=True)
class ModelVerdict:
    """What the LLM's selection says about a story."""

    # Its index among the LLM's picks, where 0 is the lead. None if it was not picked.
    rank: int | None = None
    is_top: bool = False
    # True if it only repeats an earlier issue.
    is_repeat: bool = False
    reason: str = ""
    is_shortlisted: bool = True


@dataclass(frozen=True)
class Candidate:
    story: int
    # Its top-level category.
    category: int
    # The options for its main report, best first, one for each source.
    leads: tuple[MainReportOption, ...]
    # From the ranker. Unlike the score, they have no upper limit.
    points: float
    voices: int = 1
    # Its points with no coverage, if they are known.
    own_points: int | None = None
    # The notes of the rules that lowered its score.
    demotions: Sequence[StoredMessage] = field(default=(), compare=False)
    # The names of the company, or combination of companies, and of the ongoing event whose limits it counts towards.
    subjects: frozenset[str] = frozenset()
    # Every company that it is about. Top stories share none.
    companies: frozenset[str] = frozenset()
    has_summary: bool = True
    # False if a paper, a post or a thread leads it.
    is_article: bool = True
    # False when nothing was written about it in the edition's language.
    native: bool = True
    reserve: bool = False
    pinned: bool = False
    # An editor's decision on whether it is a top story, if there is one.
    top: bool | None = None
    # Why it may not be published, unless an editor pins it.
    barred: StoredMessage | None = field(default=None, compare=False)
    # The story that stands for its event, under whose entry it is a related link.
    gathered_under: int | None = None
    # Other stories that may be the same event.
    twins: frozenset[int] = frozenset()
    is_pinned_by_rule: bool = False
    # True if the editors' rules, ratings or tiers cost it points. The LLM cannot then lift it over the minimum score.
    is_demoted: bool = False
    # None if the LLM has made no selection for this draft.
    verdict: ModelVerdict | None = None

    @property
    def is_model_pick(self) -> bool:
        return bool(self.verdict and self.verdict.rank is not None)

    @property
    def is_model_cut(self) -> bool:
        """Whether the LLM left it out and neither an editor nor a rule overrules that."""
        return bool(self.verdict) and not (self.is_model_pick or self.pinned or self.is_pinned_by_rule)

    @property
    def priority(self) -> float:
        """What selection orders stories by: the LLM's picks in its order, and then the rest by their points."""
        if self.verdict and self.verdict.rank is not None:
            return MODEL_LEAD_PRIORITY - MODEL_RANK_STEP * self.verdict.rank
        return self.points

    @property
    def score(self) -> int:
        return to_score(self.points)


@dataclass(frozen=True)
class CategoryLimit:
    name: str
    minimum: int
    maximum: int


@dataclass(frozen=True)
class DraftLimits:
    quotas: Mapping[int, CategoryLimit]
    min_size: int = 20
    max_size: int = 30
    min_top: int = 3
    max_top: int = 5
    source_max: int = 3
    subject_max: int = 3
    other_language_max: int = 4
    discovery_places: int = 4
    floor: int = 50
    # How many main reports each source supplied in the last few issues.
    recent_leads: Mapping[int, int] = field(default_factory=dict)

    def check(self) -> None:
        if self.min_size > self.max_size:
            raise InfeasibleDraft(
                stored_message(
                    "The edition aims for more entries than its maximum. Lower the aim or raise the maximum."
                )
            )
        if self.min_top > self.max_top:
            raise InfeasibleDraft(
                stored_message("The minimum number of top stories is above the maximum. Change one of the two.")
            )
        for quota in self.quotas.values():
            if 0 < quota.maximum < quota.minimum:
                raise InfeasibleDraft(
                    stored_message("The minimum for %(category)s is above the maximum.", category=quota.name)
                )
        if not (self.source_max and self.subject_max and any(quota.maximum for quota in self.quotas.values())):
            raise InfeasibleDraft(
                stored_message("A limit of 0 for sources, for companies or for every category leaves nothing to print.")
            )
        needed = sum(min(quota.minimum, quota.maximum) for quota in self.quotas.values())
        if needed > self.max_size:
            why = stored_message(
                "The categories need %(needed)s entries, but the maximum is %(most)s.",
                needed=needed,
                most=self.max_size,
            )
            raise InfeasibleDraft(why)


@dataclass(frozen=True)
class Pick:
    candidate: Candidate
    lead: MainReportOption
    top: bool = False
    # One of the day's biggest stories, which is a full entry even with no summary.
    is_big: bool = False


@dataclass(frozen=True)
class DraftSelection:
    # Most important first.
    picks: tuple[Pick, ...]
    # Why each candidate is in or out, by story.
    reasons: Mapping[int, list[StoredMessage]]
    concessions: list[StoredMessage]
