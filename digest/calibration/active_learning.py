"""Active learning: chooses the story that is most useful for an editor to label next."""

from collections import Counter
from datetime import timedelta

from django.utils import timezone

from digest.calibration.examples import example_key
from digest.models import Example, Skill, Standard, Story

RECENT, MAX_CANDIDATES = timedelta(days=14), 2000
# Labelling only borderline stories would hide errors far from the threshold, so every fifth is chosen regardless of
# score.
RANDOM_EVERY = 5
RECENT_LABELS, REPEAT_PENALTY, BONUS_PER_SOURCE = 10, 3, 2


def next_to_label() -> int | None:
    """The id of an item to label.

    It prefers stories near their threshold, with many independent sources, and from a source and category not labelled
    lately.
    """
    labelled = Example.objects.filter(skill=Skill.SELECTION)
    stories = Story.objects.filter(first_seen_at__gte=timezone.now() - RECENT, is_sample=False, is_roundup=False)
    stories = stories.filter(back_catalogue=False, merged_into=None, lead__assessment__rejected=False)
    stories = stories.exclude(pk__in=labelled.filter(item__membership__isnull=False).values("item__membership__story"))
    columns = ("lead", "lead__title", "lead__source", "lead__source__tier", "category", "score", "voices")
    rows = list(stories.exclude(lead__title="").order_by("-first_seen_at").values(*columns)[:MAX_CANDIDATES])
    keys = {row["lead"]: example_key(row["lead__title"]) for row in rows}
    known = set(labelled.filter(key__in=keys.values()).values_list("key", flat=True))
    rows = [row for row in rows if keys[row["lead"]] not in known]
    if labelled.count() % RANDOM_EVERY == RANDOM_EVERY - 1:
        return min((row["lead"] for row in rows), key=keys.__getitem__, default=None)
    lately = list(labelled.order_by("-id").values_list("item__source", "item__assessment__category")[:RECENT_LABELS])
    sources, categories = Counter(row[0] for row in lately), Counter(row[1] for row in lately)
    standard = Standard.current()
    dullness = {
        row["lead"]: abs(row["score"] - standard.threshold(row["lead__source__tier"]))
        + REPEAT_PENALTY * (sources[row["lead__source"]] + categories[row["category"]] / 2)
        - BONUS_PER_SOURCE * min(row["voices"], 4)
        for row in rows
    }
    return min(dullness, key=dullness.__getitem__, default=None)
