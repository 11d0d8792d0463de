"""Takes a stored morning through the pipeline's pure steps up to clustering, which is the slow part, and caches it."""

import gzip
import json
import pickle
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from aggregator.text.language import language_of
from digest.assess.keyword_classifier import KeywordClassifier
from digest.classification.genres import detect_feed_genre, detect_genre
from digest.models import Standard, Tag
from digest.ranking.heuristic import score_factors, total_score
from digest.stories.clustering.documents import ArticleInput
from digest.stories.clustering.pair_scores import score_pairs
from digest.stories.clustering.plan import GroupingPlan, GroupingState
from digest.stories.grouping import current_weights
from digest.stories.training.dataset import LabelledArticle, build_day
from sources.models import UNCLUSTERED_GENRES, Item, Source

NOW = datetime(2027, 1, 1, 6, tzinfo=UTC)
# The rows' times are spread over this period, so that none is too old for a first fetch.
PERIOD = timedelta(hours=20)


@dataclass
class CollectedItem:
    row: dict
    news_at: datetime
    sources: list[int]
    language: str
    genre: str = ""
    factor_score: int = 0
    names_company: bool = False
    is_promotion: bool = False
    # The index of the first item of its cluster, or None for a genre that is not clustered.
    cluster: int | None = None
    vectors: bytes = b""


def read_rows(path):
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [{"text": ""} | json.loads(line) for line in content.split(b"\n") if line]


def load_items(path, cache_directory):
    cache_path = cache_directory / f"{path.parent.name}-{path.name[:10]}.pickle"
    if not cache_path.exists():
        items = _create_items(read_rows(path))
        _assess_items(items)
        _cluster_items(items)
        cache_path.write_bytes(pickle.dumps(items))
    return pickle.loads(cache_path.read_bytes())


def _create_items(rows):
    """Sources that carried one URL share an item."""
    times = [datetime.fromisoformat(row["published"]) for row in rows]
    newest, span = max(times), max(times) - min(times)
    source_ids = {name: index for index, name in enumerate(sorted({row["source"] for row in rows}))}
    items = {}
    for row, published in zip(rows, times, strict=True):
        news_at, language = NOW - PERIOD * ((newest - published) / span), language_of(row["title"])
        item = items.setdefault(row["url"], CollectedItem(row, news_at, [], language))
        item.sources.append(source_ids[row["source"]])
    return list(items.values())


def _assess_items(items):
    """URLs are left out, so that no genre or category comes from a site's name."""
    standard, samples = Standard.current(), defaultdict(list)
    classifier = KeywordClassifier(standard)
    companies = set(Tag.objects.filter(kind=Tag.Kind.COMPANY).values_list("pk", flat=True))
    for item in items:
        samples[item.row["source"]].append((item.row["title"], item.row["text"]))
    feed_genres = {name: detect_feed_genre(name, entries[:30]) for name, entries in samples.items()}
    source = Source()
    for item in items:
        title, text = item.row["title"], item.row["text"]
        reading = classifier.read(title, text)
        unsaved = Item(source=source, language=item.language, text_length=len(text), news_at=item.news_at)
        item.factor_score = total_score(score_factors(unsaved, reading, standard, NOW))
        item.is_promotion = bool(reading.promotion_words)
        item.names_company = any(is_central and tag in companies for tag, is_central in reading.tags.items())
        item.genre = str(detect_genre(title, text, "", feed_genres[item.row["source"]]))


def _cluster_items(items):
    articles = [
        ArticleInput(index, item.row["title"], item.row["text"], item.sources[0], "", item.language, hour)
        for index, item in enumerate(items)
        if item.genre not in UNCLUSTERED_GENRES and (hour := item.news_at.timestamp() / 3600)
    ]
    if not articles:
        return
    window, weights = (
        build_day([LabelledArticle(article, None) for article in articles]).window(True),
        current_weights(),
    )
    links = score_pairs(window, list(window.reports.values()), weights)
    for index, cluster in GroupingPlan(window, window.reports, links, GroupingState({}), weights).home.items():
        items[index].cluster, items[index].vectors = min(cluster.members), window.reports[index].vectors
