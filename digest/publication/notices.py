"""Corrections and withdrawals, for the feeds that list articles and stories."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from digest.models import Correction, Story
from digest.publication.issues import NoticeRecord, notice_of, notice_rows
from digest.publication.taxonomy import Taxonomy
from sources.models import Item

MOST_WITHDRAWALS = 50


@dataclass(frozen=True)
class Withdrawal:
    story_id: int
    # One of the story's articles that the feed had listed, the printed one if possible.
    item_id: int
    notice: NoticeRecord


def _by_story(kind: str, story_ids: Collection[int]) -> dict[int, list[NoticeRecord]]:
    """A notice that several issues carry is given once."""
    rows = notice_rows(Q(kind=kind, entry__lead__membership__story__in=story_ids), "entry__lead__membership__story")
    found: dict[int, dict[str, NoticeRecord]] = defaultdict(dict)
    for row in rows:
        notice = notice_of(row)
        found[row[-1]].setdefault(notice.text, notice)
    return {story: list(notices.values()) for story, notices in found.items()}


def corrections_by_story(story_ids: Collection[int]) -> dict[int, list[NoticeRecord]]:
    return _by_story(Correction.Kind.CORRECTION, story_ids)


def withdrawals_since(since: datetime | None, words: Taxonomy, kind: str = "", slug: str = "") -> list[Withdrawal]:
    """Of all stories, of the "selected" ones, or of those with an article in a "tag" or a "category"."""
    made = Correction.objects.filter(kind=Correction.Kind.WITHDRAWAL, **{"made_at__gte": since} if since else {})
    printed = dict(made.order_by("-made_at").values_list("entry__lead", "entry__lead__membership__story"))
    stories = Story.objects.filter(pk__in=list(printed.values())[:MOST_WITHDRAWALS], withdrawn_at__isnull=False)
    articles = Item.objects.filter(membership__story__in=stories)
    if kind == "selected":
        articles = articles.filter(membership__story__selected=True)
    elif kind == "tag":
        articles = articles.filter(taggings__tag__slug=slug, taggings__removed=False)
    elif kind == "category":
        articles = articles.filter(assessment__category__in=words.family(slug))
    listed: dict[int, int] = {}
    for story, item in articles.order_by("id").values_list("membership__story", "id"):
        if item in printed or story not in listed:
            listed[story] = item
    notices = _by_story(Correction.Kind.WITHDRAWAL, listed)
    return [
        Withdrawal(story, item, notices[story][-1].with_headline())
        for story, item in listed.items()
        if story in notices
    ]
