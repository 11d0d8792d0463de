"""Replays mornings in order, with each editor's picks served as a reference, and prints how the drafts learn.

FOLDER holds a DATE.jsonl of headlines for each morning (title, source, published, url, picks) and picks.jsonl (day, id,
title, url), which lists what the editors printed. A morning's picks are served only after its drafts are scored.

The editors share the collected news and the published issues, which are the untaught drafts. Each has its own
reference, examples and trained model.
"""

import argparse
import json
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from datetime import date, datetime
from email.utils import format_datetime
from html import escape
from pathlib import Path

import rig
import time_machine
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from aggregator.text.messages import render_message
from digest.assess.pipeline import assess_waiting
from digest.calibration import embeddings
from digest.calibration.predict import apply_trained_models
from digest.calibration.train import train_models
from digest.editorial import draft_entries
from digest.models import Choice, Digest, Edition, Example, Lesson, Membership, ReferencePick, Skill
from digest.references.tasks import compare_and_teach
from digest.stories import grouping
from sources.ingest.store import ingest_response
from sources.models import Alias, ReferenceIssue, Source
from sources.newsletters.split import clean_title
from sources.parsing.url_utils import clean_url, url_key
from sources.tasks import read_waiting

# What one editor has taught, in the order in which the rows can be inserted.
TAUGHT_MODELS = (ReferenceIssue, ReferencePick, Example, Lesson)


def read_rows(file):
    return [json.loads(line) for line in file.read_text("utf-8").split("\n") if line]


def rss(entries):
    items = ("".join(f"<{tag}>{escape(text)}</{tag}>" for tag, text in entry.items()) for entry in entries)
    return f'<rss version="2.0"><channel>{"".join(f"<item>{item}</item>" for item in items)}</channel></rss>'.encode()


def source_named(name, **fields):
    url = f"http://127.0.0.1/{name}"
    return Source.objects.get_or_create(url=url, name=name, full_text=Source.FullText.NEVER, **fields)[0]


def collect(rows):
    """Returns the picks that each item reports."""
    feeds = defaultdict(list)
    for row in rows:
        feeds[row["source"]].append({"title": row["title"], "link": row["url"], "pubDate": row["published"]})
    for name, entries in feeds.items():
        ingest_response(source_named(name), rss(entries), timezone.now())
    while read_waiting(500) or assess_waiting(500) or grouping.group_waiting(len(rows)):
        pass
    picks = defaultdict(set)
    for row in (row for row in rows if row["picks"]):
        item = Alias.objects.filter(key=url_key(clean_url(row["url"]))).values_list("item", flat=True).first()
        picks[item].update(row["picks"])
    return picks


def told_by(issue, picks):
    """The picks that the entries tell: those of the main source, and any that half of an entry's articles share."""
    told = set()
    for entry in issue.entries.prefetch_related("items"):
        items = entry.items.all()
        counts = Counter(pick for item in items for pick in picks.get(item.pk, ()))
        told |= {*picks.get(entry.lead_id, ()), *(pick for pick, count in counts.items() if 2 * count >= len(items))}
    return told


class Editor:
    def __init__(self, name, picks):
        self.name, self.source = name, source_named(name, is_reference=True)
        self.picks = [pick | {"url": pick["url"] or ""} for pick in picks if pick["id"].rpartition("-")[0] == name]
        self.days = {pick["day"] for pick in self.picks}
        self.rows, self.unread, self.mornings = {}, [], 0
        self.weeks = defaultdict(Counter)
        # The items that report each of its picks, by the pick's headline.
        self.reports = defaultdict(set)

    @contextmanager
    def own_desk(self):
        with transaction.atomic():
            for model, rows in self.rows.items():
                model.objects.bulk_create(rows, batch_size=200)
            yield
            self.rows = {model: list(model.objects.order_by("pk")) for model in TAUGHT_MODELS}
            transaction.set_rollback(True)

    def learn(self, train):
        ingest_response(self.source, rss(self.unread), timezone.now())
        compare_and_teach()
        if train:
            while embeddings.embed_stored():
                pass
            (lesson,) = train_models([Skill.SELECTION])
            counts = f"{lesson.examples} examples, {Example.objects.filter(label=Choice.SELECT).count()} of them picks"
            print(f"  {self.name}, {counts}: {render_message(lesson.why)}", flush=True)

    def taught_draft(self, day, picks, train_every):
        """The picks that its draft tells, or None while no trained model is in use."""
        with self.own_desk():
            self.learn(train=self.mornings and self.mornings % train_every == 0)
            if not Lesson.objects.in_use().exists():
                return None
            while apply_trained_models():
                pass
            return told_by(draft_entries.build(None, Edition.main(), day), picks)

    def score(self, day, picks, untaught, taught):
        own = {pick["id"]: pick for pick in self.picks if pick["day"] == str(day)}
        wanted = own.keys() & set().union(*picks.values())
        counts = {"pool": wanted, "untaught": wanted & untaught, "taught": wanted & taught, "ran": own}
        self.weeks[f"{day:%G-W%V}"].update({name: len(found) for name, found in counts.items()})
        for item, ids in picks.items():
            for pick in ids & own.keys():
                self.reports[clean_title(own[pick]["title"])].add(item)
        html = "".join(f'<h3><a href="{escape(p["url"])}">{escape(p["title"])}</a></h3>' for p in own.values())
        self.unread = [{"title": str(day), "guid": str(day), "pubDate": format_datetime(timezone.now())}]
        self.unread[0]["description"] = html
        self.mornings += 1

    def report(self):
        print(f"\n{self.name}: the share of its picks in the pool that the draft tells")
        print("week      ran  in pool  untaught  taught")
        later = sum(list(self.weeks.values())[1:], Counter())
        for week, n in [*self.weeks.items(), ("after 1st", later)]:
            pool = max(n["pool"], 1)
            print(f"{week:9} {n['ran']:3} {n['pool']:8} {n['untaught'] / pool:9.0%} {n['taught'] / pool:7.0%}")
        self.report_matching()

    def report_matching(self):
        story_of, found = dict(Membership.objects.values_list("item", "story")), Counter()
        for pick in self.rows[ReferencePick]:
            if labelled := {story_of.get(item) for item in self.reports.get(clean_title(pick.title), ())}:
                found["right" if story_of.get(pick.item_id, 0) in labelled else "wrong" if pick.item_id else "no"] += 1
        print(
            "Picks in the pool that were matched to a story: {right} right, {wrong} wrong, {no} not".format_map(found)
        )


def replay(files, editors, train_every):
    for file in files:
        rows, day = read_rows(file), date.fromisoformat(file.stem)
        with time_machine.travel(max(datetime.fromisoformat(row["published"]) for row in rows)):
            picks = collect(rows)
            active = [editor for editor in editors if file.stem in editor.days]
            drafts = [editor.taught_draft(day, picks, train_every) for editor in active]
            issue = draft_entries.build(None, Edition.main(), day)
            Digest.objects.filter(pk=issue.pk).update(state=Digest.State.PUBLISHED, published_at=timezone.now())
            untaught = told_by(issue, picks)
            for editor, taught in zip(active, drafts, strict=True):
                editor.score(day, picks, untaught, untaught if taught is None else taught)
        print(f"{day}: {len(rows)} headlines, {issue.entries.count()} entries", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mornings", type=int, help="replay only the first ones")
    parser.add_argument("--train-every", type=int, default=4, help="mornings; the product trains every night")
    options = parser.parse_args()
    call_command("migrate", verbosity=0)
    print("With", "the embedding model." if grouping.ensure_embedding_model() else "words alone.")
    printed = read_rows(options.folder / "picks.jsonl")
    everyone = [Editor(name, printed) for name in dict.fromkeys(pick["id"].rpartition("-")[0] for pick in printed)]
    # Ctrl-C reports on the mornings so far.
    with suppress(KeyboardInterrupt):
        replay(sorted(options.folder.glob("2*.jsonl"))[: options.mornings], everyone, options.train_every)
    for each in (editor for editor in everyone if editor.mornings):
        each.report()
    rig.print_machine_info()
