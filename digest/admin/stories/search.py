"""Looks up stories by id or by words in their headlines."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from digest.editorial.audit import ActionRefused
from digest.models import Membership, Story

MAX_QUERY_WORDS = 8


def parse_id(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) < 19 else None


def resolve_story(text: str) -> Story:
    """The story with that id, or the one that it has been merged into."""
    story = Story.objects.filter(pk=parse_id(text) or 0).select_related("merged_into").first()
    if story is None:
        raise ActionRefused(_("That story no longer exists."))
    return story.merged_into or story


def search_stories(stories: QuerySet[Story], query: str) -> QuerySet[Story]:
    """The stories that have an item whose headline contains every word."""
    members = Membership.objects.all()
    for word in query[:200].replace("\0", " ").split()[:MAX_QUERY_WORDS]:
        members = members.filter(item__title__icontains=word)
    return stories.filter(pk__in=members.values("story"))
