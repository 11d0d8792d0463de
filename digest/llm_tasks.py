"""Runs LLM tasks, from the sweep or in the foreground.

With no LLM configured, it makes no calls and loads no LLM code.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from aggregator.jobs.shares import WHOLE, Share, model_job
from aggregator.spending.breakers import delete_unused_breakers
from aggregator.spending.budgets import clear_budget_alerts
from aggregator.spending.models import Account, Budget, Receipt
from aggregator.spending.receipts import mark_abandoned
from digest.models import Batch, Digest, Entry, Membership, Origin, Purpose, Question, SelectionStage, Writeup
lazy from digest.assess.pipeline import index_tags
lazy from digest.compose.entry_text import refresh_drafts
lazy from digest.compose.shortlist import build_shortlist
lazy from digest.editorial import draft_entries
lazy from digest.editorial.audit import ActionRefused
lazy from digest.llm.base import TaskCallbacks
lazy from digest.llm.runner import run_llm_round
lazy from digest.llm.selection import SELECTION_TIMEOUT, is_edited_since_build
lazy from digest.stories.denormalize import refresh_stories
lazy from digest.stories.review_queue import apply_llm_answers

WAIT_FOR_LEASE = 600
# One sweep makes up to this many calls of each kind for each concurrent call that is allowed.
CALLS_PER_SLOT = 4
SHORT_PAUSE = timedelta(seconds=61)
DRAFT_PURPOSES = (Purpose.SELECT, Purpose.WRITE, Purpose.BRIEF, Purpose.VERIFY, Purpose.INTRODUCE)
logger = logging.getLogger(__name__)


def sweep() -> bool:
    clear_budget_alerts(Budget.objects.filter(empty_until__lte=timezone.now()))
    delete_unused_breakers(Account.MODEL, [provider.service for provider in settings.LLM_PROVIDERS])
    _drop_stale_text()
    if not settings.LLM_PROVIDERS:
        return False

    with model_job().hold_any() as share:
        if not share:
            return False
        _mark_lost_calls(share)
        most_calls = CALLS_PER_SLOT * share.of(settings.LLM_CONCURRENCY)
        return bool(run_llm_round(build_callbacks(), most_calls=most_calls, share=share).settled)


def run_llm_tasks(progress: Callable[[int, int], None] | None = None) -> None:
    """Run all the LLM work that is due.

    It waits out a short rate limit, but not a breaker, a budget or an unknown call.
    """
    if not settings.LLM_PROVIDERS:
        return

    _drop_stale_text()
    most = 0

    def tick() -> None:
        nonlocal most
        if progress:
            left = Question.objects.filter(done=False).count()
            progress((most := max(most, left)) - left, most)

    with _hold_llm_lease(WAIT_FOR_LEASE) as ours:
        Batch.objects.update(next_try_at=timezone.now())
        while ours and (tally := run_llm_round(build_callbacks(), tick=tick)).settled:
            if tally.halted_until and (pause := tally.halted_until - timezone.now()) < SHORT_PAUSE:
                time.sleep(max(0, pause.total_seconds()))


def introduce(digest: Digest) -> None:
    """Have the LLM select a new draft's stories, write and verify their text, and then write its introduction.

    If the sweep is running, leave it to that.
    """
    if not settings.LLM_PROVIDERS or digest.state != Digest.State.DRAFT:
        return

    with _hold_llm_lease(0) as ours:
        while ours and run_llm_round(build_callbacks(), DRAFT_PURPOSES, urgent=True).settled:
            _drop_stale_text()
    digest.refresh_from_db()


@contextmanager
def _hold_llm_lease(wait: float) -> Iterator[bool]:
    with model_job().hold_all(wait) as ours:
        if ours:
            _mark_lost_calls(WHOLE)
        yield ours


def _mark_lost_calls(share: Share) -> None:
    """With nobody else at work, calls still in flight were made by a process that has died."""
    calls = Receipt.objects.filter(account=Account.MODEL, purpose__in=Purpose.values, state=Receipt.State.SENT)
    if (ids := list(calls.values_list("pk", flat=True))) and not model_job().others_are_working(share):
        mark_abandoned(calls.filter(pk__in=ids))


def build_callbacks() -> TaskCallbacks:

    def rescored(item_ids: Collection[int]) -> None:
        refresh_stories(Membership.objects.filter(item__in=item_ids).values_list("story", flat=True))

    return TaskCallbacks(rescored, _refresh_rewritten_stories, apply_llm_answers, build_shortlist, _apply_selections)


def _apply_selections(stage: SelectionStage) -> None:
    """Rebuild the drafts whose selection is at `stage`.

    A second rebuild, after writing, places the picks that lacked a summary or a text in the edition's language.
    """
    for digest in Digest.objects.filter(state=Digest.State.DRAFT, model_selection__stage=stage.value):
        drafts, selection = Digest.objects.filter(pk=digest.pk), digest.model_selection
        try:
            if stage == SelectionStage.ANSWERED or _has_unplaced_text(digest):
                draft_entries.rebuild(None, digest, None)
        except ActionRefused as error:
            logger.warning("The draft of %s could not be rebuilt with the LLM's selection: %s", digest, error)
            drafts.update(model_selection={})
            continue
        # The rebuild discards a selection that later news has outdated.
        if digest.model_selection:
            next_stage = SelectionStage.DRAFTED if stage == SelectionStage.ANSWERED else SelectionStage.WRITTEN
            drafts.update(model_selection=selection | {"stage": next_stage, "built_at": digest.built_at.isoformat()})


def _has_unplaced_text(digest: Digest) -> bool:
    if timezone.now() - digest.built_at > SELECTION_TIMEOUT or is_edited_since_build(digest):
        return False
    picks = [verdict["item"] for verdict in digest.model_selection["verdicts"] if "rank" in verdict]
    written = Writeup.objects.filter(story__members__item__in=picks, language=digest.edition.language)
    placed = digest.entries.filter(section__in=[Entry.Section.TOP, Entry.Section.MAIN]).exclude(story=None)
    is_translated = ~Q(story__leads__has_key=digest.edition.language)
    return written.filter(is_translated | ~Q(story__in=placed.values("story")), written_at__gt=digest.built_at).exists()


def _refresh_rewritten_stories(story_ids: Collection[int]) -> None:
    refresh_drafts(story_ids)
    index_tags(list(Membership.objects.filter(story__in=story_ids).values_list("item", flat=True)))


def _drop_stale_text() -> None:
    """Delete outdated LLM text in drafts, so that it is written and verified again from the entry's present sources.

    Grouping can move an item out of an entry's story, and does not update drafts.
    """
    drafted = Entry.objects.filter(digest__state=Digest.State.DRAFT, story__isnull=False)
    entries = drafted.filter(origin=Origin.MODEL)
    Writeup.objects.drop_stale(list(entries.values_list("story", flat=True)))
    linked_items = defaultdict(list)
    for story, language, links in drafted.values_list("story", "digest__edition__language", "links"):
        linked_items[story, language].append({link.get("item") for link in links})
    for writeup in Writeup.objects.filter(origin=Origin.MODEL, story__in=drafted.values("story")):
        linked = linked_items[writeup.story_id, writeup.language]
        if linked and all(item_ids - {None} and not writeup.rests_on(item_ids) for item_ids in linked):
            writeup.delete()
    text = Writeup.objects.filter(story=OuterRef("story"), language=OuterRef("digest__edition__language"))
    if bare := list(entries.exclude(Exists(text.filter(origin=Origin.MODEL))).values_list("story", flat=True)):
        _refresh_rewritten_stories(bare)
