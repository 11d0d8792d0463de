"""Proposes categories from the collected stories. The `think` worker runs it, because it holds the embedding model."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from statistics import mode
from typing import Any

from django.utils import timezone

from aggregator.jobs.models import Progress
from aggregator.llm.embeddings import download
from aggregator.text.language import language_of
from digest.assess.field_changes import WINDOW
from digest.assess.meaning_categories import read_vectors
from digest.field.groups import Array, Group, propose_groups, word_vectors
from digest.field.keywords import Terms, telling_terms, terms_of
from digest.models import FieldProposal, Membership, Signature, Story
from digest.stories.embedding_download import PROGRESS_NAME, embeddings_are_pending, ready_model_key
from sources.item_queue import MAX_ATTEMPTS
from sources.models import Item, Stage
from sources.tasks import pollable_sources
lazy from aggregator.llm.embeddings import encoder
lazy from digest.field.naming import improve_with_model

MIN_STORIES, MAX_STORIES = 12, 2000
KEYWORDS_PER_GROUP, GROUP_PRECISION = 12, 0.6
# The time allowed for new sources' first fetch and for the embedding model. Collected articles are always waited for.
COLLECTION_TIMEOUT = timedelta(minutes=10)


@dataclass(frozen=True)
class CollectionProgress:
    unfetched_source_count: int
    grouped_count: int
    article_count: int
    awaits_embeddings: bool

    @property
    def is_complete(self) -> bool:
        return not (self.unfetched_source_count or self.awaits_embeddings) and self.grouped_count == self.article_count


def get_collection_progress(proposal: FieldProposal) -> CollectionProgress:
    """Articles that arrive after COLLECTION_TIMEOUT are not counted, so that a busy source cannot delay `proposal`."""
    now, deadline = timezone.now(), proposal.asked_at + COLLECTION_TIMEOUT
    unfetched = pollable_sources().filter(last_fetch_at=None, next_poll_at__lte=now)
    articles = Item.objects.filter(first_seen_at__range=(proposal.asked_at - WINDOW, deadline))
    queued = articles.filter(stage__in=[Stage.NEW, Stage.READ, Stage.ASSESSED], attempts__lt=MAX_ATTEMPTS)
    article_count = articles.count()
    return CollectionProgress(
        unfetched_source_count=unfetched.count() if now < deadline else 0,
        grouped_count=article_count - queued.count(),
        article_count=article_count,
        awaits_embeddings=now < deadline and embeddings_are_pending() and not _has_download_failed(),
    )


def _has_download_failed() -> bool:
    return Progress.objects.filter(name=PROGRESS_NAME, state=Progress.State.FAILED).exists()


def make_proposal() -> None:
    """The "field" sweep. It does nothing unless a publisher has asked."""
    asked = FieldProposal.objects.filter(groups__isnull=True).first()
    if not (asked and get_collection_progress(asked).is_complete):
        return
    headlines = _recent_headlines()
    groups = _groups(asked.description, headlines) if len(headlines) >= MIN_STORIES else []
    FieldProposal.objects.filter(pk=asked.pk).update(groups=improve_with_model(asked.description, groups, headlines))


def _recent_headlines() -> dict[int, str]:
    """Each story's headline, by the id of its main article."""
    stories = Story.objects.filter(first_seen_at__gte=timezone.now() - WINDOW, is_sample=False, is_roundup=False)
    usable = stories.filter(merged_into=None, lead__source__enabled=True, lead__assessment__rejected=False)
    return dict(usable.order_by("-news_at", "-pk").values_list("lead", "title")[:MAX_STORIES])


def headlines_of(items: Collection[int]) -> dict[int, str]:
    return dict(Membership.objects.filter(item__in=items).values_list("item", "headline"))


def stored_vectors(items: Collection[int]) -> tuple[list[int], Array]:
    """Those of the articles that have a vector from the current embedding model, and their vectors."""
    rows = dict(Signature.objects.filter(pk__in=items, model=ready_model_key() or "none").values_list("pk", "vectors"))
    return list(rows), read_vectors(list(rows.values())) if rows else None  # type: ignore[return-value]


def _groups(description: str, headlines: dict[int, str]) -> list[dict[str, Any]]:
    terms = {item: terms_of(headline) for item, headline in headlines.items()}
    items, vectors = stored_vectors(headlines)
    found = None
    # If the newest stories have no vectors yet, the remaining ones may all be about the old field.
    if len(items) >= MIN_STORIES and not embeddings_are_pending():
        with suppress(download.EmbeddingUnavailable):
            found = propose_groups(vectors, encoder.load(download.folder()).encode([description])[0])
    if found is None:
        items, found = list(terms), propose_groups(*word_vectors(list(terms.values()), terms_of(description)))
    return [_described(group, items, terms) for group in found]


def _described(group: Group, items: Sequence[int], terms: dict[int, Terms]) -> dict[str, Any]:
    own = dict.fromkeys(items[row] for row in group.rows)
    inside, outside = [terms[item] for item in own], [terms[item] for item in items if item not in own]
    keywords = telling_terms(inside, outside, KEYWORDS_PER_GROUP, GROUP_PRECISION)
    keywords = keywords or telling_terms(inside, outside, KEYWORDS_PER_GROUP // 4, GROUP_PRECISION / 4)
    is_chinese = mode(language_of(" ".join(terms.values())) == "zh" for terms in inside)
    in_language = [word for word in keywords if (language_of(word) == "zh") == is_chinese]
    name = ("、" if is_chinese else ", ").join((in_language or keywords or [*inside[0].values(), "?"])[:2])[:80]
    texts = {"name": name[0].upper() + name[1:], "name_zh": "", "description": ""}
    return texts | {"keywords": keywords, "in_field": group.in_field, "items": list(own)}
