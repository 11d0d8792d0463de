"""Builds and rebuilds drafts. The entries that editors chose stay exactly as they are."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from copy import copy
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Min
from django.utils import timezone

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.sweeps import wake
from digest.compose.arrangement import sort_around_kept
from digest.compose.blocks import copy_edition_blocks, keep_blocks_in_place
from digest.compose.candidates import CandidatePool
from digest.compose.entry_sync import (
    attach_corrections,
    build_entry_picks,
    current_entries,
    drop_invalid_related_links,
    fill_entry,
    sync_entries,
    sync_entry_items,
)
from digest.compose.entry_text import drop_stale_introduction
from digest.compose.formats import choose_quick_links
from digest.compose.gaps import select_around_kept
from digest.compose.personal_links import choose_personal_links
from digest.compose.story_ranking import StoryRanker
from digest.compose.types import Pick
from digest.models import Digest, Entry, Membership, PersonalLink, Story
from digest.stories.embedding_download import embeddings_are_pending
from sources import item_queue
from sources.models import Stage


@dataclass(frozen=True)
class DraftPlan:
    """The solver's choice for a draft, and the entries that it started from."""

    pool: CandidatePool
    entries: list[Entry]
    # Those of `entries` that stay unchanged. They are not among `picks`.
    kept: list[Entry]
    picks: Sequence[Pick]
    personal_links: Sequence[PersonalLink]


@contextmanager
def _planned(digest: Digest, make_plan: Callable[[], DraftPlan]) -> Iterator[DraftPlan]:
    """Call `make_plan` outside any transaction, and yield the plan inside one in which it is still valid.

    Each retry follows another writer's commit to the draft, or the removal of an item that the plan prints. New items
    and scores cause no retry, so a busy pipeline cannot starve the build.
    """
    while True:
        expected_state = _stored_state(digest)
        plan = make_plan()
        with editorial_transaction():
            if _stored_state(digest) == expected_state and _has_valid_items(plan):
                _drop_deleted_stories(plan.pool.ranker)
                yield plan
                return


def _has_valid_items(plan: DraftPlan) -> bool:
    """Return False if an item of the plan's entries or personal links was moved, rejected, withdrawn or deleted."""
    story_ids = {entry.story_id for entry in plan.kept} | {pick.candidate.story for pick in plan.picks}
    link_item_ids = {link.item_id for link in plan.personal_links}
    expected = {
        (report.id, story_id)
        for story_id, dossier in plan.pool.dossiers.items()
        for report in dossier.reports
        if not dossier.story.withdrawn_at and (story_id in story_ids or report.id in link_item_ids)
    }
    members = Membership.objects.filter(
        item__in=[item_id for item_id, _story_id in expected],
        item__assessment__rejected=False,
        story__withdrawn_at=None,
    )
    return expected == set(members.values_list("item", "story"))


def _drop_deleted_stories(ranker: StoryRanker) -> None:
    existing = Story.objects.only("pk").in_bulk(ranker.rankings)
    ranker.rankings = {pk: ranking for pk, ranking in ranker.rankings.items() if pk in existing}
    ranker.gathered_under = {pk: head for pk, head in ranker.gathered_under.items() if {pk, head} <= existing.keys()}


def _stored_state(digest: Digest) -> list[Any]:
    return [*Digest.objects.filter(pk=digest.pk).values_list("version", "state"), *digest.entries.values()]


def plan_rebuild(digest: Digest, keep_all: bool = False) -> AbstractContextManager[DraftPlan]:
    """Select again from current data, around the entries that editors chose or, with `keep_all`, around all of them."""

    def make_plan() -> DraftPlan:
        entries = current_entries(digest.entries.all(), pool := prepare_rebuild(digest))
        kept = [entry for entry in entries if keep_all or entry.is_chosen]
        # A pinned story stands for its event, and is never gathered under another.
        candidates = pool.gather_events([Entry(story_id=entry.story_id, pinned=True) for entry in kept])
        kept_picks, kept_stories = build_entry_picks(pool, kept), {entry.story_id for entry in kept}
        others = [each for each in candidates if each.story not in kept_stories]
        picks = select_around_kept(kept_picks, others, pool.limits)
        return DraftPlan(pool, entries, kept, picks, choose_personal_links(pool, candidates, [*kept_picks, *picks]))

    return _planned(digest, make_plan)


def save_rebuild(digest: Digest, plan: DraftPlan) -> None:
    digest.save(update_fields=["built_at", "cutoff", "awaits_embeddings", "model_selection"])
    _store_entries(digest, plan)
    plan.pool.ranker.store()
    digest.personal_links.all().delete()
    PersonalLink.objects.bulk_create(plan.personal_links)
    # A story may have gained an item or a writeup while the solver ran.
    picked = Story.objects.filter(pk__in=[pick.candidate.story for pick in plan.picks])
    if changed_ids := set(picked.filter(changed_at__gt=digest.built_at).values_list("pk", flat=True)):
        sync_entries(digest, changed_ids)


def rerank_stories(digest: Digest) -> None:
    """Store every story's current points for the editor's list. The entries, `built_at` and `cutoff` do not change."""
    with plan_rebuild(copy(digest), keep_all=True) as plan:
        plan.pool.ranker.store()
        digest.reranked_at = plan.pool.digest.built_at
        digest.save(update_fields=["reranked_at"])


def prepare_rebuild(digest: Digest) -> CandidatePool:
    """Loads the candidates for a rebuild."""
    digest.built_at = timezone.now()
    digest.cutoff = _cutoff(digest.built_at)
    digest.awaits_embeddings = not digest.edition.is_sample and embeddings_are_pending()
    digest.refresh_from_db(fields=["model_selection"])
    pool = CandidatePool(digest, rank_afresh=True)
    pool.load_best()
    return pool


def _cutoff(now: datetime) -> datetime:
    """Items still in the pipeline were not considered, so the cutoff must leave them as new for the next issue."""
    unfinished = item_queue.waiting(Stage.NEW) | item_queue.waiting(Stage.READ) | item_queue.waiting(Stage.ASSESSED)
    return unfinished.filter(membership=None, back_catalogue=False).aggregate(at=Min("first_seen_at"))["at"] or now


def _store_entries(digest: Digest, plan: DraftPlan) -> None:
    stored = {row["id"]: row for row in digest.entries.values()}
    by_story = {entry.story_id: entry for entry in plan.entries}
    quick = choose_quick_links(digest.edition, plan.picks, plan.kept)
    rows = plan.kept + [
        _apply_pick(
            pick, by_story.get(story := pick.candidate.story) or Entry(digest=digest), plan.pool, story in quick
        )
        for pick in plan.picks
    ]
    drop_invalid_related_links(rows)
    for position, entry in enumerate(sort_around_kept(digest, rows, {entry.pk for entry in plan.kept})):
        entry.position = position
        if not entry.pk or any(getattr(entry, name) != value for name, value in stored[entry.pk].items()):
            entry.save()
            if position == 0:
                wake("images")
    texts = {entry.pk: (entry.title, entry.summary) for entry in rows}
    drop_stale_introduction(
        digest, [pk for pk, old in stored.items() if texts.get(pk) != (old["title"], old["summary"])]
    )
    digest.entries.exclude(pk__in=texts).delete()
    sync_entry_items(rows, plan.pool)
    keep_blocks_in_place(digest, rows, {pk: row["position"] for pk, row in stored.items()})
    copy_edition_blocks(digest)
    attach_corrections(digest)


def _apply_pick(pick: Pick, entry: Entry, pool: CandidatePool, quick: bool) -> Entry:
    fill_entry(entry, pool, pick.candidate.story, pick.lead.item)
    entry.section = Entry.Section.TOP if pick.top else Entry.Section.MAIN
    if not pick.candidate.native:
        entry.section, entry.summary, entry.summary_markdown = Entry.Section.OTHER_LANGUAGE, "", ""
    if quick:
        entry.section = Entry.Section.QUICK
    entry.from_reserve = pick.candidate.reserve
    entry.related = pool.list_related_links(pick.candidate.story)
    return entry
