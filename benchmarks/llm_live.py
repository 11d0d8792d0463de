"""Makes a whole issue with the chat model that LLM_BASE_URL names, and counts what the checks caught. It costs money.

    python benchmarks/llm_live.py FILE [--items 20]

FILE is JSON Lines with a title, a text and a source on each line. The last lines are taken.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import rig
from django.conf import settings
from django.core.management import CommandError, call_command

from aggregator.spending.models import Receipt
from digest.assess.pipeline import assess_waiting
from digest.models import Assessment, Digest, Fact, Writeup
from digest.stories.grouping import group_waiting
from tests.support.rows import make_item, make_source


def report():
    for (purpose, state), calls in Counter(Receipt.objects.order_by("id").values_list("purpose", "state")).items():
        print(f"{purpose:10} {state:9} {calls:4} calls")
    print(f"{Assessment.objects.exclude(model_score=None).count()} items scored, {Fact.objects.count()} facts kept")
    written = Writeup.objects.all()
    for field in ("headline", "summary", "reason"):
        print(f"{field}: {written.filter(**{field: ''}).count()} of {written.count()} refused")
    reasons = (flag.get("with", {}).get("why", flag)["text"] for row in written for flag in row.flags)
    for reason, times in Counter(reasons).most_common():
        print(f"{times:4} × {reason}")
    issue = Digest.objects.get()
    print(f"\n{issue.state}, {issue.entries.count()} entries. Introduction: {issue.introduction or 'none'}")
    for entry in issue.entries.all():
        print(f"\n[{entry.origin}] {entry.title}\n{entry.summary}\n{entry.reason}".rstrip())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--items", type=int, default=20)
    options = parser.parse_args()
    if not settings.LLM_PROVIDERS:
        parser.error("set LLM_BASE_URL and LLM_MODEL")
    rig.print_machine_info()
    call_command("migrate", verbosity=0)
    for line in options.file.read_text("utf-8").strip().split("\n")[-options.items :]:
        row = json.loads(line)
        make_item(row["title"], row["text"], make_source(name=row["source"]))
    assess_waiting(options.items)
    group_waiting(options.items, embed=False)
    call_command("process")
    call_command("issue", "build")
    try:
        call_command("issue", "publish")
    except CommandError as refusal:
        print(f"Not published. {refusal}")
    report()
