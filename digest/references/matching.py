"""Finds our story for each link that a reference printed: by its address, or else by its headline."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

from aggregator.db.bulk import chunks
from aggregator.text.language import language_of
from digest.models import Membership, Signature
from digest.stories import embedding_download
from digest.stories.clustering import embeddings, feature_store
from digest.stories.clustering.candidate_index import CandidateIndex
from digest.stories.clustering.documents import ArticleInput, ClusterDocument, extract_features
from digest.stories.clustering.pair_scores import score_pairs
from digest.stories.grouping import current_weights
from sources.models import Alias, Source
from sources.newsletters.split import NewsletterLink
from sources.parsing.url_utils import is_home_page, url_key

# Below this, most matches on three real mornings were another story about the same product.
MIN_PROBABILITY = 0.85
# A page such as a changelog keeps its address, so an article that we collected long ago is not the one meant.
MAX_AGE_BY_ADDRESS = timedelta(days=30)
# A newsletter's stories are about this old when it goes out.
USUAL_AGE = timedelta(hours=12)
MAX_ARTICLES = 20_000


def match_links(
    links: Sequence[NewsletterLink], published_at: datetime, since: datetime, until: datetime
) -> list[int | None]:
    """For each link, the id of an article in the matching story. Headlines are compared from `since` to `until`."""
    by_address = match_addresses(links, published_at - MAX_AGE_BY_ADDRESS)
    titles = {place: link.title for place, link in enumerate(links) if place not in by_address}
    matches = by_address | match_headlines(titles, published_at, since, until)
    return [matches.get(place) for place in range(len(links))]


def match_addresses(links: Sequence[NewsletterLink], since: datetime) -> dict[int, int]:
    keys = {place: url_key(link.url) for place, link in enumerate(links) if link.url and not is_home_page(link.url)}
    ours = Alias.objects.filter(item__news_at__gte=since, item__membership__story__is_sample=False)
    ours = ours.exclude(item__source__is_reference=True, item__back_catalogue=True)
    items: dict[str, int] = {}
    for some in chunks(list(keys.values())):
        items |= dict(ours.filter(key__in=some).values_list("key", "item"))
    return {place: items[key] for place, key in keys.items() if key in items}


def match_headlines(
    titles: Mapping[int, str], published_at: datetime, since: datetime, until: datetime
) -> dict[int, int]:
    """Scores each headline against our articles as grouping would, without storing it."""
    if not (titles and (articles := _load_articles(since, until))):
        return {}
    hour, lexicon = (published_at - USUAL_AGE).timestamp() / 3600, feature_store.load_lexicon()
    # Negative ids, so that they differ from every article's.
    inputs = [ArticleInput(-1 - n, title, language=language_of(title), hour=hour) for n, title in titles.items()]
    headlines = [extract_features(each, lexicon) for each in inputs]
    embeddings.embed_documents(list(zip(headlines, inputs, strict=True)))
    index = CandidateIndex()
    index.update([*articles, *headlines])
    probabilities: dict[int, dict[int, float]] = defaultdict(dict)
    for pair in score_pairs(index, headlines, current_weights()):
        if pair.one < 0 < pair.other:
            probabilities[-1 - pair.one][pair.other] = 0 if pair.conflict else pair.timeless
    story_of: dict[int, int] = {}
    for some in chunks(list({item for own in probabilities.values() for item in own})):
        story_of |= dict(Membership.objects.filter(item__in=some).values_list("item", "story"))
    return {place: item for place, own in probabilities.items() if (item := best_article(own, story_of))}


def best_article(probabilities: Mapping[int, float], story_of: Mapping[int, int]) -> int | None:
    """The most similar article of the story in which the most articles report the headline's event."""
    stories: dict[int, dict[int, float]] = defaultdict(dict)
    for item, probability in probabilities.items():
        if item in story_of:
            stories[story_of[item]][item] = probability
    sure = [members for members in stories.values() if max(members.values()) >= MIN_PROBABILITY]
    best = max(sure, key=lambda members: sum(members.values()), default={})
    return max(best, key=best.__getitem__, default=None)


def _load_articles(since: datetime, until: datetime) -> list[ClusterDocument]:
    hours = (since.timestamp() / 3600, until.timestamp() / 3600)
    rows = Signature.objects.filter(is_sample=False, hour__range=hours)
    rows = rows.exclude(source__in=Source.objects.filter(is_reference=True).values("pk")).order_by("-hour")
    articles, current_model = [], embedding_download.ready_model_key()
    for model, item, *values in rows.values_list("model", "item", *feature_store.COLUMNS)[:MAX_ARTICLES]:
        articles.append(article := ClusterDocument(item, *values))
        article.vectors = article.vectors if model == current_model else b""
    return articles
