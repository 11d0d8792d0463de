"""Finds or stores a single article from a URL that an editor enters."""

from django.utils import timezone

from aggregator.db.locks import editorial_transaction
from aggregator.http import HttpError
from aggregator.text.messages import stored_message
from aggregator.text.normalize import one_line
from sources import item_queue
from sources.adapters import links
from sources.adapters.base import FeedEntry, ParseError
from sources.catalog.importer import normalize_source_url
from sources.fulltext.extract import ExtractedArticle
from sources.fulltext.fetch import FetchedArticle, fetch_article
from sources.ingest.parse import prepare_entries
from sources.ingest.store import store_entries
from sources.models import Item, Source, Stage, Tier
from sources.parsing.url_utils import clean_url, site_domain, url_key
from sources.rules.apply import evaluate_rules, save_rule_results


def find_item(url: str) -> Item | None:
    """Return the item that was seen under this URL, in any spelling."""
    try:
        url = clean_url(normalize_source_url(url))
    except ValueError:
        return None
    return Item.objects.filter(aliases__key=url_key(url)).first() or Item.objects.filter(url=url).first()


def store_link(typed: str, title: str = "") -> Item:
    """Fetch the page and store it as an item. With a `title`, it is stored even if the page cannot be read.

    Raises HttpError or ParseError.
    """
    url, title = clean_url(normalize_source_url(typed)), one_line(title)
    try:
        read = fetch_article(Source(url=url, kind=links.ADAPTER.kind), url, title)
    except HttpError, ParseError:
        if not title:
            raise
        read = FetchedArticle(ExtractedArticle())
    article, url = read.article, read.url or url
    if not (title or article.title):
        raise ParseError(stored_message("The page has no headline that could be read."))
    entry = FeedEntry(
        url, title or article.title, article.text, published=article.published, image=article.image, whole=True
    )
    with editorial_transaction():
        if item := find_item(url):
            return item
        # One source per site, so that the issue credits the outlet. Its tier is core, because an editor chose the link.
        defaults = {"name": site_domain(url)[:200], "kind": links.ADAPTER.kind, "tier": Tier.CORE}
        source = Source.objects.get_or_create(url=f"links:{site_domain(url)}", defaults=defaults)[0]
        store_entries(source, prepare_entries([entry], source.pk), timezone.now())
        if (item := find_item(url)) is None:
            raise ParseError(
                stored_message("That article was collected long ago, and the clean-up has since deleted it.")
            )
        save_rule_results(evaluate_rules([item.pk]))
        item_queue.restart(Item.objects.filter(pk=item.pk), Stage.READ)
    item.refresh_from_db()
    return item
