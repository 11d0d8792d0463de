"""Hugging Face's daily papers. They link to arXiv, so a paper that comes from both is one article."""

from sources.adapters.adapter import Adapter, SourcePreset
from sources.adapters.arxiv import as_abstracts
from sources.adapters.base import FeedPage, FetchedDocument
from sources.adapters.json_path import load_json
from sources.adapters.json_rows import read_rows, rows_at

MAPPING = {
    "id": "paper.id",
    "title": "title|paper.title",
    "link": "https://arxiv.org/abs/{paper.id}",
    "text": "summary|paper.summary",
    "author": "paper.authors.0.name",
    "date": "paper.submittedOnDailyAt|publishedAt",
    "image": "thumbnail",
    "points": "paper.upvotes",
    "comments": "numComments",
}


def read(document: FetchedDocument) -> FeedPage:
    return as_abstracts(read_rows(rows_at(load_json(document), ""), MAPPING, document))


def from_site_url(path: list[str], query: dict[str, str]) -> SourcePreset | None:
    if path[:1] != ["papers"]:
        return None
    return SourcePreset("https://huggingface.co/api/daily_papers", "Hugging Face papers")


ADAPTER = Adapter(
    kind="huggingface",
    genre="paper",
    parse=read,
    url_pattern=r"/api/daily_papers",
    sites=("huggingface.co",),
    from_site_url=from_site_url,
    is_aggregator=True,
)
