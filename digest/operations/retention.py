"""Prunes old data. Anything that was published, saved or edited is kept in full."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import reduce
from operator import or_
from typing import Any

from django.contrib.sessions.models import Session
from django.db.models import CharField, Exists, Model, OuterRef, Q, QuerySet, Value
from django.db.models.functions import Cast, Concat
from django_q.models import Task

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.models import Alert, Lease
from aggregator.jobs.sweeps import stopping
from aggregator.spending.models import Receipt
from digest.delivery.mail.transport import mail_folder
from digest.models import (
    DRAFT_CANDIDATES_KEPT,
    Decision,
    DraftCandidate,
    Housekeeping,
    Membership,
    Signature,
    StoredImage,
    Story,
)
from digest.models.housekeeping import FEWEST_DAYS
from digest.operations.indexing import batches, index_text
from sources.models import Body, FetchRun, Item, Stage

MONTH, YEAR = timedelta(days=FEWEST_DAYS), timedelta(days=365)
# Models that only describe an item or a story, each with the condition under which a row is an editor's work. A
# reference from any other model prevents pruning, so a model that is added later errs on the side of keeping.
DERIVED_MODELS: dict[str, Q | None] = {
    "sources.alias": None,
    "sources.body": None,
    "sources.outboundlink": None,
    "sources.sighting": None,
    "digest.assessment": Q(editor_rejected__isnull=False)
    | Q(editor_category__isnull=False)
    | Q(editor_genre__isnull=False),
    "digest.doubt": ~Q(answer=""),
    "digest.draftcandidate": None,
    "digest.fact": None,
    "digest.membership": Q(locked=True),
    "digest.personallink": None,
    "digest.question": None,
    "digest.referencepick": None,
    "digest.relation": None,
    "digest.signature": None,
    "digest.story": Q(follows_locked=True),
    "digest.tagging": Q(by="editor") | Q(removed=True),
    "digest.topicmatch": None,
    "digest.watchmatch": None,
}
logger = logging.getLogger(__name__)


def _is_referenced(model: type[Model]) -> Q:
    """A condition that matches rows which the history names, or which anything other than derived data refers to."""
    links: list[Any] = [f for f in model._meta.get_fields(include_hidden=True) if f.auto_created and not f.concrete]
    named = Decision.objects.filter(target_type=model._meta.label_lower, target_id=Cast(OuterRef("pk"), CharField()))
    tests = [Q(Exists(named))]
    # A many-to-many field is met a second time, as its table's foreign key.
    for link in (each for each in links if not each.many_to_many):
        if (condition := DERIVED_MODELS.get(link.related_model._meta.label_lower, Q())) is not None:
            rows = link.related_model._base_manager.filter(condition, **{link.field.name: OuterRef("pk")})
            tests.append(Q(Exists(rows)))
    return reduce(or_, tests)


def kept_stories(ids: list[int]) -> set[int]:
    """Return the stories to keep.

    A story is kept whole if it, one of its items or a story merged into it must be kept.
    """
    own = _is_referenced(Story) | Q(withdrawn_at__isnull=False) | Q(follows_locked=True)
    unfinished = ~Q(stage=Stage.GROUPED)
    return {
        *Story.objects.filter(own, pk__in=ids).values_list("pk", flat=True),
        *Story.objects.filter(own, merged_into__in=ids).values_list("merged_into", flat=True),
        *Item.objects.filter(_is_referenced(Item) | unfinished, membership__story__in=ids).values_list(
            "membership__story", flat=True
        ),
    }


def _prunable_items(ids: list[int]) -> list[int]:
    story_of = dict(Membership.objects.filter(item__in=ids).values_list("item", "story"))
    kept = kept_stories(list(set(story_of.values())))
    return [item for item, story in story_of.items() if story not in kept]


def _drop_text(ids: list[int]) -> int:
    loose = _prunable_items(ids)
    Body.objects.filter(pk__in=loose).delete()
    # The site offers the full text of any item with a non-zero text_length, so reset it.
    Item.objects.filter(pk__in=loose).update(text_length=0, is_teaser=False, page_due=False)
    index_text(loose)
    return len(loose)


def _drop_vectors(ids: list[int]) -> int:
    return Signature.objects.filter(pk__in=_prunable_items(ids)).delete()[0]


def _drop_stories(ids: list[int]) -> int:
    """Delete stories and their items.

    The aliases stay, so that a feed which still lists the items does not add them again.
    """
    loose = set(ids) - kept_stories(ids)
    Item.objects.filter(membership__story__in=loose).delete()
    Story.objects.filter(Q(pk__in=loose) | Q(merged_into__in=loose)).delete()
    return len(loose)


def _drop_replies(ids: list[int]) -> int:
    # Change the key too, or the same request would reuse the empty reply as its answer.
    return Receipt.objects.filter(pk__in=ids).update(reply="", key=Concat(Value("pruned "), Cast("pk", CharField())))


def _drop_runs(ids: list[int]) -> int:
    return FetchRun.objects.filter(pk__in=ids).delete()[0]


def _drop_images(ids: list[int]) -> int:
    return StoredImage.objects.filter(pk__in=ids, entries=None, blocks=None).defer("jpeg").delete()[0]


def _prune_in_batches(rows: QuerySet[Any], drop: Callable[[list[int]], int]) -> int:
    dropped = 0
    for ids in batches(rows):
        if stopping():
            break
        began = time.monotonic()
        # Checked and dropped in one transaction, so that nothing an editor saves meanwhile is lost.
        with editorial_transaction():
            dropped += drop(ids)
        # Pause between batches. SQLite's waiting writers only poll for the lock, and would otherwise never find it
        # free.
        time.sleep(min(time.monotonic() - began, 0.15))
    return dropped


def prune(now: datetime) -> Counter[str]:
    """Prune old data and return the count removed of each kind."""
    limits, gone = Housekeeping.current(), Counter[str]()
    if limits.story_days:
        before = now - timedelta(days=limits.story_days)
        later = Membership.objects.filter(story=OuterRef("pk"), item__first_seen_at__gte=before)
        old = Story.objects.filter(~Exists(later), first_seen_at__lt=before, merged_into=None)
        gone["stories"] = _prune_in_batches(old.filter(selected=False, is_sample=False), _drop_stories)
    if limits.text_days:
        before = now - timedelta(days=limits.text_days)
        # Text that a source permits us to show is a page of the site, so it is kept.
        texts = Body.objects.filter(item__first_seen_at__lt=before, item__source__permits_full_text=False)
        gone["texts"] = _prune_in_batches(texts, _drop_text)
        gone["replies"] = _prune_in_batches(Receipt.objects.filter(sent_at__lt=before).exclude(reply=""), _drop_replies)
    gone["vectors"] = _prune_in_batches(Signature.objects.filter(seen_at__lt=now - MONTH), _drop_vectors)
    gone["runs"] = _prune_in_batches(FetchRun.objects.filter(at__lt=now - MONTH - timedelta(days=1)), _drop_runs)
    unused = StoredImage.objects.filter(created_at__lt=now - MONTH, entries=None, blocks=None)
    gone["images"] = _prune_in_batches(unused, _drop_images)
    _delete_expired(now)
    if gone.total():
        logger.info("Pruned %s.", ", ".join(f"{kind}: {count}" for kind, count in gone.items()))
    return +gone


def _delete_expired(now: datetime) -> None:
    DraftCandidate.objects.filter(digest__built_at__lt=now - DRAFT_CANDIDATES_KEPT).delete()
    Session.objects.filter(expire_date__lt=now).delete()
    Alert.objects.filter(resolved_at__lt=now - YEAR).delete()
    Task.objects.filter(stopped__lt=now - MONTH).delete()
    # Some leases are named after a host, and each new container is a new host.
    Lease.objects.filter(expires_at__lt=now - MONTH).delete()
    for message in mail_folder().glob("*.eml"):
        if message.stat().st_mtime < (now - MONTH).timestamp():
            message.unlink(missing_ok=True)
