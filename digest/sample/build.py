"""Builds the sample issue, without the network, an LLM or the embedding model."""

import tomllib
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from django.utils import timezone
from django.utils.feedgenerator import Rss201rev2Feed
from django.utils.html import linebreaks

from digest.assess.pipeline import assess_waiting
from digest.editorial import draft_entries
from digest.editorial.approve import approve, publish
from digest.editorial.sample import remove_sample
from digest.models import SAMPLE_EDITION, Digest, Edition, InstalledPart, Publication
from digest.packs.catalog import installed_manifest
from digest.packs.loader import DEFAULT
from digest.stories.grouping import group_waiting, regroup_recent
from sources.ingest.store import ingest_response
from sources.models import Item, Source
from sources.tasks import read_waiting

SAMPLE_MARKER = "sample"
BATCH_LIMIT = 1000


def create_sample_once() -> None:
    """Create the sample once, and only in an installation with no sources or issues of its own and the default pack."""
    real = Source.objects.filter(is_sample=False).exists() or Digest.objects.filter(edition__is_sample=False).exists()
    if real or installed_manifest().get("id") != DEFAULT or InstalledPart.objects.filter(name=SAMPLE_MARKER).exists():
        return
    _create_sample()
    InstalledPart.objects.create(name=SAMPLE_MARKER)


def match_sample_language() -> None:
    """Make the sample again if the publication's language has changed, unless real news has begun to arrive."""
    outdated = Edition.objects.filter(is_sample=True).exclude(language=Publication.current().language)
    if outdated.exists() and not Item.objects.filter(source__is_sample=False).exists():
        _create_sample()


def _create_sample() -> None:
    # Also removes anything that an interrupted start left behind.
    remove_sample(None)
    now, publication = timezone.now(), Publication.current()
    feeds = Path(__file__).with_name("feeds-zh.toml" if publication.language == "zh" else "feeds.toml")
    for slug, outlet in tomllib.loads(feeds.read_text("utf-8")).items():
        reports = outlet.pop("reports")
        source = Source.objects.create(url=f"https://{slug}.example/feed", is_sample=True, **outlet)
        ingest_response(source, _feed(source, reports, now), now)
    read_waiting(BATCH_LIMIT)
    assess_waiting(BATCH_LIMIT)
    group_waiting(BATCH_LIMIT, embed=False)
    regroup_recent(embed=False)
    edition = Edition.objects.create(
        slug=SAMPLE_EDITION, name=publication.name, language=publication.language, is_sample=True, enabled=False
    )
    digest = draft_entries.build(None, edition, timezone.localdate(now, publication.zone))
    approve(None, digest)
    publish(None, digest)


def _feed(source: Source, reports: list[dict[str, Any]], now: datetime) -> bytes:
    home = source.url.removesuffix("feed")
    feed = Rss201rev2Feed(source.name, home, "")
    for number, report in enumerate(reports, 1):
        published = now - timedelta(hours=report["hours"])
        feed.add_item(
            report["title"], f"{home}{number}", linebreaks(report["text"], autoescape=True), pubdate=published
        )
    return feed.writeString("utf-8").encode()
