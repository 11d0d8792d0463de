"""Queries for the LLM's queue: which items it may be asked about, and how many questions are open."""

from collections.abc import Collection
from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from digest.models import URGENT_PRIORITY, Batch, Digest, Entry, Origin, Practice, Purpose, Question, Writeup
from sources.item_queue import MAX_ATTEMPTS
from sources.models import Item, Stage

RECENT = timedelta(hours=48)


def recent_items() -> QuerySet[Item]:
    return Item.objects.filter(
        stage=Stage.GROUPED,
        # This is always true, but it lets the index on stage, attempts and time skip the old items.
        attempts__in=range(MAX_ATTEMPTS + 1),
        news_at__gte=timezone.now() - RECENT,
        back_catalogue=False,
        source__is_sample=False,
        assessment__rejected=False,
    )


def original_items() -> QuerySet[Item]:
    """Recent items, except duplicates that can reuse their original's results."""
    original = OuterRef("membership__duplicate_of")
    return recent_items().exclude(Exists(recent_items().filter(pk=original, membership__duplicate_of=None)))


def unasked_items(purpose: str, items: QuerySet[Item]) -> QuerySet[Item]:
    """The items that have not been asked about under their current headline."""
    return items.exclude(Exists(Question.objects.filter(purpose=purpose, item=OuterRef("pk"), mark=OuterRef("title"))))


def list_drafted_entries() -> QuerySet[Entry]:
    """The entries of drafts, except those of a draft that the LLM's selection is about to replace."""
    selecting = Question.objects.filter(purpose=Purpose.SELECT, done=False).exclude(batch__failures__gt=0)
    ids = [int(subject.removeprefix("issue ")) for subject in selecting.values_list("subject", flat=True)]
    entries = Entry.objects.filter(digest__state=Digest.State.DRAFT, digest__edition__is_sample=False)
    return entries.exclude(digest__in=ids).exclude(story=None)


def is_writing_for_drafts() -> bool:
    """Whether a draft waits for its selection or for an entry's text. Calls that are failing are not waited for."""
    waiting = Question.objects.filter(done=False, priority__gte=URGENT_PRIORITY).exclude(batch__failures__gt=0)
    return waiting.filter(Q(purpose=Purpose.SELECT) | Q(story__isnull=False)).exists()


def count_open_questions() -> int:
    """The number of open questions, including items that have not been sent to the LLM yet."""
    if not settings.LLM_PROVIDERS:
        return 0
    unscreened = unasked_items(Purpose.SCREEN, original_items()).count() if Practice.current().every_article else 0
    return Question.objects.filter(done=False).count() + unscreened


def reset_llm_results(item_ids: Collection[int]) -> None:
    """Deletes LLM results so that these items are scored, and their stories written, again.

    An unchanged request is answered from its receipt.
    """
    Question.objects.filter(item__in=item_ids, batch=None).delete()
    Writeup.objects.filter(origin=Origin.MODEL, story__members__item__in=item_ids).delete()


def delete_old_questions() -> None:
    Question.objects.filter(asked_at__lt=timezone.now() - RECENT).delete()
    Batch.objects.filter(questions=None).delete()
