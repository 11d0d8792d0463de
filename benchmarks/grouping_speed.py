"""Items grouped a second, and the worker's memory, against windows of 5,000 and 50,000 items.

    python benchmarks/grouping_speed.py [FOLDER]

The news is made up from the embedding model's own vocabulary: half Chinese, half English, one to eight reports of each
event, 300 words each. The timed items go the whole way: read, embedded, placed, written and then revisited. Those
already in the window are signed for real, but their vectors are blends of real ones, since embedding them would take
ten minutes. With FOLDER, the windows are kept there for the next run.
"""

import json
import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from itertools import accumulate, count, islice
from pathlib import Path

WINDOWS, NEW, WARM_UP, SOURCES = (5_000, 50_000), 750, 50, 300


def made_up_news(seed, words_in_text):
    """Yields (event, language, title, text) for ever."""
    from aggregator.llm.embeddings import download

    pieces = [piece for piece, _ in json.loads((download.folder() / "tokenizer.json").read_bytes())["model"]["vocab"]]
    vocabularies = {
        "en": [f"{p[1:]} " for p in pieces if p[0] == "▁" and p[1:].isascii() and p[1:].isalpha() and len(p) > 3],
        "zh": [p for p in pieces if len(p) == 2 and all("一" <= letter <= "鿿" for letter in p)],
    }
    zipf = {key: list(accumulate(1 / (rank + 20) for rank in range(len(each)))) for key, each in vocabularies.items()}
    chance = random.Random(seed)

    def words(language, number):
        return chance.choices(vocabularies[language], cum_weights=zipf[language], k=number)

    for event in count():
        core = {language: words(language, 8) for language in vocabularies}
        names = "".join(name.title() for name in chance.choices(vocabularies["en"], k=2))
        for _ in range(chance.choice([1, 1, 1, 1, 1, 1, 2, 3, 4, 8])):
            language = chance.choice(["en", "zh"])
            title = names + "".join(chance.sample(core[language], 6) + words(language, 4))
            yield (
                event,
                language,
                title,
                "".join([*words(language, 9), names, *core[language], *words(language, words_in_text)]),
            )


def make_items(news, times, stage):
    from sources.models import Body, Item, Source

    sources = list(Source.objects.all())
    items = Item.objects.bulk_create(
        Item(
            key=(key := os.urandom(12).hex()),
            url=f"http://outlet{(number := random.randrange(SOURCES))}.example/{key}",
            source=sources[number],
            title=title,
            lead=text[:300],
            language=language,
            news_at=at,
            first_seen_at=at,
            stage=stage,
        )
        for (_, language, title, text), at in zip(news, times, strict=True)
    )
    Body.objects.bulk_create(Body(item=item, text=row[3]) for item, row in zip(items, news, strict=True))
    return items


def build(size):
    import numpy as np
    from django.core.management import call_command
    from django.db import connection
    from django.utils import timezone

    from aggregator.llm.embeddings import download, encoder
    from digest.models import Assessment, Membership, Story
    from digest.stories import grouping
    from digest.stories.clustering import feature_store
    from digest.stories.clustering.documents import extract_features
    from sources.models import Source, Stage

    call_command("migrate", verbosity=0)
    if not grouping.ensure_embedding_model():
        sys.exit("The embedding model is needed, and could not be had.")
    random.seed(0)
    Source.objects.bulk_create(Source(url=f"http://outlet{n}.example/feed") for n in range(SOURCES))
    news, now, lexicon = made_up_news(0, 50), timezone.now(), feature_store.load_lexicon()
    real = encoder.load(download.folder()).encode([row[2] for row in islice(news, 300)])
    for start in range(0, size, 2500):
        rows = list(islice(news, 2500))
        times = [now - timedelta(days=13 * (1 - number / size)) for number in range(start, start + 2500)]
        items = make_items(rows, times, Stage.GROUPED)
        stories = {
            row[0]: Story(title=row[2], first_seen_at=at, news_at=at) for row, at in zip(rows, times, strict=True)
        }
        Story.objects.bulk_create(stories.values())
        Membership.objects.bulk_create(
            Membership(item=i, story=stories[r[0]]) for i, r in zip(items, rows, strict=True)
        )
        articles = feature_store.load_articles([item.pk for item in items])
        reports = [extract_features(articles[item.pk], lexicon) for item in items]
        for report, row in zip(reports, rows, strict=True):
            blend = sum(random.Random(row[0]).choices(real, k=2)) + random.choice(real) / 2
            report.vectors = np.rint(blend / np.linalg.norm(blend) * 255).astype(np.int8).tobytes() * 2
        feature_store.save_features(reports, False, download.configured_model_key())
    rows = list(islice(made_up_news(1, 280), WARM_UP + NEW))
    random.shuffle(rows)
    Assessment.objects.bulk_create(
        Assessment(item=item) for item in make_items(rows, [now] * len(rows), Stage.ASSESSED)
    )
    connection.close()


def measure(size):
    from digest.stories import grouping

    began = time.perf_counter()
    grouping.group_waiting(WARM_UP)
    grouping.regroup_recent()
    warm, used = time.perf_counter(), time.process_time()
    assert grouping.group_waiting(NEW) == NEW
    placed = time.perf_counter()
    grouping.regroup_recent()
    seconds, peak = time.perf_counter() - warm, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"window {size:>6,}: {NEW / (placed - warm):.0f} items/s placed, {NEW / seconds:.0f} with the revisit"
        f" ({1000 * seconds / NEW:.1f} ms each, {1000 * (time.process_time() - used) / NEW:.1f} ms of processor time);"
        f" cold start {warm - began:.1f} s; peak {peak:.0f} MB",
        flush=True,
    )


def step(name, size, data):
    env = os.environ | {"COPYDESK_DATA_DIR": str(data), "COPYDESK_NETWORKS": "127.0.0.0/8", "DATABASE_URL": ""}
    subprocess.run([sys.executable, __file__, name, str(size)], env=env, check=True)


def main(kept=None):
    with tempfile.TemporaryDirectory() as scratch:
        for size in WINDOWS:
            window = Path(kept or scratch, str(size))
            if not window.exists():
                step("build", size, window)
            step("measure", size, shutil.copytree(window, Path(scratch, f"copy-{size}")))


if __name__ == "__main__":
    if len(sys.argv) == 3:
        import django

        sys.path.insert(0, str(Path(__file__).parents[1]))
        os.environ["DJANGO_SETTINGS_MODULE"] = "aggregator.settings"
        django.setup()
        {"build": build, "measure": measure}[sys.argv[1]](int(sys.argv[2]))
    else:
        main(*sys.argv[1:])
