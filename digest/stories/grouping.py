"""The pipeline step that groups assessed items into stories, and regroups recent ones."""

import time
from collections.abc import Collection, Sequence
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.leases import hold_lease
from aggregator.jobs.sweeps import stopping, wake
from digest.models import Membership
from digest.stories import embedding_download, review_queue, save_plan
from digest.stories.clustering import embeddings, feature_store
from digest.stories.clustering.candidate_index import WINDOW_HOURS, CandidateIndex
from digest.stories.clustering.documents import ArticleInput, extract_features
from digest.stories.clustering.pair_scores import PairScore, score_pairs
from digest.stories.clustering.plan import GroupingPlan
from digest.stories.clustering.weights import DEFAULT_WEIGHTS_PATH, GroupingWeights, read_weights
from digest.stories.current_state import load_grouping_state
from digest.stories.embedding_download import ensure_embedding_model
from digest.stories.locked import GROUPING_LEASE, REGROUP_WINDOW
from digest.stories.mentions import place_unclustered_items
from sources import item_queue
from sources.models import UNCLUSTERED_GENRES, Item, Stage

__all__ = ["ensure_embedding_model", "group_waiting", "regroup_recent", "sweep"]

WAIT_FOR_LEASE = 120
BATCH_SIZE = 250
MAX_UNCLUSTERED_BATCH_SIZE = 10_000
REGROUP_THRESHOLD = (
    0.3  # A story is regrouped when a new item matches one of its members with at least this probability.
)
REGROUP_SECONDS = 10
CUSTOM_WEIGHTS_FILE = "grouping-weights.json"


def current_weights() -> GroupingWeights:
    own = settings.DATA_DIR / CUSTOM_WEIGHTS_FILE
    return read_weights(own if own.exists() else DEFAULT_WEIGHTS_PATH)


def group_waiting(limit: int, *, embed: bool = True, is_sweep: bool = False) -> int:
    """Groups up to `limit` assessed articles, and then the waiting papers and mentions. Returns how many items.

    Without `embed`, the embedding model is not loaded.
    """
    handled = 0
    if not item_queue.waiting(Stage.ASSESSED).exists():
        return 0
    with hold_lease(GROUPING_LEASE, WAIT_FOR_LEASE) as held:
        while held and handled < limit and not stopping():
            if not (count := _cluster_batch(min(BATCH_SIZE, limit - handled), embed)):
                break
            handled += count
        # Every pass reads all recent items, so it waits for the articles, unless they never stop arriving.
        if held and not stopping() and (handled < limit or not _list_waiting_articles().exists() or is_sweep):
            handled += _place_unclustered_batch()
    wake("categories")
    wake("model")
    wake("learn")
    return handled


def _list_waiting_articles() -> QuerySet[Item]:
    return item_queue.waiting(Stage.ASSESSED).exclude(assessment__genre__in=UNCLUSTERED_GENRES)


def _cluster_batch(limit: int, embed: bool) -> int:
    items = item_queue.claim_items(Stage.ASSESSED, limit, _list_waiting_articles())
    for is_sample, ids in _split_sample_from_real([item.pk for item in items]):
        articles = feature_store.load_articles(ids)
        _store_features(list(articles.values()), is_sample, embed and not is_sample)
        window = _load_index(is_sample, articles)
        _assign_to_stories(window, articles, _score_documents(window, articles), is_sample, arriving=True)
    item_queue.advance(items, Stage.GROUPED)
    return len(items)


def _place_unclustered_batch() -> int:
    """It runs with no item waiting too, because new articles attract earlier mentions."""
    among = Item.objects.filter(assessment__genre__in=UNCLUSTERED_GENRES)
    items = item_queue.claim_items(Stage.ASSESSED, MAX_UNCLUSTERED_BATCH_SIZE, among)
    for is_sample, ids in _split_sample_from_real([item.pk for item in items]) or [(False, [])]:
        place_unclustered_items(ids, is_sample)
    item_queue.advance(items, Stage.GROUPED)
    return len(items)


def regroup_recent(*, embed: bool = True, seconds: float = float("inf")) -> bool:
    """Runs when the queue is empty: embeds items that lack vectors from the current embedding model, and regroups
    recent stories.

    Returns True if it stopped before finishing.
    """
    deadline = time.monotonic() + seconds
    with hold_lease(GROUPING_LEASE, WAIT_FOR_LEASE) as held:
        if held:
            review_queue.apply_llm_answers()
        while held and ((embed and _embed_outdated()) or _regroup_batch()):
            if time.monotonic() > deadline or stopping():
                return True
    return False


def sweep() -> bool:
    """Groups new items first, so that re-embedding after a change of embedding model never delays them for long."""
    embedding_download.start_download()
    return bool(group_waiting(4 * BATCH_SIZE, is_sweep=True)) or regroup_recent(seconds=REGROUP_SECONDS)


def _split_sample_from_real(ids: Collection[int]) -> list[tuple[bool, list[int]]]:
    """The sample's invented news is never compared with real news."""
    rows = list(Item.objects.filter(pk__in=ids).values_list("pk", "source__is_sample"))
    return [(realm, [pk for pk, own in rows if own == realm]) for realm in {realm for _, realm in rows}]


def _oldest_embedded() -> float:
    return (timezone.now() - timedelta(hours=WINDOW_HOURS)).timestamp() / 3600


def _store_features(articles: Sequence[ArticleInput], is_sample: bool, embed: bool) -> bool:
    """Returns whether any was embedded."""
    lexicon, key, oldest = feature_store.load_lexicon(), embedding_download.ready_model_key(), _oldest_embedded()
    reports = [extract_features(article, lexicon) for article in articles]
    # A new source brings years of old items, and comparing words is enough for those.
    embeddings.embed_documents(
        [pair for pair in zip(reports, articles, strict=True) if embed and pair[0].hour >= oldest]
    )
    feature_store.save_features(reports, is_sample, key)
    return any(report.vectors for report in reports)


def _load_index(is_sample: bool, including: Collection[int]) -> CandidateIndex:
    memory = (
        feature_store.WindowCache(True, "")
        if is_sample
        else feature_store.get_window_cache(False, embedding_download.ready_model_key())
    )
    return memory.catch_up(including)


def _score_documents(window: CandidateIndex, ids: Collection[int], known: Sequence[PairScore] = ()) -> list[PairScore]:
    return score_pairs(window, [window.reports[pk] for pk in sorted(ids)], current_weights(), known)


def _assign_to_stories(
    window: CandidateIndex, articles: dict[int, ArticleInput], links: list[PairScore], is_sample: bool, arriving: bool
) -> None:
    concerned = {*articles, *(member for link in links for member in (link.one, link.other))}
    plan = GroupingPlan(window, articles, links, load_grouping_state(concerned), current_weights())
    notes = save_plan.explain_plan(plan, articles, arriving)
    with editorial_transaction():
        # An editor may have merged, published or deleted something while the plan was being computed.
        standing, left = (
            load_grouping_state(concerned),
            Item.objects.filter(pk__in=articles).values_list("pk", flat=True),
        )
        if standing != plan.standing or len(left) != len(articles):
            plan = GroupingPlan(window, left, links, standing, current_weights())
            notes = save_plan.explain_plan(plan, articles, arriving)
        save_plan.apply_plan(plan, articles, notes, is_sample, arriving)


def _embed_outdated() -> bool:
    if not (key := embedding_download.ready_model_key()):
        return False
    stale = (
        feature_store.recent_features(False).filter(hour__gte=_oldest_embedded()).exclude(model=key).filter(alone="")
    )
    ids = list(stale.order_by("-seen_at").values_list("pk", flat=True)[:BATCH_SIZE])
    if not (ids and _store_features(list(feature_store.load_articles(ids).values()), False, True)):
        return False
    Membership.objects.filter(item__in=ids, item__first_seen_at__gte=timezone.now() - REGROUP_WINDOW).update(
        unsettled=True
    )
    return True


def _regroup_batch() -> bool:
    """Regroups a batch of items marked `unsettled`, together with their stories and the stories that they may belong
    to.
    """
    unsettled = list(Membership.objects.filter(unsettled=True).values_list("pk", flat=True).order_by("pk")[:BATCH_SIZE])
    # The mark is cleared first, so that a batch which kills the worker is not retried for ever.
    Membership.objects.filter(pk__in=unsettled).update(unsettled=False)
    for is_sample, ids in _split_sample_from_real(unsettled):
        window = _load_index(is_sample, ids)
        active = _with_movable_story_members(window, ids)
        links = _score_documents(window, active)
        near = {item for link in links if link.chance >= REGROUP_THRESHOLD for item in (link.one, link.other)}
        articles = feature_store.load_articles(active | _with_movable_story_members(window, near))
        _assign_to_stories(
            window, articles, _score_documents(window, articles.keys() - active, links), is_sample, arriving=False
        )
    return bool(unsettled)


def _with_movable_story_members(window: CandidateIndex, ids: Collection[int]) -> set[int]:
    groups = load_grouping_state(ids).groups.values()
    found = (group.members.intersection(ids) if group.fixed else group.members for group in groups)
    return {member for members in found for member in members if member in window.reports}
