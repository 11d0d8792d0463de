"""Reports what each source has contributed in the last thirty days."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count

from digest.calibration.reports import MAX_LINES, MONTH
from digest.models import Digest, Entry
from sources.models import Sighting, Source

MIN_STORIES = 10
REPEATER_SHARE = 0.9


@dataclass
class SourceValue:
    """A source's counts of stories. `first` and `later` count stories that another source also had."""

    source: Source
    first: int = 0
    later: int = 0
    alone: int = 0
    alone_selected: int = 0
    printed: int = 0

    @property
    def stories(self) -> int:
        return self.first + self.later + self.alone


def measure_source_value(now: datetime) -> list[SourceValue]:
    found = {
        source.pk: SourceValue(source)
        for source in Source.objects.filter(is_sample=False, is_reference=False, enabled=True)
        if not source.adapter.is_manual and not source.adapter.is_mailbox
    }
    sightings = Sighting.objects.filter(item__news_at__gte=now - MONTH, item__back_catalogue=False)
    rows = sightings.filter(item__membership__isnull=False).values_list(
        "item__membership__story", "item__membership__story__selected", "source", "item__news_at", "first_seen_at"
    )
    # Ordered by the item's own date. If several sources carried one item, the first that we saw it from comes first.
    stories: dict[tuple[int, bool], dict[int, None]] = defaultdict(dict)
    for story, selected, source, *_ in sorted(rows, key=lambda row: row[3:]):
        stories[story, selected][source] = None
    for (_, selected), carriers in stories.items():
        for place, source in enumerate(carriers):
            if own := found.get(source):
                alone = len(carriers) == 1
                own.alone += alone
                own.alone_selected += alone and selected
                own.first += not alone and place == 0
                own.later += place > 0
    entries = Entry.objects.filter(digest__published_at__gte=now - MONTH)
    # A post contributes as a member of a printed story, although the entry does not credit it.
    for path in ("items__sightings__source", "story__members__item__sightings__source"):
        for source, count in entries.values_list(path).annotate(Count("pk", distinct=True)).order_by():
            if source in found:
                found[source].printed = max(found[source].printed, count)
    return list(found.values())


def source_value_report(now: datetime) -> dict[str, list[SourceValue]]:
    measured = measure_source_value(now)
    every = [each for each in measured if not each.source.in_discovery]
    # A source is judged once it has had a month, or enough stories.
    judged = [each for each in every if each.stories >= MIN_STORIES or each.source.created_at <= now - MONTH]
    busy = sorted((each for each in every if each.stories >= MIN_STORIES), key=lambda each: -each.stories)
    has_printed = Digest.objects.filter(published_at__gte=now - MONTH, edition__is_sample=False).exists()
    lists = {
        "first": sorted((each for each in every if each.first), key=lambda each: -each.first),
        "alone": sorted((each for each in every if each.alone_selected), key=lambda each: -each.alone_selected),
        "repeats": [each for each in busy if each.later >= REPEATER_SHARE * each.stories],
        "unprinted": sorted(
            (each for each in judged if not each.printed and (has_printed or not each.stories)),
            key=lambda each: -each.stories,
        ),
        "trial": sorted(
            (each for each in measured if each.source.in_discovery),
            key=lambda each: (-each.printed, each.source.created_at),
        ),
    }
    return {name: lines[:MAX_LINES] for name, lines in lists.items()}
