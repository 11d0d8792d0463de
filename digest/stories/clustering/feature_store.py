"""Stores items' grouping features, and caches the last two weeks of them in memory between batches."""

import json
import secrets
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import fields
from datetime import timedelta
from functools import lru_cache

from django.db.models import QuerySet
from django.db.models.functions import Left
from django.utils import timezone

from digest.models import Signature, Tag
from digest.packs.aliases import pack_aliases
from digest.stories.clustering.candidate_index import WINDOW_HOURS, CandidateIndex
from digest.stories.clustering.documents import SKETCH_TEXT_CHARS, ArticleInput, ClusterDocument
from digest.stories.clustering.terms import Lexicon
from sources.models import Item, OutboundLink

COLUMNS = [field.name for field in fields(ClusterDocument) if field.name != "id"]
BATCH_SIZE = 2000


def load_lexicon() -> Lexicon:
    """The pack's aliases, and the two names of each company that editors have made a tag."""
    companies = Tag.objects.filter(kind=Tag.Kind.COMPANY).exclude(name_zh="").values_list("name", "name_zh")
    return _lexicon(json.dumps(pack_aliases()), tuple(companies))


@lru_cache(maxsize=1)
def _lexicon(aliases: str, companies: tuple[tuple[str, str], ...]) -> Lexicon:
    found = Lexicon(json.loads(aliases))
    for name, name_zh in companies:
        found.learn(name, name_zh)
    return found


def load_articles(ids: Collection[int]) -> dict[int, ArticleInput]:
    rows = Item.objects.filter(pk__in=ids).select_related("source").defer("rule_notes")
    urls_by_item = defaultdict(list)
    for item_id, url in OutboundLink.objects.filter(item__in=ids).values_list("item", "url"):
        urls_by_item[item_id].append(url)
    return {
        item.pk: ArticleInput(
            id=item.pk,
            title=item.title,
            text=item.text or item.lead,
            source=item.source_id,
            outlet=str(item.source),
            language=item.language,
            hour=item.news_at.timestamp() / 3600,
            url=item.url,
            original_url=item.original_url,
            is_teaser=item.is_teaser,
            outbound_urls=tuple(urls_by_item[item.pk]),
        )
        for item in rows.annotate(text=Left("body__text", SKETCH_TEXT_CHARS))
    }


def save_features(reports: Sequence[ClusterDocument], is_sample: bool, model: str) -> None:
    rows = [
        Signature(
            item_id=report.id,
            stamp=secrets.randbits(63),
            seen_at=timezone.now(),
            is_sample=is_sample,
            model=model if report.vectors else "",
            **{name: getattr(report, name) for name in COLUMNS},
        )
        for report in reports
    ]
    changing = ["stamp", "model", *COLUMNS]
    Signature.objects.bulk_create(rows, update_conflicts=True, update_fields=changing, unique_fields=["item"])


def recent_features(is_sample: bool) -> QuerySet[Signature]:
    since = timezone.now() - timedelta(hours=WINDOW_HOURS)
    return Signature.objects.filter(is_sample__in=[is_sample], seen_at__gte=since)


class WindowCache:
    """A candidate index kept in sync with the stored features.

    It holds only vectors from the embedding model `model`.
    """

    def __init__(self, is_sample: bool, model: str) -> None:
        self.window, self.is_sample, self.model = CandidateIndex(), is_sample, model
        self._items: dict[int, int] = {}  # Item ids, by the stamp of their stored features.

    def catch_up(self, also: Collection[int] = ()) -> CandidateIndex:
        """Syncs the index with the database.

        `also` are items to include however old, along with the originals that they reprint.
        """
        own = Signature.objects.filter(pk__in=also)
        originals = Signature.objects.filter(address__in=own.exclude(original=0).values("original"))
        wanted = (recent_features(self.is_sample), own, originals.filter(is_sample=self.is_sample))
        stamps = {stamp for rows in wanted for stamp in rows.values_list("stamp", flat=True)}
        new = self._read(list(stamps - self._items.keys()))
        gone = [self._items.pop(stamp) for stamp in self._items.keys() - stamps]
        self._items |= {stamp: report.id for stamp, report in new.items()}
        self.window.update(sorted(new.values(), key=lambda report: report.id), gone)
        return self.window

    def _read(self, stamps: list[int]) -> dict[int, ClusterDocument]:
        reports = {}
        for start in range(0, len(stamps), BATCH_SIZE):
            rows = Signature.objects.filter(stamp__in=stamps[start : start + BATCH_SIZE])
            for stamp, model, item, *values in rows.values_list("stamp", "model", "item", *COLUMNS):
                reports[stamp] = report = ClusterDocument(item, *values)
                report.vectors = report.vectors if model == self.model else b""
        return reports


@lru_cache(maxsize=1)
def get_window_cache(is_sample: bool, model: str) -> WindowCache:
    return WindowCache(is_sample, model)
