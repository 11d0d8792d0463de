"""Calls and tokens for one full morning, from the queue to a written and verified draft.

    python benchmarks/llm_cost.py FILE [--every-article]

FILE is a morning as DATE.jsonl.gz. The pipeline is the real one. The model is a scripted stand-in on loopback, which
copies its text from the articles and leaves out one answer in twenty, so this says nothing about quality.
"""

import argparse
import json
import random
from pathlib import Path

import rig
from django.conf import settings
from django.core.management import call_command
from django.db.models import Count, Sum
from llm_relay import estimate_tokens
from morning_scale import store_rows
from ranker.collected import read_rows

from aggregator.spending.models import Receipt
from aggregator.text.sentences import sentences
from digest.models import Entry, Origin, Practice
from tests.support.chat import FakeLLM, build_picks, completion
from tests.support.web import FakeWebServer

OMITTED_SHARE = 0.05
PICK_COUNT = 35


def select_stories(part):
    numbers = [story["story"] for story in part["stories"]]
    picks = [pick | {"why": "A reason of the usual length"} for pick in build_picks(numbers[:PICK_COUNT])["picks"]]
    return {"picks": picks}


def read_article(part):
    facts = [
        {"who": one[:15], "did": one[15:30], "what": one[30:70], "when": "", "sentence": one}
        for one in sentences(part.get("text", ""))[:2]
    ]
    return {"tags": ["Agents", "Chips", "Funding"], "companies": ["OpenAI"], "facts": facts}


def write_entry(part):
    def shorten(text, word_count):
        return " ".join([word for word in text.split() if word.isalpha()][:word_count])

    text = " ".join(f"{report.get('text', '')} {report.get('headline', '')}" for report in part["reports"])
    reason = f"{shorten(text, 20)}." if part["top_story"] else ""
    return {"headline": shorten(text, 12), "summary": f"{shorten(text, 25)}. {shorten(text, 15)}.", "reason": reason}


def complete_call(call, answers):
    kept = {key: one for key, one in answers.items() if random.Random(key + call.user).random() > OMITTED_SHARE}
    text = json.dumps(kept, ensure_ascii=False)
    return completion(text, estimate_tokens(call.system + call.user), estimate_tokens(text))


def print_totals(item_count):
    totals = Receipt.objects.values("purpose").order_by("purpose")
    totals = list(totals.annotate(calls=Count("id"), input=Sum("input_tokens"), output=Sum("output_tokens")))
    for row in totals:
        print("{purpose:10} {calls:4} calls {input:8,} tokens in {output:7,} out".format(**row))
    written_count = Entry.objects.filter(origin=Origin.MODEL).count()
    print(f"{item_count:,} items, {Entry.objects.count()} entries, {written_count} written by the model")
    print(f"{sum(r['calls'] for r in totals)} calls, {sum(r['input'] + r['output'] for r in totals):,} tokens")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--every-article", action="store_true", help="score every article, and not only the drafted")
    options = parser.parse_args()
    rig.print_machine_info()
    call_command("migrate", verbosity=0)
    Practice.objects.update(every_article=options.every_article)
    store_rows(rows := [row | {"feed": ("", row["source"])} for row in read_rows(options.file)])
    with FakeWebServer() as web:
        service = FakeLLM(web)
        service.on = {"check": select_stories, "read": read_article, "write": write_entry}
        service.whole, settings.LLM_PROVIDERS = complete_call, (service.provider,)
        for command in (["process"], ["issue", "build"], ["process"]):
            call_command(*command)
    print_totals(len(rows))
