"""Finds an image for each draft's top story among its credited articles, and fetches it."""

import logging
from datetime import timedelta

from django.utils import timezone

from aggregator import http
from aggregator.db.locks import editorial_transaction
from aggregator.jobs.leases import RELEASED, claim
from aggregator.jobs.sweeps import stopping
from digest.images.resize import MAX_IMAGE_BYTES, BadImage, Resized, resize_image
from digest.models import Digest, Entry, StoredImage
from sources.adapters.base import ParseError
from sources.fetch.clients import has_untrusted_urls
from sources.fetch.politeness import check_robots_txt
from sources.fulltext.fetch import fetch_article
from sources.models import Item, Source

MAX_ARTICLES = 3
MAX_ATTEMPTS = 3
RETRY_AFTER = timedelta(minutes=5)
IMAGE_SECONDS = 20
# Smaller images are icons and thumbnails. Other shapes are banners and portraits, which would fill a phone's screen.
MIN_WIDTH, ASPECT_RATIOS = 480, (1.0, 3.2)
# An image that this many of a source's recent articles share is its logo or placeholder.
PLACEHOLDER_USES, RECENT_ARTICLES = 3, 200
logger = logging.getLogger(__name__)


class TryLater(Exception):
    """The server failed or asked us to slow down."""


def sweep() -> None:
    """The "images" sweep. An approved issue gets no image that its publisher has not seen."""
    for digest in Digest.objects.filter(state=Digest.State.DRAFT):
        if not stopping():
            illustrate_top_story(digest)


def illustrate_top_story(digest: Digest) -> None:
    """Gives the top story the first usable image of its articles, unless an editor has uploaded or removed one."""
    automatic = digest.entries.filter(
        image_by_editor=False, digest__state=Digest.State.DRAFT, digest__edition__source_images=True
    )
    if entry := automatic.filter(section=Entry.Section.TOP, position=0).first():
        image = next(filter(None, (_image_of(*each) for each in _articles(entry))), None)
        if image != entry.image_id:
            with editorial_transaction():
                automatic.filter(pk=entry.pk).update(image=image)


def _articles(entry: Entry) -> list[tuple[Item, str]]:
    """The articles that may supply the image, each with the name to credit."""
    allowed = entry.items.filter(source__use_images=True, source__is_sample=False).exclude(url="")
    items = {item.url: item for item in allowed.select_related("source")}
    links = [link for link in entry.links if link["url"] in items and not link.get("doubtful")]
    return [(items[link["url"]], link["source"]) for link in links[:MAX_ARTICLES]]


def _image_of(item: Item, credit: str) -> int | None:
    """The id of the article's stored image. It is fetched once, however many drafts want it."""
    rows = StoredImage.objects.filter(article_url=item.url)
    if not rows.exists():
        StoredImage.objects.create(article_url=item.url, source=item.source, credit=credit[:200])
    for row in claim(rows.filter(width=0, attempts__lt=MAX_ATTEMPTS), 1, RETRY_AFTER):
        try:
            resized = _fetch(item)
        except (http.HttpError, TryLater, ParseError) as fault:
            logger.info("No image was fetched for item %s: %s", item.pk, fault)
            again = isinstance(fault, TryLater) or (isinstance(fault, http.HttpError) and not fault.refused)
            outcome = {"next_try_at": timezone.now() + RETRY_AFTER} if again else {"attempts": MAX_ATTEMPTS}
        else:
            outcome = vars(resized) if resized else {"attempts": MAX_ATTEMPTS}
        rows.filter(pk=row.pk, lease=row.lease).update(**outcome, **RELEASED)
    return rows.filter(width__gt=0).values_list("pk", flat=True).first()


def _fetch(item: Item) -> Resized | None:
    """The feed's image if it is usable, or else the one that the article's page names for sharing."""
    if resized := _download(item.image_url, item.source):
        return resized
    if item.source.full_text == Source.FullText.NEVER:
        return None
    on_page = fetch_article(item.source, item.url, item.title).article.image
    return _download(on_page, item.source) if on_page != item.image_url else None


def _download(url: str, source: Source) -> Resized | None:
    recent = source.items.order_by("-news_at").values_list("image_url", flat=True)[:RECENT_ARTICLES]
    if not url or list(recent).count(url) >= PLACEHOLDER_USES:
        return None
    is_untrusted = has_untrusted_urls(source)
    try:
        check_robots_txt(url, source.proxy, is_untrusted=is_untrusted)
        reply = http.get(
            url,
            headers={"Accept": "image/*"},
            proxy=source.proxy,
            max_bytes=MAX_IMAGE_BYTES,
            seconds=IMAGE_SECONDS,
            is_untrusted=is_untrusted,
        )
        if reply.status == 429 or reply.status >= 500:
            raise TryLater(reply.status)
        resized = resize_image(reply.body if reply.ok else b"")
    except http.HttpError as fault:
        if not fault.refused:
            raise
        return None
    except BadImage:
        return None
    narrowest, widest = ASPECT_RATIOS
    return resized if resized.width >= MIN_WIDTH and narrowest <= resized.width / resized.height <= widest else None
