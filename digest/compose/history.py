"""The stories that an edition has recently published or excluded, used to avoid repeats."""

from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Any

from django.utils import timezone
lazy from rapidfuzz import fuzz, process

from aggregator.text.normalize import fold
from aggregator.text.tokens import tokens
from digest.compose.send_times import DAY, LONGEST_PERIOD_DAYS, days_covered, is_skipped
from digest.models import Digest, Entry, Exclusion, Publication
from digest.stories.word_vectors import ItemTerms, extract_item_terms

RESERVE_WINDOW = timedelta(days=7)
# Long enough to hold a monthly's previous issue.
HISTORY_WINDOW = LONGEST_PERIOD_DAYS * DAY
SOURCE_ROTATION_ISSUES = 3
MIN_HEADLINE_SIMILARITY = 82


class PublishedHistory:
    """Stories are looked up through their items, so a published story is still recognized after merges and splits."""

    def __init__(self, digest: Digest) -> None:
        self.date, self._edition = digest.date, digest.edition
        others = digest.edition.issues.filter(date__gte=digest.date - HISTORY_WINDOW).order_by("-date")
        self.issues = {issue.pk: issue for issue in others if issue.pk != digest.pk and self._reserves_stories(issue)}
        self.fresh_since = self._fresh_since(digest)

    def _reserves_stories(self, issue: Digest) -> bool:
        """An earlier draft reserves its stories for as long as it may still be sent on its day."""
        if issue.state != Digest.State.DRAFT:
            return True
        return not is_skipped(self._edition, issue.date) and self._today <= issue.date < self.date

    @cached_property
    def _today(self) -> date:
        return timezone.localdate(timezone=Publication.current().zone)

    @cached_property
    def entries(self) -> dict[int, Mapping[str, Any]]:
        rows = Entry.objects.filter(digest__in=list(self.issues))
        return {row["id"]: row for row in rows.values("id", "digest", "story", "title", "summary", "lead__source")}

    @cached_property
    def printed(self) -> dict[int, int]:
        """Map each story to the entry that published it."""
        own = Entry.objects.filter(digest__in=list(self.issues)).values_list("story", "id")
        copies = Entry.items.through.objects.filter(entry__digest__in=list(self.issues)).order_by("entry")
        return dict(own) | dict(copies.values_list("item__membership__story", "entry"))

    @cached_property
    def excluded(self) -> set[int]:
        dates = (self.date - HISTORY_WINDOW, self.date)
        rows = Exclusion.objects.filter(digest__edition=self._edition, digest__date__range=dates)
        return set(rows.values_list("item__membership__story", flat=True))

    def _fresh_since(self, digest: Digest) -> datetime:
        """The last issue's cutoff. After a pause, it goes back no further than one issue period plus a day."""
        earliest = digest.built_at - (days_covered(digest.edition, digest.date) + 1) * DAY
        return max([earliest, *(issue.cutoff for issue in self.issues.values() if issue.date < digest.date)])

    def issue_of(self, entry: int) -> Digest:
        return self.issues[self.entries[entry]["digest"]]

    def recent_leads(self) -> Mapping[int, int]:
        latest = list(self.issues)[:SOURCE_ROTATION_ISSUES]
        return Counter(entry["lead__source"] for entry in self.entries.values() if entry["digest"] in latest)

    def is_recent(self, entry: int) -> bool:
        return self.issue_of(entry).date >= self.date - RESERVE_WINDOW

    def list_recent_terms(self) -> list[ItemTerms]:
        recent = (entry for pk, entry in self.entries.items() if self.is_recent(pk))
        return [extract_item_terms(entry["title"], entry["summary"]) for entry in recent]

    def similar_headlines(self, headlines: Mapping[int, str]) -> dict[int, int]:
        """Maps each story to an entry of the last seven days that has nearly the same headline and the same numbers, if
        there is one.
        """
        told = {pk: fold(entry["title"]) for pk, entry in self.entries.items() if self.is_recent(pk)}
        found = {}
        for story, headline in headlines.items() if told else ():
            match = process.extractOne(fold(headline), told, scorer=fuzz.ratio, score_cutoff=MIN_HEADLINE_SIMILARITY)
            if match and _figures(match[0]) == _figures(headline):
                found[story] = match[2]
        return found


def _figures(headline: str) -> set[str]:
    return {token for token in tokens(headline) if token[0].isdigit()}
