"""Invented news on two distinct subjects, for tests of training."""

import random
from datetime import timedelta

from django.utils import timezone

from digest.assess.pipeline import assess_waiting
from digest.calibration import tasks
from digest.calibration.examples import example_key
from digest.models import Example, Membership, Story
from digest.stories.denormalize import refresh_stories
from sources.models import Item, Stage
from tests.support.rows import make_item, make_source

# Seeded again for each test.
chance = random.Random(0)
WORDS = {
    "garden": "tulip compost orchard seedling pruning meadow greenhouse harvest",
    "sport": "striker goalkeeper league stadium referee penalty tournament coach",
}


def headline(kind):
    """No two are alike, and the rules score both kinds the same."""
    name = "".join(chance.choices("bcdfghjklmnpqrtvwz", k=24))
    return f"{name.title()} AI {' '.join(chance.sample(WORDS[kind].split(), 4))}"


def make_labelled_examples(skill, labels, each=20, **fields):
    """`labels` gives the answer for each kind of headline."""
    titles = [(headline(kind), label) for _ in range(each) for kind, label in labels.items()]
    rows = (Example(skill=skill, title=title, key=example_key(title), label=label, **fields) for title, label in titles)
    return Example.objects.bulk_create(rows)


def make_scored_story(*titles, days_ago=0, **fields):
    """Makes one story with these headlines, scored by the real heuristics. Returns its first item."""
    at = timezone.now() - timedelta(days=days_ago, hours=1)
    items = [make_item(title, first_seen_at=at, news_at=at, **fields) for title in titles]
    assess_waiting(100)
    join(Story.objects.create(), *items)
    return Item.objects.get(pk=items[0].pk)


def join(story, *items):
    Membership.objects.bulk_create(Membership(item=item, story=story) for item in items)
    Item.objects.filter(membership__story=story).update(stage=Stage.GROUPED)
    refresh_stories([story.pk])


def outlets(count):
    return [make_source() for _ in range(count)]


def run_calibration_sweeps():
    """Runs both calibration sweeps until they have no work left."""
    while tasks.advance_llm_runs() or tasks.sweep():
        pass
