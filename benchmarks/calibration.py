"""Learning from 10,000 examples, and replaying two weeks of 1,000 items a day. The news and its vectors are made up."""

import random
import time
from contextlib import contextmanager
from datetime import timedelta
from itertools import accumulate

import numpy as np
import rig
from django.core.management import call_command
from django.utils import timezone

from digest.calibration.embeddings import model_key
from digest.calibration.replay.drafts import replay
from digest.calibration.train import train_models
from digest.models import LEARNED, Assessment, Category, Edition, Example, Lesson, Membership, Story, Tag
from digest.stories import grouping
from sources.models import Item, Sighting, Source, Stage

EXAMPLES, ITEMS_PER_DAY, DAYS, RESERVE_DAYS = 10_000, 1000, 14, 7
chance, noise = random.Random(0), np.random.default_rng(0)
WORDS = ["".join(chance.choices("abcdefghilmnoprstu", k=7)) for _ in range(20_000)]
ZIPF = list(accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def words(count):
    return " ".join(chance.choices(WORDS, cum_weights=ZIPF, k=count))


@contextmanager
def timed(what):
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    print(f"{what}: {time.perf_counter() - wall:.1f} s ({time.process_time() - cpu:.1f} s of CPU)")


def make_examples(categories):
    tags, centres = list(Tag.objects.values_list("slug", flat=True)), noise.normal(0, 4, (len(categories), 384))
    for number in range(EXAMPLES):
        kind = chance.randrange(len(categories))
        vector = (centres[kind] + noise.normal(0, 12, 384)).astype(np.int8).tobytes()
        own = {"key": str(number), "title": f"{words(9)} {WORDS[500 + kind]}", "text": words(110), "vector": vector}
        kind = kind if chance.random() > 0.1 else chance.randrange(len(categories))
        labels = ("select" if kind % 2 else "reject", categories[kind].slug, [tags[kind]])
        for skill, label in zip(LEARNED, labels, strict=True):
            yield Example(skill=skill, label=label, embedded_by=model_key(), **own)


def make_day(ago, sources, categories):
    end = timezone.now() - timedelta(days=ago)
    at = {"first_seen_at": end - timedelta(hours=5), "news_at": end - timedelta(hours=6)}
    stories = Story.objects.bulk_create(Story(title=words(10), **at) for _ in range(ITEMS_PER_DAY * 3 // 4))
    items = Item.objects.bulk_create(
        Item(
            key=f"{ago} {n}", source=chance.choice(sources), title=words(10), lead=words(38), stage=Stage.GROUPED, **at
        )
        for n in range(ITEMS_PER_DAY)
    )
    homes = zip(items, stories + chance.choices(stories[:80], k=ITEMS_PER_DAY - len(stories)), strict=True)
    Membership.objects.bulk_create(Membership(item=item, story=story, headline=item.title) for item, story in homes)
    Sighting.objects.bulk_create(Sighting(item=item, source=item.source) for item in items)
    names = ("tier", "freshness", "engagement", "keywords", "length")
    Assessment.objects.bulk_create(
        Assessment(
            item=item,
            factors=[{"name": name, "value": round(chance.random(), 2)} for name in names],
            rules_category=chance.choice(categories),
            summary=item.lead,
        )
        for item in items
    )
    if ago < DAYS:
        issue = Edition.main().issues.create(date=end.date(), state="published", built_at=end, cutoff=end)
        for story, item in zip(stories[:25], items, strict=False):
            issue.entries.create(story=story, lead=item, title=item.title)


call_command("migrate", verbosity=0)
print("With", "the embedding model." if grouping.ensure_embedding_model() else "words alone.")
leaves = list(Category.objects.filter(children=None))
outlets = Source.objects.bulk_create(Source(url=f"http://outlet{n}.example/") for n in range(300))
Example.objects.bulk_create(make_examples(leaves), batch_size=500)
for days_ago in range(DAYS + RESERVE_DAYS):
    make_day(days_ago, outlets, leaves)
for name in LEARNED:
    with timed(f"learning {name} from {EXAMPLES:,} examples, with its held-out test"):
        assert train_models([name])[0].state == Lesson.State.IN_USE
Lesson.objects.update(made_at=timezone.now() - timedelta(days=DAYS))
with timed(f"replaying {DAYS} issues under other weights, with those lessons in use"):
    days = replay({"standard": {"keywords_weight": 20}}, {})["days"]
print(f"entries that would change: {sum(len(day['joined']) for day in days)} in {len(days)} issues")
rig.print_machine_info()
