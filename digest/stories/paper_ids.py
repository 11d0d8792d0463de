"""Finds the arXiv ids and DOIs that identify papers."""

import re

_ARXIV_NUMBER = r"(?P<arxiv>\d{4}\.\d{4,5})"
_DOI = r"(?P<doi>10\.\d{4,9}/[^\s?#\"<>]+?)(?:v\d+)?(?:\.full|\.pdf)?(?=[.,;)]*(?:[\s?#\"<>]|$))"
_IN_URL = re.compile(
    rf"(?:(?:ar|alpha)xiv\.org/(?:abs|pdf|html)/|huggingface\.co/papers/|10\.48550/arxiv\.){_ARXIV_NUMBER}"
    rf"|(?:doi\.org/|/doi/(?:abs/|full/|pdf/)?|rxiv\.org/content/)(?!10\.48550/){_DOI}",
    re.IGNORECASE,
)
_AS_LABEL = re.compile(rf"\barxiv:\s?{_ARXIV_NUMBER}|\bdoi:\s?{_DOI}", re.IGNORECASE)


def _format_id(match: re.Match[str]) -> str:
    return f"arxiv:{match['arxiv']}" if match["arxiv"] else f"doi:{match['doi'].lower()}"


def find_paper_id(url: str, text: str) -> str:
    """Return the id of the paper that is at `url`, or that `text` starts with, without its version; else ""."""
    match = _IN_URL.search(url) or _AS_LABEL.match(text)
    return _format_id(match) if match else ""


def find_cited_paper_ids(text: str) -> set[str]:
    """Return the ids of all papers that `text` links to or cites."""
    return {_format_id(match) for pattern in (_IN_URL, _AS_LABEL) for match in pattern.finditer(text)}
