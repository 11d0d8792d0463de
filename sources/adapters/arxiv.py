"""arXiv's query API, which answers in Atom."""

import re
from urllib.parse import urlencode

from aggregator.text.messages import stored_message
from sources.adapters import feed
from sources.adapters.adapter import Adapter, SourcePreset
from sources.adapters.base import FeedPage, FetchedDocument, ParseError
from sources.fetch.clients import FeedClient
from sources.parsing.url_utils import with_query


def read(document: FetchedDocument) -> FeedPage:
    page = feed.read(document)
    if page.entries and "/api/errors" in page.entries[0].guid:
        raise ParseError(
            stored_message("The service answered with an error: %(error)s", error=page.entries[0].text[:200])
        )
    start, total = (_count(document.body, name) for name in (b"startIndex", b"totalResults"))
    if page.entries and start + len(page.entries) < total:
        page.next = with_query(document.url, start=start + len(page.entries))
    page.title = "arXiv"
    return as_abstracts(page)


def _count(body: bytes, name: bytes) -> int:
    found = re.search(rb"<opensearch:%s[^>]*>(\d{1,9})<" % name, body)
    return int(found[1]) if found else 0


def as_abstracts(page: FeedPage) -> FeedPage:
    for entry in page.entries:
        entry.text, entry.whole = " ".join(entry.text.split()), True  # Abstracts come hard-wrapped.
    return page


def from_site_url(path: list[str], query: dict[str, str]) -> SourcePreset | None:
    match path:
        case ["list" | "archive", subject, *_]:
            words, name = f"cat:{subject}" + ("" if "." in subject else "*"), subject
        case ["search", *_] if "query" in query:
            words, name = " AND ".join(f"all:{word}" for word in query["query"].split()), query["query"]
        case _:
            return None
    search = urlencode(
        {"search_query": words, "sortBy": "submittedDate", "sortOrder": "descending", "max_results": 100}
    )
    return SourcePreset(f"https://export.arxiv.org/api/query?{search}", f"arXiv {name}")


ADAPTER = Adapter(
    kind="arxiv",
    genre="paper",
    parse=read,
    client=FeedClient,
    url_pattern=r"arxiv\.org/api/query\?",
    sites=("arxiv.org",),
    from_site_url=from_site_url,
)
