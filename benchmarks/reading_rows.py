"""A large installation for the reading benchmark: one block of invented news, copied by SQL as often as needed."""

import random
from datetime import timedelta
from itertools import accumulate

from django.db import connection, transaction
from django.utils import timezone

from aggregator.db.bulk import insert_rows
from digest.models import Assessment, Category, Digest, Membership, Relation, Story, Tag, Tagging, TopicMatch
from digest.publication.topic_matching import match_topics
from sources import search
from sources.models import Item, Source, Stage
from sources.search.tokenize import tokenize_for_index
from tests.support.rows import make_issue

BLOCK, BLOCK_DAYS, SOURCES = 10_000, 4, 500
START = timezone.now() - timedelta(days=100 * BLOCK_DAYS)
pick = random.Random(1)


def _zipf(words):
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    return lambda count: pick.choices(words, cum_weights=weights, k=count)


# Each list opens with the words that the benchmark searches for, so those are the most common.
_english = _zipf(
    ["the", "AI", "model", "OpenAI", "chip", "GPT-5", "C++"]
    + ["".join(pick.choices("etaoinshrdlcumwfgypb", k=pick.randint(3, 9))) for _ in range(30_000)]
)
_chinese = _zipf(
    ["的", "模型", "发布", "芯片", "苹果"]
    + [chr(0x4E00 + pick.randrange(3500)) + chr(0x4E00 + pick.randrange(3500)) for _ in range(30_000)]
)


def _words(language, count):
    return "".join(_chinese(count)) if language == "zh" else " ".join(_english(count))


def _block():
    insert_rows(
        Source, [{"id": n, "url": f"http://outlet{n}.example/", "name": f"Outlet {n}"} for n in range(1, SOURCES + 1)]
    )
    source, tag = _zipf(range(1, SOURCES + 1)), _zipf(list(Tag.objects.order_by("id").values_list("id", flat=True)))
    category = _zipf(list(Category.objects.exclude(parent=None).values_list("id", flat=True)))
    rows, documents = {model: [] for model in (Item, Assessment, Tagging, Story, Membership, Relation)}, []
    for pk in range(1, BLOCK + 1):
        at, language = START + timedelta(days=BLOCK_DAYS * pk / BLOCK), pick.choice(["en", "en", "zh"])
        title, summary, score = _words(language, 11), _words(language, 42), pick.randint(10, 90)
        shared = {"score": score, "selected": score > 75, "category_id": category(1)[0], "news_at": at}
        item = {"id": pk, "key": str(pk), "source_id": source(1)[0], "title": title, "language": language}
        rows[Item].append(
            item | {"url": f"http://outlet.example/{pk}", "lead": summary, "news_at": at, "stage": Stage.GROUPED}
        )
        rows[Assessment].append(shared | {"item_id": pk, "summary": summary, "rejected": score < 14})
        rows[Tagging] += [{"item_id": pk, "tag_id": each, "news_at": at} for each in set(tag(2))]
        documents.append((pk, tokenize_for_index(title), tokenize_for_index(f"{summary} {_words(language, 60)}")))
        if pk == 1 or pick.random() < 0.65:
            story = {"id": pk, "title": title, "lead_id": pk, "leads": {language: [pk]}, "voices": 0, "changed_at": at}
            rows[Relation] += [{"story_id": pk, "other_id": s["id"], "closeness": 0.5} for s in rows[Story][-3:]]
            rows[Story].append(shared | story)
        rows[Story][-1]["voices"] += 1
        rows[Membership].append({"item_id": pk, "story_id": rows[Story][-1]["id"], "headline": title})
    for model, each in rows.items():
        insert_rows(model, each)
    search.backend().add(documents)
    while match_topics():
        pass


def _copy(model, number):
    """The first block again, with its ids and times moved on."""
    anchor, columns, values = (
        "id" if model in (Item, Story) else model._meta.get_field("item" if hasattr(model, "item") else "story").column,
        [],
        [],
    )
    for field in model._meta.concrete_fields:
        name = f'"{field.column}"'
        if field.column == "id" and anchor != "id":
            continue
        columns.append(name)
        if field.column in ("id", "key") or field.related_model in (Item, Story):
            name = f"{name} + {number * BLOCK}"
        elif field.column == "leads":
            name = f"(SELECT json_object(key, json_array(lead_id + {number * BLOCK})) FROM json_each(leads))"
        elif field.column in ("news_at", "changed_at") and (model, field.column) != (Assessment, "changed_at"):
            name = f"datetime({name}, '+{number * BLOCK_DAYS} days')"
        values.append(name)
    table = model._meta.db_table
    return (
        f"INSERT INTO {table} ({', '.join(columns)}) SELECT {', '.join(values)} FROM {table} WHERE {anchor} <= {BLOCK}"
    )


def grow_to(size):
    """With a 30-entry issue for each day, and heat for the last two."""
    with transaction.atomic(), connection.cursor() as cursor:
        if not Item.objects.exists():
            _block()
        for number in range(Item.objects.count() // BLOCK, size // BLOCK):
            for model in (Item, Assessment, Tagging, Story, Membership, Relation, TopicMatch):
                cursor.execute(_copy(model, number))
            cursor.execute(
                f"INSERT INTO sources_search (rowid, title, extra, body) "
                f"SELECT rowid + {number * BLOCK}, title, extra, body FROM sources_search WHERE rowid <= {BLOCK}"
            )
        cursor.execute("UPDATE digest_story SET heat = 0 WHERE heat > 0")
        cursor.execute(f"UPDATE digest_story SET heat = voices + score / 100.0 WHERE id > {size - BLOCK // 2}")
        for day in range(Digest.objects.count(), size // BLOCK * BLOCK_DAYS):
            stories = Story.objects.filter(pk__gt=day * BLOCK // BLOCK_DAYS, score__gt=60).order_by("id")[:30]
            stories = sorted(
                stories.select_related("category", "lead__assessment", "lead__source"), key=lambda s: s.category_id
            )
            make_issue(stories, top=5, date=(START + timedelta(day)).date(), published_at=START + timedelta(day))
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
