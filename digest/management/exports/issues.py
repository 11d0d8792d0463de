"""Every issue with its entries and blocks, drafts too."""

from collections.abc import Iterator
from typing import Any

from digest.models import Digest, Entry
from digest.publication.issues import issue_record
from digest.publication.taxonomy import Taxonomy

BLOCK_FIELDS = ("kind", "title", "url", "text", "markdown", "credit", "level", "image_url", "image_credit")


def rows() -> Iterator[dict[str, Any]]:
    issues = Digest.objects.select_related("edition").prefetch_related("entries__category__parent")
    words = Taxonomy()
    for issue in issues.order_by("date", "edition").iterator(100):
        record = issue_record(issue, words)
        primary_urls = {each.id: each.primary_source.url for each in record.entries if each.primary_source}
        yield {
            "edition": issue.edition.slug,
            "date": issue.date,
            "state": issue.state,
            "path": issue.path,
            "introduction": issue.introduction,
            "entries": [
                {
                    "story": entry.story_id,
                    "section": entry.section,
                    "title": entry.title,
                    "summary": "" if entry.section == Entry.Section.QUICK else entry.summary,
                    "category": entry.category.top.name if entry.category else None,
                    "source": entry.source_url,
                    "links": [link["url"] for link in entry.links],
                    "primary_source": primary_urls.get(entry.pk),
                }
                for entry in issue.entries.all()
                if not entry.withdrawn_at
            ],
            "subject": issue.subject,
            "preheader": issue.preheader,
            "blocks": [
                {name: getattr(block, name) for name in BLOCK_FIELDS} | {"story": block.story_id}
                for block in record.blocks
            ],
        }
