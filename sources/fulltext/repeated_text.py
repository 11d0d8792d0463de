"""Removes boilerplate from items' text: sentences that a site repeats under unrelated headlines."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from aggregator.text.sentences import sentences
from sources import search
from sources.fulltext.extract import weighted_length
from sources.fulltext.topic import overlap, share, terms
from sources.ingest.update import text_columns
from sources.models import Body, Item, Source
from sources.parsing.url_utils import hash_of, site_domain

MIN_ARTICLES = 3
EARLIER_ARTICLES_COMPARED = 10
MAX_REMEMBERED = 200
_SHORTEST_SENTENCE = 25
# Boilerplate stands before or after an article, so only this many paragraphs at each end are examined.
_PARAGRAPHS_AT_EACH_END = 6
_LONGEST_PARAGRAPH = 3000
_MAX_COMPARED = 30
# Each batch compares the same earlier articles again.
_get_headline_terms = lru_cache(maxsize=4096)(terms)


@dataclass(frozen=True)
class _Article:
    pk: int
    site: str
    headline: set[str]
    text: str


@dataclass
class Removals:
    """The new text of each changed item, and the boilerplate hashes of each source that has new ones."""

    texts: dict[int, str] = field(default_factory=dict)
    hashes: dict[int, list[str]] = field(default_factory=dict)


def find_repeated_text(items: Iterable[Item], new_texts: Mapping[int, str]) -> Removals:
    """Only reads. `new_texts` are the pages' texts that are about to replace stored ones."""
    by_source, removals = defaultdict[Source, set[int]](set), Removals()
    for item in items:
        if not (item.source.is_sample or item.back_catalogue):
            by_source[item.source].add(item.pk)
    articles_by_source = _load_articles(by_source, new_texts)
    for source, ids in by_source.items():
        articles, known = articles_by_source.get(source.pk, []), dict.fromkeys(source.boilerplate)
        for article in articles:
            if article.pk in ids:
                others = [other for other in articles if other.site == article.site and other is not article]
                text = _without_repeats(article, others[:_MAX_COMPARED], known)
                if text != article.text:
                    removals.texts[article.pk] = text
        if len(known) > len(source.boilerplate):
            removals.hashes[source.pk] = list(known)[-MAX_REMEMBERED:]
    return removals


def remove_repeated_text(removals: Removals, ids: Collection[int]) -> None:
    """Save the removals for these items. The hashes are kept because a stored text no longer shows what it repeated."""
    changed = {pk: text for pk, text in removals.texts.items() if pk in ids}
    for pk, text in changed.items():
        Body.objects.filter(pk=pk).update(text=text)
        Item.objects.filter(pk=pk).update(**text_columns(text))
    if changed:
        titles = Item.objects.filter(pk__in=changed).values_list("pk", "title")
        search.reindex({pk: (title, changed[pk]) for pk, title in titles})
    for pk, hashes in removals.hashes.items():
        Source.objects.filter(pk=pk).update(boilerplate=hashes)


def _load_articles(by_source: Mapping[Source, set[int]], new_texts: Mapping[int, str]) -> dict[int, list[_Article]]:
    """Return for each source id the given items, and then its latest other ones. Both are sorted newest first."""
    given = {pk for ids in by_source.values() for pk in ids}
    earlier = []
    for source, ids in by_source.items():
        latest = Item.objects.filter(source=source).order_by("-news_at", "-id").values_list("pk", flat=True)
        others = [pk for pk in latest[: len(ids) + EARLIER_ARTICLES_COMPARED] if pk not in ids]
        earlier += others[:EARLIER_ARTICLES_COMPARED]
    rows = Item.objects.filter(pk__in=[*given, *earlier]).order_by("-news_at", "-id")
    articles = defaultdict(list)
    for pk, source_id, url, title, text in rows.values_list("pk", "source", "url", "title", "body__text"):
        article = _Article(pk, site_domain(url), _get_headline_terms(title), new_texts.get(pk) or text or "")
        articles[source_id].append(article)
    return {pk: sorted(own, key=lambda article: article.pk not in given) for pk, own in articles.items()}


def _without_repeats(article: _Article, others: list[_Article], known: dict[str, None]) -> str:
    """Adds the hash of each newly found sentence to `known`."""
    lines = article.text.split("\n")
    for place, line in enumerate(lines):
        if min(place, len(lines) - 1 - place) >= _PARAGRAPHS_AT_EACH_END or len(line) > _LONGEST_PARAGRAPH:
            continue
        for sentence in sentences(line):
            key = hash_of(article.site, sentence)
            if (key in known or _is_repeated(sentence, article, others)) and not _is_news(sentence, article):
                known[key] = None
                lines[place] = " ".join(lines[place].replace(sentence, "").split())
    return "\n".join(filter(None, lines))


def _is_news(sentence: str, article: _Article) -> bool:
    return share(article.headline, terms(sentence)) >= 0.5


def _is_repeated(sentence: str, article: _Article, others: list[_Article]) -> bool:
    """Updates of one story share their paragraphs, so articles with similar headlines count once."""
    if weighted_length(sentence) < _SHORTEST_SENTENCE:
        return False
    unrelated = [article]
    for other in others:
        if sentence in other.text and all(overlap(other.headline, each.headline) < 0.5 for each in unrelated):
            unrelated.append(other)
    return len(unrelated) >= MIN_ARTICLES and not any(_is_news(sentence, each) for each in unrelated)
