"""Builds the shortlist from which the LLM selects a draft's stories."""

from collections import Counter

from digest.compose.candidates import CandidatePool
from digest.compose.entry_sync import current_entries
from digest.compose.history import RESERVE_WINDOW
from digest.compose.reasons import find_floor_error
from digest.compose.types import Candidate
from digest.llm.shortlist import Shortlist, ShortlistedStory
from digest.models import Digest, Entry, Exclusion
from sources.models import MENTION_GENRES

SHORTLIST_SIZE, MAX_LOADED = 120, 400
# Posts and threads are so many that they would crowd out the articles.
MAX_MENTION_STORIES = 30
# Of those that the ranker gathered under one story, this many are listed, in case they are about something else.
MAX_GATHERED_MENTIONS = 2
MAX_CREDITS, MAX_PRINTED, MAX_EDITS = 5, 60, 15


def build_shortlist(digest: Digest) -> Shortlist:
    """Return the ranker's best stories that editors and their rules allow."""
    pool = CandidatePool(digest)
    entries = current_entries(digest.entries.all(), pool)
    pool.load_best_stored(MAX_LOADED)
    candidates = sorted(pool.candidates(entries), key=lambda each: (each.reserve, -each.points, each.story))
    allowed = [each for each in candidates if each.pinned or _is_allowed(each, pool)]
    mentions = [each for each in allowed if pool.dossiers[each.story].reports[0].genre in MENTION_GENRES]
    gathered_counts, separate = Counter[int | None](), []
    for each in mentions:
        gathered_counts[each.gathered_under] += 1
        if not each.gathered_under or gathered_counts[each.gathered_under] <= MAX_GATHERED_MENTIONS:
            separate.append(each.story)
    left_out = {each.story for each in mentions if not each.pinned} - set(separate[:MAX_MENTION_STORIES])
    chosen = [each for each in allowed if each.story not in left_out][: max(SHORTLIST_SIZE, 2 * pool.limits.max_size)]
    printed = [pk for pk in pool.memory.entries if pool.memory.is_recent(pk)]
    printed.sort(key=lambda pk: (-pool.memory.issue_of(pk).date.toordinal(), pk))
    recent = {"digest__edition": digest.edition, "digest__date__gte": digest.date - RESERVE_WINDOW}
    kept = Entry.objects.filter(pinned=True, **recent).order_by("-id").values_list("title", flat=True)
    cut = Exclusion.objects.filter(**recent).order_by("-id").values_list("item__title", flat=True)
    return Shortlist(
        digest.edition,
        [_describe_story(each, pool, gathered_counts[each.story]) for each in chosen],
        pool.limits.min_size,
        pool.limits.max_size,
        [pool.memory.entries[pk]["title"] for pk in printed[:MAX_PRINTED]],
        list(kept[:MAX_EDITS]),
        list(cut[:MAX_EDITS]),
    )


def _is_allowed(candidate: Candidate, pool: CandidatePool) -> bool:
    is_held_back = candidate.is_demoted and find_floor_error(candidate, pool.limits)
    return not (candidate.barred or is_held_back) and pool.limits.quotas[candidate.category].maximum > 0


def _describe_story(candidate: Candidate, pool: CandidatePool, gathered_count: int) -> ShortlistedStory:
    dossier = pool.dossiers[candidate.story]
    main = dossier.report(candidate.leads[0].item) or dossier.reports[0]
    others = [report for report in dossier.credited(main) if report.id != main.id][:MAX_CREDITS]
    return ShortlistedStory(
        item=main.id,
        source_count=candidate.voices,
        mention_count=len(dossier.mentions) + gathered_count,
        editor_points=round(pool.ranker.rankings[candidate.story].parts.get("editors", 0)),
        is_pinned=candidate.pinned or candidate.is_pinned_by_rule,
        outlets=list(dict.fromkeys(report.outlet for report in others if report.outlet != main.outlet)),
        credits={report.id: report.headline for report in others if not report.duplicate_of},
    )
