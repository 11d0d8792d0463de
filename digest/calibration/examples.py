"""Makes examples from items, and chooses which stored examples to use.

An example's `facts` hold what its score depends on: source (an id), rating, engagement, published, hours (its age when
first seen), length, teaser, and the LLM's model_score, model_relevant and model_category. `story` keeps the items of
one story in the same cross-validation fold. `voices` is the story's number of independent sources, and `features` is
what a draft's ranker knew of it. Any of them may be missing.
"""

import hashlib
from collections.abc import Collection
from copy import copy
from datetime import timedelta
from typing import Any

from django.db.models import F
from django.db.models.functions import Left

from aggregator.db.bulk import chunks
from aggregator.http import host_of
from aggregator.text.normalize import fold
from digest.assess.keyword_categories import OPENING_CHARS
from digest.models import Example
from sources.models import Item

MAX_EXAMPLES = 20_000
SUMMARY_SOURCE_CHARS = 6000
IMPLIED_WEIGHT, MODEL_WEIGHT = 0.5, 0.5
_FACTS = {
    "rating": F("source__rating"),
    "length": F("text_length"),
    "teaser": F("is_teaser"),
    "story": F("membership__story"),
    "voices": F("membership__story__all_voices"),
    "model_score": F("assessment__model_score"),
    "model_relevant": F("assessment__model_relevant"),
    "model_category": F("assessment__model_category__slug"),
}
_OWN = ("pk", "title", "url", "lead", "engagement", "news_at", "first_seen_at", "source", "source__name")
_OTHERS = ("source__url", "source__tier", "signature__vectors", "signature__model")


def example_key(*texts: str) -> str:
    return hashlib.blake2b(" ".join(fold("\n".join(texts)).split()).encode(), digest_size=16).hexdigest()


def examples_from_items(item_ids: Collection[int], most: int = OPENING_CHARS) -> dict[int, Example]:
    """Unsaved, unlabelled examples with up to `most` characters of text. Sample items are skipped."""
    found = {}
    for some in chunks(list(item_ids), 500):
        items = Item.objects.filter(pk__in=some, source__is_sample=False).exclude(title="")
        for row in items.values(*_OWN, *_OTHERS, opening=Left("body__text", most), **_FACTS):
            found[row["pk"]] = _example(dict(row))
    return found


def _example(row: dict[str, Any]) -> Example:
    facts = {name: row[name] for name in (*_FACTS, "source", "engagement") if row[name] is not None}
    facts["published"] = row["news_at"].isoformat()
    facts["hours"] = round((row["first_seen_at"] - row["news_at"]) / timedelta(hours=1), 2)
    # The stored features hold the headline's vector and then that of the headline with the opening.
    both = bytes(row["signature__vectors"] or b"")
    return Example(
        item_id=row["pk"],
        key=example_key(row["title"]),
        title=row["title"][:OPENING_CHARS],
        text=row["opening"] or row["lead"],
        url=row["url"],
        outlet=(row["source__name"] or host_of(row["source__url"]))[:200],
        tier=row["source__tier"],
        facts=facts,
        vector=both[len(both) // 2 :],
        embedded_by=row["signature__model"] if both else "",
    )


def copy_with_label(example: Example, skill: str, label: Any, implied: bool = False, **facts: Any) -> Example:
    made = copy(example)
    made.skill, made.label, made.implied, made.facts = skill, label, implied, example.facts | facts
    return made


def effective_examples(skill: str) -> list[Example]:
    """One example for each key, oldest first.

    A person's label beats an LLM's, then an explicit label beats an implied one, then the latest wins.
    """
    best: dict[str, Example] = {}
    for example in Example.objects.filter(skill=skill, dropped=False).order_by("-id")[:MAX_EXAMPLES]:
        if example.key not in best or _precedence(example) > _precedence(best[example.key]):
            best[example.key] = example
    return sorted(best.values(), key=lambda example: example.pk)


def _precedence(example: Example) -> tuple[bool, bool]:
    return example.by == Example.By.PERSON, not example.implied


def example_weight(example: Example) -> float:
    return (IMPLIED_WEIGHT if example.implied else 1) * (MODEL_WEIGHT if example.by == Example.By.MODEL else 1)
