"""Reports widely covered stories that were in no issue, and that no editor has excluded or labelled."""

from datetime import datetime

from django.db.models import Exists, Max, OuterRef

from digest.calibration.reports import MAX_LINES, MONTH
from digest.models import Digest, Entry, Example, Exclusion, Skill, Story

MIN_INDEPENDENT_SOURCES = 3


def find_missed_stories(now: datetime) -> list[Story]:
    published = Digest.objects.filter(state=Digest.State.PUBLISHED, edition__is_sample=False)
    last = published.aggregate(at=Max("cutoff"))["at"]
    if not last:
        return []
    stories = Story.objects.filter(first_seen_at__range=(now - MONTH, last), voices__gte=MIN_INDEPENDENT_SOURCES)
    stories = stories.filter(is_sample=False, back_catalogue=False, is_roundup=False, withdrawn_at=None)
    own = {"item__membership__story": OuterRef("pk")}
    for told in (Entry.items.through.objects, Exclusion.objects, Example.objects.filter(skill=Skill.SELECTION)):
        stories = stories.exclude(Exists(told.filter(**own)))
    return list(stories.order_by("-voices", "-first_seen_at")[: 2 * MAX_LINES])
