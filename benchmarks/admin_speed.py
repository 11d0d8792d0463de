"""Measures the time and query count of each admin screen, with 10,000 and then 100,000 items spread over twenty
days.
"""

import random
import time
from datetime import timedelta
from statistics import median

import rig
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from digest.editorial import draft_entries
from digest.editorial.approve import approve
from digest.models import Assessment, Category, Digest, Edition, Entry, Membership, Story, Tag, Tagging
from sources import search
from sources.models import Body, Item, Sighting, Source, Stage

DAYS = 20
pick = random.Random(0)
WORDS = ["".join(pick.choices("aeioubcdfgklmnprst", k=6)) for _ in range(5000)]


@transaction.atomic
def add_news(count, sources):
    """Adds stories of one to three items, as the pipeline would store them."""
    now, categories, tags = timezone.now(), list(Category.objects.exclude(parent=None)), list(Tag.objects.all())
    stories, items = [], []
    while len(items) < count:
        at, size = now - timedelta(days=DAYS * pick.random()), pick.choice([1, 1, 1, 2, 3])
        title, times = " ".join(pick.sample(WORDS, 9)), {"news_at": at, "first_seen_at": at}
        scored = {"score": pick.randint(30, 95), "category": pick.choice(categories)}
        stories.append(Story(title=title, size=size, voices=size, **times, **scored))
        for source in pick.sample(sources, size):
            key = f"{pick.getrandbits(96):x}"
            items.append(
                (
                    stories[-1],
                    Item(key=key, source=source, url=f"{source.url}/{key}", title=title, stage=Stage.GROUPED, **times),
                )
            )
    Item.objects.bulk_create(item for _, item in items)
    for story, item in items:
        story.lead, story.leads = item, {"en": [item.pk]}
    Story.objects.bulk_create(stories)
    Membership.objects.bulk_create(Membership(item=item, story=story, headline=item.title) for story, item in items)
    Sighting.objects.bulk_create(Sighting(item=item, source=item.source) for _, item in items)
    Body.objects.bulk_create(Body(item=item, text=item.title * 10) for _, item in items)
    Assessment.objects.bulk_create(
        Assessment(item=item, score=story.score, category=story.category, summary=item.title * 4, news_at=item.news_at)
        for story, item in items
    )
    Tagging.objects.bulk_create(
        Tagging(item=item, tag=tag, central=not n, news_at=item.news_at)
        for _, item in items
        for n, tag in enumerate(pick.sample(tags, 3))
    )
    search.reindex({item.pk: (item.title, "") for _, item in items})


def screens(draft):
    entry = draft.entries.first()
    editor = f"issues/{draft.pk}/"
    return {
        "Today": "",
        "Issue editor": editor,
        "Issue editor, an entry open": f"{editor}?open={entry.pk}",
        "Issue editor, searched": f"{editor}?q={WORDS[0]}",
        "Spot check": f"{editor}check/",
        "Issues": "digest/digest/",
        "Items": "sources/item/",
        "Items, searched": f"sources/item/?q={WORDS[0]}",
        "Items, in a category": f"sources/item/?category={entry.category.parent_id}",
        "One item": f"sources/item/{Item.objects.latest('news_at').pk}/change/",
        "Stories": "digest/story/",
        "One story": f"digest/story/{entry.story_id}/change/",
        "Sources": "sources/source/",
        "Tags": "digest/tag/",
        "History": "digest/decision/",
    }


def measure(client, path):
    seconds = []
    for _ in range(7):
        began = time.perf_counter()
        assert client.get(f"/admin/{path}").status_code == 200, path
        seconds.append(time.perf_counter() - began)
    with CaptureQueriesContext(connection) as queries:
        client.get(f"/admin/{path}")
    return median(seconds) * 1000, len(queries)


call_command("migrate", verbosity=0)
rig.print_machine_info()
client, edition, today = Client(headers={"host": "localhost"}), Edition.main(), timezone.localdate()
client.force_login(User.objects.create_superuser("editor"))
outlets = Source.objects.bulk_create(
    Source(url=f"http://outlet{n}.example/feed", name=f"Outlet {n}") for n in range(300)
)
results = {}
for more in (10_000, 90_000):
    add_news(more, outlets)
    Entry.objects.all().delete()
    Digest.objects.all().delete()
    for back in (3, 2, 1):
        approve(None, draft_entries.build(None, edition, today - timedelta(days=back)), override="A benchmark")
    Digest.objects.update(cutoff=timezone.now() - timedelta(days=1))
    began = time.perf_counter()
    draft = draft_entries.build(None, edition, today)
    print(f"{Item.objects.count():,} items: reading, composing and storing a draft {time.perf_counter() - began:.2f} s")
    for name, path in screens(draft).items():
        results.setdefault(name, []).extend(measure(client, path))
print(f"{'median of 7':32}{'10,000 items':>22}{'100,000 items':>22}")
for name, figures in results.items():
    print("{:32}{:7.0f} ms {:3} queries{:7.0f} ms {:3} queries".format(name, *figures))
