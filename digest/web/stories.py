"""A story's page."""

from collections.abc import Iterable
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render

from digest.publication.issues import NoticeRecord
from digest.publication.stories import StoryRecord
from digest.publication.story_detail import StoryDetail, load_story_detail, merged_into, withdrawals
from digest.publication.story_page import build_story_page
from digest.publication.taxonomy import Taxonomy
from digest.web.locale import get_reader_edition, site_for_request
from digest.web.meta_tags import PageMeta, absolute_url


def story(request: HttpRequest, pk: int) -> HttpResponse:
    if found := load_story_detail(pk, words := Taxonomy()):
        page = build_story_page(found, get_reader_edition(request), words)
        record = page.story
        head = PageMeta(
            title=record.title,
            path=record.path,
            description=record.summary,
            has_image=True,
            indexed=not record.is_sample,
            linked_data=_linked_data(record, found, site_for_request(request).name),
        )
        context = {
            "head": head,
            "page": page,
            "story": record,
            "is_sample": record.is_sample,
            "primary_source": found.primary_source,
            "tags": found.tags,
            "corrections": _deduplicate_notices(found.corrections),
        }
        return render(request, "site/story.html", context)
    if (notices := withdrawals(pk)) is not None:
        return render(request, "site/withdrawn.html", {"notices": _deduplicate_notices(notices)}, status=410)
    if heir := merged_into(pk):
        # Not permanent, since a merge can be undone.
        return HttpResponseRedirect(f"/stories/{heir}/")
    raise Http404


def _deduplicate_notices(notices: Iterable[NoticeRecord]) -> list[NoticeRecord]:
    """Return one notice for each text, since every edition that printed the story has its own copy."""
    return list({notice.text: notice for notice in notices}.values())


def _linked_data(record: StoryRecord, found: StoryDetail, publisher: str) -> dict[str, Any]:
    us = {"@type": "Organization", "name": publisher}
    return {
        "@type": "NewsArticle",
        "headline": record.title,
        "description": record.summary,
        "inLanguage": record.language,
        "datePublished": record.news_at.isoformat(),
        "dateModified": record.changed_at.isoformat(),
        "image": absolute_url(f"{record.path}share.png"),
        "author": us,
        "publisher": us,
        "isBasedOn": [report.url for report in found.reports if report.url][:10],
        "correction": [notice.text for notice in found.corrections],
    }
