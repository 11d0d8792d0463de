"""The stories of an edition that reviews another: what that one published, with each story's follow-ups gathered."""

from collections import defaultdict
from datetime import datetime

from aggregator.text.messages import StoredMessage, stored_message
from digest.models import Digest, Entry

TOP_STORY_POINTS, FOLLOW_UP_POINTS = 20, 10
MAX_GATHERED = 6


class Review:
    def __init__(self, digest: Digest, since: datetime) -> None:
        """Covers the issues that were published between `since` and the time at which `digest` was drafted."""
        entries = Entry.objects.filter(
            digest__edition__slug=digest.edition.review_of,
            digest__state=Digest.State.PUBLISHED,
            digest__published_at__range=(since, digest.built_at),
            withdrawn_at=None,
            lead__membership__story__withdrawn_at=None,
            lead__assessment__rejected=False,
        )
        columns = ("id", "follows", "section", "voices", "title", "lead__membership__story")
        self._titles: dict[int, str] = {}
        # For the biggest story of each running event: its extra points, and the entries of the event's other stories.
        self.points: dict[int, int] = {}
        self.gathered: dict[int, list[int]] = {}
        rows = entries.exclude(lead__membership=None).order_by("digest__date", "position").values_list(*columns)
        first_entry: dict[int, int] = {}
        first_by_story: dict[int, int] = {}
        events = defaultdict(list)
        for pk, follows, section, voices, title, story in rows:
            first_entry[pk] = first_by_story.setdefault(story, first_entry.get(follows, follows or pk))
            events[first_entry[pk]].append((section == Entry.Section.TOP, voices, pk, story, title))
        for event in events.values():
            self._add(event)

    def _add(self, event: list[tuple[bool, int, int, int, str]]) -> None:
        was_top, _voices, _entry, biggest, title = max(event)
        others = {story: pk for _top, _voices, pk, story, _title in event if story != biggest}
        self.gathered[biggest] = list(others.values())[-MAX_GATHERED:]
        self.points[biggest] = TOP_STORY_POINTS * was_top + FOLLOW_UP_POINTS * len(self.gathered[biggest])
        self._titles |= dict.fromkeys(others, title)

    def why_not(self, story: int) -> StoredMessage | None:
        if story in self.points:
            return None
        if story in self._titles:
            return stored_message("Gathered under “%(title)s”", title=self._titles[story])
        return stored_message("Not printed in this period by the edition that this one reviews")


def review_for(digest: Digest, since: datetime) -> Review | None:
    return Review(digest, since) if digest.edition.review_of else None
