"""A simulation: does learning spare an editor swaps? Usage: simulated_editor.py FOLDER [SEED...]

FOLDER holds ai-may.jsonl, ai-june.jsonl and ai-articles.jsonl. Their stories are dealt whole into thirteen days. On the
first ten a simulated editor, wrong one time in ten, corrects the draft with the desk's own verbs. The last three are
drafted with and without what was learned, and nobody corrects them.
"""

import json
import random
import re
import sys
from collections import defaultdict
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import rig
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from aggregator.text.language import language_of
from digest.assess.pipeline import assess_waiting
from digest.calibration.tasks import train_and_apply_now
from digest.editorial import approve, calibration, draft_entries
from digest.editorial.audit import ActionRefused
from digest.models import Edition, Learning, Lesson
from digest.stories import grouping
from sources.models import Body, Item, Sighting, Source, Stage

TRAINING_DAYS, TEST_DAYS, EDITOR_ERROR_RATE = 10, 3, 0.1
# The editor's taste, fixed before the first run: a letter for builders, with no money, courts or politics in it.
UNWANTED = re.compile(
    r"""\b(?:rais(?:e|es|ed|ing)|funding|valuation|valued|ipo|invest\w*|acqui\w+|mergers?|revenue|earnings|profits?
    |stocks?|shares|billions?|layoffs?|lawsuits?|su(?:e|es|ed|ing)|court|trial|judge|regulat\w+|laws?|senat\w+|congress
    |white\ house|trump|governments?|pentagon|politic\w+|bans?|banned)\b | \$\d
    | 融资|估值|上市|投资|收购|营收|财报|利润|股价|市值|亿|裁员|起诉|诉讼|法院|庭审|监管|法案|白宫|特朗普|政府|禁""",
    re.I | re.X,
)


class Clock(datetime):
    at = datetime(2030, 1, 1, tzinfo=UTC)

    @classmethod
    def now(cls, tz=None):
        Clock.at += timedelta(milliseconds=1)
        return Clock.at


def split_into_days(folder, chance):
    """The articles have no story labels, so each of their real days is kept whole."""
    stories = defaultdict(list)
    for name in ("ai-may", "ai-june", "ai-articles"):
        for row in map(json.loads, (folder / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()):
            if story := row.get("story", row["published"][:10]):
                stories[name, story].append(row)
    days = [[] for _ in range(TRAINING_DAYS + TEST_DAYS)]
    for story in chance.sample(list(stories.values()), len(stories)):
        min(days, key=len).extend(story)
    return days


def draft(day, rows):
    Clock.at = datetime(2030, 1, 2, 7, tzinfo=UTC) + timedelta(days=day)
    for number, row in enumerate(rows):
        source = Source.objects.get_or_create(url=f"http://{row['source']}.example/feed", name=row["source"])[0]
        at, text = Clock.at - timedelta(hours=20 * (1 - number / len(rows))), row.get("text", "")
        times = {"published_at": at, "news_at": at, "first_seen_at": at}
        own = {"title": row["title"], "url": row["url"], "lead": text[:300], "text_length": len(text), **times}
        item = Item.objects.create(
            key=f"{day} {number}", source=source, language=language_of(row["title"]), stage=Stage.READ, **own
        )
        Body.objects.create(item=item, text=text)
        Sighting.objects.create(item=item, source=source, first_seen_at=at)
    while assess_waiting(500) or grouping.group_waiting(500):
        pass
    train_and_apply_now()
    return draft_entries.build(None, Edition.main(), Clock.at.date())


def is_unwanted(entry):
    return bool(UNWANTED.search(entry.title))


def correct(editor, issue, chance):
    """Judges each entry once, and each that a swap brings in."""
    judged = set()
    while entry := issue.entries.exclude(story__in=judged).first():
        judged.add(entry.story_id)
        if is_unwanted(entry) != (chance.random() < EDITOR_ERROR_RATE):
            try:
                draft_entries.swap(editor, entry, None)
            except ActionRefused:
                draft_entries.remove(editor, entry, None)


def send(actor, issue):
    approve.approve(actor, issue, override="A simulation")
    approve.publish(None, issue)


@contextmanager
def rolled_back():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


def swaps_needed(days):
    swaps = entries = 0
    for day, rows in enumerate(days[TRAINING_DAYS:], TRAINING_DAYS):
        issue = draft(day, rows)
        swaps, entries = swaps + sum(map(is_unwanted, issue.entries.all())), entries + issue.entries.count()
        send(None, issue)
    return swaps, entries


def simulate(folder, seed):
    chance, editor = random.Random(seed), User.objects.create_superuser("simulated")
    days = split_into_days(folder, chance)
    for day, rows in enumerate(days[:TRAINING_DAYS]):
        correct(editor, issue := draft(day, rows), chance)
        send(editor, issue)
    evening = Clock.at
    with rolled_back():
        learned = swaps_needed(days)
    Clock.at = evening
    Learning.objects.update(automatic=False)
    while lesson := Lesson.objects.in_use().first():
        calibration.roll_back(None, lesson)
    return *swaps_needed(days), *learned


if __name__ == "__main__":
    call_command("migrate", verbosity=0)
    print("A simulation, with", "the embedding model." if grouping.ensure_embedding_model() else "words alone.")
    timezone.datetime, results = Clock, []
    for seed in map(int, sys.argv[2:] or range(5)):
        with rolled_back():
            results.append(simulate(Path(sys.argv[1]), seed))
        print("seed {}: swaps needed {} in {} entries without learning, {} in {} with".format(seed, *results[-1]))
    without, of, with_learning, among = map(sum, zip(*results, strict=True))
    print(f"swaps fall from {without} to {with_learning}, by {1 - with_learning / without:.0%}")
    print(f"as a share of entries, from {without / of:.1%} to {with_learning / among:.1%}")
    rig.print_machine_info()
