"""Loads the stories that a draft may use, and turns them into candidates for selection."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cached_property
from operator import attrgetter
from typing import Any

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Least

from aggregator.text.messages import StoredMessage, stored_message
from digest import models
from digest.compose import story_data
from digest.compose.edition_filter import EditionFilter, with_filter_defaults
from digest.compose.entry_text import choose_entry_text
from digest.compose.formats import size_limits
from digest.compose.history import RESERVE_WINDOW, PublishedHistory
from digest.compose.model_selection import ModelSelection
from digest.compose.review import review_for
from digest.compose.story_data import StoryData, StoryItem
from digest.compose.story_ranking import StoryRanker
from digest.compose.types import Candidate, CategoryLimit, DraftLimits, MainReportOption
from digest.models import Apart, Category, Digest, DraftCandidate, Edition, Entry, Relation, SelectionStage, Story
from digest.ranking.ranker import Ranking
from digest.stories.main_report import is_plain_headline
from digest.stories.post_headlines import get_author_name, is_cut_off, is_fit_post_headline
from sources.models import MENTION_GENRES, UNCLUSTERED_GENRES, Tier, Verdict

MAX_CANDIDATES = 5000
MAX_MAIN_REPORT_OPTIONS = 4
NO_CATEGORY = 0
MENTION_PENALTY = 30
MAX_RELATED_LINKS, MAX_LINK_CHARS = 3, 140


def limits_of(edition: Edition, own: Iterable[models.Quota], categories: Iterable[Category]) -> DraftLimits:
    edition = with_filter_defaults(edition)
    bounds = {quota.category_id: (quota.minimum, quota.maximum) for quota in own}
    tops = [category for category in categories if not category.parent_id]
    usual = (edition.category_min, edition.category_max)
    quotas = {top.pk: CategoryLimit(str(top), *bounds.get(top.pk, usual)) for top in tops}
    quotas |= {top.pk: CategoryLimit(str(top), 0, 0) for top in tops if top.retired}
    has_categories = not all(top.retired for top in tops)
    quotas[NO_CATEGORY] = CategoryLimit("—", 0, edition.category_max if has_categories else edition.max_size)
    names = DraftLimits.__dataclass_fields__.keys() - {"quotas", "recent_leads"}
    numbers: dict[str, Any] = {name: getattr(edition, name) for name in names} | size_limits(edition)
    return DraftLimits(quotas, **numbers)


class CandidatePool:
    rejected_too = False

    def __init__(self, digest: Digest, rank_afresh: bool = False) -> None:
        self.digest, self.language = digest, digest.edition.language
        self.memory = PublishedHistory(digest)
        self.ranker = StoryRanker(digest, not rank_afresh, self.memory.list_recent_terms)
        self.filter, self.review = EditionFilter(digest.edition), review_for(digest, self.memory.fresh_since)
        self.categories = Category.objects.in_bulk()
        self.model_selection = ModelSelection(digest)
        self.dossiers: dict[int, StoryData] = {}
        self._twins: dict[int, set[int]] = defaultdict(set)
        self._alike: dict[int, int] = {}
        self._earlier: dict[int, Story] = {}

    @cached_property
    def limits(self) -> DraftLimits:
        limits = limits_of(self.digest.edition, self.digest.edition.quotas.all(), self.categories.values())
        return replace(limits, recent_leads=self.memory.recent_leads())

    def stories(self) -> QuerySet[Story]:
        """The stories recent enough for this issue or its reserve, the most promising first."""
        since = min(self.memory.fresh_since, self.digest.built_at - RESERVE_WINDOW)
        recent = Story.objects.filter(
            first_seen_at__gte=since, is_sample=self.digest.edition.is_sample, merged_into=None
        )
        if self.review:
            recent = Story.objects.filter(pk__in=self.review.points)
        recent = recent.filter(back_catalogue=False)
        if self.digest.edition.is_filtered:
            recent = recent.filter(pk__in=self._inside_filter(recent))
        return recent.order_by((F("score") + 5 * Least("all_voices", 8)).desc(), "id")

    def _inside_filter(self, recent: QuerySet[Story]) -> set[int]:
        """Only a rebuild reads the whole week. Afterwards, it is enough to read its candidates and what has changed."""
        if self.ranker.reuse_stored:
            ranked = DraftCandidate.objects.filter(digest=self.digest.pk).values("story")
            recent = recent.filter(Q(pk__in=ranked) | Q(changed_at__gte=self.digest.built_at))
        return self.filter.load(list(recent.values_list("pk", flat=True)))

    def load(self, stories: Iterable[Story], as_candidates: bool = True) -> list[int]:
        """Without `as_candidates`, it loads enough to write the stories' entries, but not to rank or select them."""
        new = story_data.load_story_data(
            [story for story in stories if story.pk not in self.dossiers], self.language, self.rejected_too
        )
        self.dossiers |= new
        self.filter.load(new)
        for dossier in new.values():
            dossier.reports.sort(key=lambda report: not self.filter.allows_source(report.source_id))
            dossier.companies -= self.filter.unlimited_companies
        if as_candidates and new:
            self._load_ranking(new.values())
            for story, twin in Relation.objects.filter(story__in=new, near_miss=True).values_list("story", "other"):
                self._twins[story].add(twin)
            self._alike |= self.memory.similar_headlines({pk: dossier.story.title for pk, dossier in new.items()})
        wanted = {dossier.story.follows_id for dossier in new.values()} - {None}
        while wanted := wanted - self._earlier.keys():
            found = Story.objects.in_bulk(wanted)
            self._earlier |= found
            wanted = {story.merged_into_id or story.follows_id for story in found.values()} - {None}
        return list(new)

    def _load_ranking(self, stories: Collection[StoryData]) -> None:
        self.ranker.load(stories)

    def load_best_stored(self, count: int) -> None:
        """Loads the stories that ranked highest when the draft was built."""
        ranked = self.stories().filter(draft_candidates__digest=self.digest, first_seen_at__gte=self.memory.fresh_since)
        self.load(ranked.order_by("-draft_candidates__points", "id")[:count])

    def load_best(self, fresh: int = MAX_CANDIDATES, reserve: int = MAX_CANDIDATES // 5) -> None:
        unprinted = self.stories().exclude(pk__in=self.memory.printed.keys() - {None})
        is_fresh = Q(first_seen_at__gte=self.memory.fresh_since)
        self.load([*unprinted.filter(is_fresh)[:fresh], *unprinted.filter(~is_fresh)[:reserve]])

    def timeline(self, story: Story) -> list[int]:
        """The stories that this one follows, nearest first."""
        chain: list[int] = []
        earlier = story.follows_id
        while earlier and earlier not in chain:
            chain.append(earlier)
            earlier = self._earlier[earlier].merged_into_id or self._earlier[earlier].follows_id
        return chain

    def followed_entry(self, story: Story) -> int | None:
        return next((self.memory.printed[pk] for pk in self.timeline(story) if pk in self.memory.printed), None)

    def candidates(self, entries: Collection[Entry] = (), only: Iterable[int] | None = None) -> list[Candidate]:
        """A candidate for each loaded story that has a usable item, reflecting the edits made to these entries."""
        seated = {entry.story_id: entry for entry in entries}
        running = {chain[-1] for dossier in self.dossiers.values() if (chain := self.timeline(dossier.story))}
        chosen = (self.dossiers[pk] for pk in (self.dossiers if only is None else only))
        return [self._candidate(each, seated.get(each.story.pk), running) for each in chosen if each.reports]

    def gather_events(self, entries: Collection[Entry] = ()) -> list[Candidate]:
        """Decide which loaded stories are one event, and return the candidates as they then are."""
        candidates = {candidate.story: candidate for candidate in self.candidates(entries)}
        # A review has gathered its events already.
        self.ranker.gather(
            [each for each in candidates.values() if (each.pinned or not each.barred) and not self.review]
        )
        changed = {*self.ranker.gathered_under, *self.ranker.gathered_under.values()}
        candidates |= {each.story: each for each in self.candidates(entries, changed)}
        return self._apply_model_selection(list(candidates.values()))

    def _apply_model_selection(self, candidates: list[Candidate]) -> list[Candidate]:
        """Gather the events as the LLM did, or discard its selection if the ranker would print later news."""
        if not self.model_selection.verdicts:
            return candidates
        usable = [each for each in candidates if each.pinned or not each.barred]
        cutoff = datetime.fromisoformat(self.digest.model_selection["cutoff"])
        is_new = self.digest.model_selection["stage"] == SelectionStage.ANSWERED
        best = sorted((each for each in usable if not each.reserve), key=lambda each: -each.points)
        later = (each for each in best[: self.limits.max_size] if not (each.pinned or each.gathered_under))
        if not is_new and any(
            self.dossiers[each.story].story.first_seen_at > cutoff
            and each.story not in self.model_selection.verdicts
            and each.points >= self.limits.floor
            for each in later
        ):
            self.digest.model_selection = {}
            self.model_selection = ModelSelection(self.digest)
            return [replace(each, verdict=None) for each in candidates]
        events = self.model_selection.regroup_events(self.ranker.gathered_under, (each.story for each in usable))
        pinned = {each.story for each in usable if each.pinned or each.is_pinned_by_rule}
        apart = Apart.objects.filter(first__membership__story__in=[*events, *events.values()])
        pairs = set(map(frozenset, apart.values_list("first__membership__story", "second__membership__story")))
        self.ranker.gathered_under = {
            story: head for story, head in events.items() if story not in pinned and {story, head} not in pairs
        }
        return [replace(each, gathered_under=self.ranker.gathered_under.get(each.story)) for each in candidates]

    def list_related_links(self, story_id: int) -> list[dict[str, Any]]:
        """Return a link for each of the best stories that are gathered under this one."""
        rankings, lowest = self.ranker.rankings, self.limits.floor
        gathered = [story for story, head in self.ranker.gathered_under.items() if head == story_id]
        best = sorted(gathered, key=lambda story: -rankings[story].points)
        # Where the LLM has judged the events, a story that it did not see is not linked.
        judged = self.model_selection.verdicts
        close = {pk for pk in best if rankings[pk].points >= lowest and not self.ranker.is_loosely_gathered(pk)}
        good = (story for story in best if story in (judged or close))
        reports = (self.dossiers[story].reports[0] for story in good)
        readable = [report for report in reports if report.language == self.language and _is_worth_linking(report)]
        # Articles go before posts.
        readable.sort(key=lambda report: report.genre in MENTION_GENRES)
        return [report.as_link() for report in readable[:MAX_RELATED_LINKS]]

    def _candidate(self, dossier: StoryData, entry: Entry | None, running: set[int]) -> Candidate:
        story, edited = dossier.story, entry.edited if entry else []
        fixed = dossier.report(entry.lead_id) if entry and "lead" in edited else None
        options = [fixed] if fixed else _main_report_options(dossier)
        leads = [report for report in options if self.filter.allows_source(report.source_id)] or options
        text = choose_entry_text(dossier, leads[0], self.language, entry)
        category = self.categories.get(
            (entry.category_id if entry and "category" in edited else story.category_id) or 0
        )
        first = (self.timeline(story) or [story.pk])[-1]
        event = {f"“{self._earlier[first].title}”"} if first in running else set()
        extracted = bool(text.summary) and text.summary == leads[0].summary
        native = text.language == self.language
        has_summary, follow_up = bool(text.summary) and native, bool(self.followed_entry(story))
        in_edition = {"other_language": not native, "summary": has_summary, "follow_up": follow_up}
        ranking = self.ranker.rank(dossier, in_edition)
        points, own_points = self._points_in_edition(story.pk, ranking)
        return Candidate(
            story=story.pk,
            category=NO_CATEGORY
            if not category or self._is_retired(category.pk)
            else category.parent_id or category.pk,
            leads=tuple(
                MainReportOption(
                    r.id, r.source_id, r.outlet, r.tier == Tier.CORE, r.in_discovery, extracted and not r.summary
                )
                for r in leads
            ),
            points=points,
            own_points=own_points,
            demotions=ranking.demotions,
            voices=story.voices,
            subjects=frozenset(_company_subject(dossier) | event),
            companies=frozenset(dossier.companies),
            has_summary=has_summary,
            is_article=leads[0].genre not in UNCLUSTERED_GENRES,
            native=native,
            reserve=not self.review and self.is_reserve(dossier),
            pinned=bool(entry and (entry.pinned or edited)),
            top=entry.section == Entry.Section.TOP if entry and _holds_section(entry) else None,
            barred=self.barred(dossier),
            gathered_under=self.ranker.gathered_under.get(story.pk),
            twins=frozenset(self._twins[story.pk]),
            is_pinned_by_rule="pinned" in ranking.parts,
            is_demoted=bool(ranking.demotions) or ranking.parts.get("editors", 0) < 0,
            verdict=self.model_selection.get_verdict(story.pk),
        )

    def _points_in_edition(self, story_id: int, ranking: Ranking) -> tuple[float, int]:
        """The ranking's points and own points, adjusted for a review or a filter."""
        floor = self.limits.floor
        if self.review and story_id in self.review.points:
            # It was good enough to be printed, so the minimum score does not keep it out.
            return max(ranking.points, floor) + self.review.points[story_id], floor
        if self.filter.only_mentions_subject(story_id) and ranking.points > floor:
            # It stays eligible, for a day with little news about the subject.
            return max(ranking.points - MENTION_PENALTY, floor), ranking.own_points
        return ranking.points, ranking.own_points

    def is_reserve(self, dossier: StoryData) -> bool:
        """A story is in the reserve unless at least two thirds of its items arrived after the last cutoff."""
        since = sum(report.first_seen_at >= self.memory.fresh_since for report in dossier.reports)
        return 3 * since < 2 * len(dossier.reports)

    def _is_retired(self, category_id: int | None) -> bool:
        category = self.categories.get(category_id or 0)
        return bool(category and self.categories[category.parent_id or category.pk].retired)

    def barred(self, dossier: StoryData) -> StoredMessage | None:
        story, memory = dossier.story, self.memory
        if story.withdrawn_at:
            return stored_message("Withdrawn")
        if not dossier.reports:
            return stored_message("All of its articles were rejected or have no headline")
        if entry := memory.printed.get(story.pk):
            return stored_message("Already printed on %(date)s", date=str(memory.issue_of(entry).date))
        if story.pk in memory.excluded:
            return stored_message("Taken out by an editor")
        if outside := self.filter.reasons.get(story.pk):
            return outside
        if self.review:
            return self.review.why_not(story.pk)
        if self._is_retired(story.category_id):
            return stored_message("Its category is retired")
        if self.is_reserve(dossier) and not any(report.source_enabled for report in dossier.reports):
            return stored_message("Held over from sources that are now switched off")
        if story.back_catalogue:
            return stored_message("Old article: it was already old when its source was first fetched")
        if story.first_seen_at < min(memory.fresh_since, self.digest.built_at - RESERVE_WINDOW - timedelta(minutes=1)):
            return stored_message("More than seven days old")
        if dossier.reports[0].is_garbled and not any(each.headline for each in dossier.writeups.values()):
            return stored_message("Its headline is garbled")
        if not _has_fit_headline(dossier):
            return stored_message("It has no headline that is fit to print")
        if story.is_roundup:
            return stored_message("A roundup of several events")
        if all(report.is_promotion and report.verdict != Verdict.PINNED for report in dossier.reports):
            return stored_message("Looks like a promotion")
        if entry := self.likely_repeat(story):
            return stored_message("Possibly printed already: “%(title)s”", title=memory.entries[entry]["title"])
        return None

    def likely_repeat(self, story: Story) -> int | None:
        """The recent entry that may already have covered this story. A follow-up to that entry is not a repeat."""
        doubted = (self.memory.printed.get(twin) for twin in sorted(self._twins[story.pk]))
        told = next((entry for entry in doubted if entry and self.memory.is_recent(entry)), self._alike.get(story.pk))
        return None if told == self.followed_entry(story) else told


def _is_worth_linking(report: StoryItem) -> bool:
    """A post or thread must state news, and not be about its own author."""
    if report.genre not in MENTION_GENRES:
        return True
    is_own_remark = report.headline.casefold().startswith(get_author_name(report.source_name).casefold() or "@")
    return is_plain_headline(report.headline) and not is_own_remark and len(report.headline) <= MAX_LINK_CHARS


def _has_fit_headline(dossier: StoryData) -> bool:
    lead = dossier.reports[0]
    if lead.verdict == Verdict.PINNED or any(each.headline for each in dossier.writeups.values()):
        return True
    return is_fit_post_headline(lead.headline) if lead.genre in MENTION_GENRES else not is_cut_off(lead.headline)


def _holds_section(entry: Entry) -> bool:
    return "section" in entry.edited or (entry.section == Entry.Section.QUICK and bool(entry.pinned or entry.edited))


def _company_subject(dossier: StoryData) -> set[str]:
    """A story that names several companies, such as a deal, counts towards their combination and not towards each."""
    return {" + ".join(sorted(dossier.companies))} if dossier.companies else set()


def _main_report_options(dossier: StoryData) -> list[StoryItem]:
    """The best item from each source, in the best available language, with the story's main report first."""
    best, kind = dossier.reports[0], attrgetter("language", "is_promotion", "is_garbled")
    alike = (r for r in dossier.interchangeable_reports() if kind(r) == kind(best))
    by_source: dict[int, StoryItem] = {}
    for report in alike:
        by_source.setdefault(report.source_id, report)
    return list(by_source.values())[:MAX_MAIN_REPORT_OPTIONS]
