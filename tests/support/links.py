"""Builders for items with outbound links. All names are invented."""

from itertools import count

from digest.assess.pipeline import assess_waiting
from sources.discovery.follow import follow_links
from sources.models import Item, Source
from sources.tasks import read_waiting
from tests.support.collection import ago, html, ingest_entries
from tests.support.stories import group

HEADLINE = "Borealis releases Kestrel 2, an open language model for coding agents"
TEXT = (
    "Borealis released Kestrel 2 on Tuesday, an open language model that is trained for coding agents. "
    "The model resolves most of the tasks in a public benchmark, and its weights are free to download."
)
_numbers = count()


def build_page(published=None, head="", body=""):
    date = f"<meta property=article:published_time content={published.isoformat()}>" if published else ""
    article = f"<article><h1>{HEADLINE}</h1>{body}<p>{TEXT}</p></article>"
    return html(article, f"<title>{HEADLINE} | Borealis</title>{date}{head}")


def add_linking_item(*urls, title="wow, this is a big deal", text="", path="status/1", date=None, **source_fields):
    """Ingest one entry that links to `urls`, from a new source whose pages are never requested."""
    site = f"http://site{next(_numbers)}.example"
    source = Source.objects.create(url=f"{site}/feed", **{"name": f"@{site[7:]}"} | source_fields)
    anchors = " ".join(f'<a href="{url}">here</a>' for url in urls)
    entry = {"title": title, "link": f"{site}/{path}", "description": f"<p>{text or title} {anchors}</p>"}
    ingest_entries(source, entry | {"pubDate": date or ago(hours=2)})
    source.items.update(page_due=False)
    return Item.objects.get(source=source)


def run_pipeline():
    follow_links()
    read_waiting(100)
    assess_waiting(100)
    group()
