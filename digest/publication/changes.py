"""The change feed: stories that changed since a given time, for API clients that keep a copy."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from django.db.models import Q
from django.utils import timezone

from digest.models import Entry, Story
from digest.publication import querysets
from digest.publication.issues import issue_path
from digest.publication.paging import cursor_of, parse_cursor
from digest.publication.stories import StoryRecord, stories_by_id
from digest.publication.taxonomy import Taxonomy

# A change gets its timestamp before it is committed, and a writer may wait a minute for the lock.
LATE_COMMITS = timedelta(minutes=2)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class StoryChange:
    story_id: int
    changed_at: datetime
    state: Literal["public", "merged", "withdrawn", "removed"]
    merged_into: int | None
    story: StoryRecord | None
    item_ids: tuple[int, ...]
    issue_paths: tuple[str, ...]


@dataclass(frozen=True)
class StoryChanges:
    changes: tuple[StoryChange, ...]
    cursor: str
    more: bool


def changes(since: datetime | None, cursor: str, size: int) -> StoryChanges:
    """Oldest first. The last page's cursor steps back a little, so a change may be listed twice but never missed."""
    now = timezone.now()
    moment, pk = parse_cursor(cursor) if cursor else (min(max(since or EPOCH, EPOCH), now), 0)
    rows = Story.objects.filter(Q(changed_at__gte=moment), Q(changed_at__gt=moment) | Q(pk__gt=pk), is_sample=False)
    found = list(
        rows.order_by("changed_at", "id").values_list("changed_at", "id", "merged_into", "withdrawn_at")[: size + 1]
    )
    more, found = len(found) > size, found[:size]
    ids = [row[1] for row in found]
    public = {story.id: story for story in stories_by_id(ids, Taxonomy())}
    members = list(
        querysets.items().filter(membership__story__in=ids).order_by("id").values_list("membership__story", "id")
    )
    entries = Entry.objects.filter(querysets.is_public_issue("digest__"), story__in=ids)
    printed = list(entries.values_list("story", "digest__edition__slug", "digest__date"))
    listed = tuple(
        StoryChange(
            story_id=story,
            changed_at=changed_at,
            state="public" if story in public else "withdrawn" if withdrawn else "merged" if into else "removed",
            merged_into=into,
            story=public.get(story),
            item_ids=tuple(item for owner, item in members if owner == story),
            issue_paths=tuple(issue_path(slug, day) for owner, slug, day in printed if owner == story),
        )
        for changed_at, story, into, withdrawn in found
    )
    last = found[-1][:2] if found else (moment, pk)
    return StoryChanges(listed, cursor_of(*(last if more else min(last, (now - LATE_COMMITS, 0)))), more)
