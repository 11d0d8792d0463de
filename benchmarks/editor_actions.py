"""The server's CPU time and query count for each action of the issue editor, with its redraw, on a full morning.

    python benchmarks/editor_actions.py DIRECTORY

DIRECTORY holds full mornings as DATE.jsonl.gz. The ratio is to loading the whole editor in the same run.
"""

import re
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import rig
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.utils import timezone
from morning_scale import load_rows, store_rows

from digest.editorial import draft_entries
from digest.models import Decision, Edition, Entry
from digest.stories import grouping

ITEM_COUNT, ROUND_COUNT = 2_000, 9
BASELINE = "Load the editor"
HASH_PATTERN = re.compile(r'id="([\w-]+)"[^>]* data-hash="(\w*)"')


def list_requests(draft, index):
    """Yield the name, path and form of each request in round `index`. A round leaves as many entries as it found."""
    path = f"/admin/issues/{draft.pk}/"
    others = draft.candidates.filter(gathered_under=None, story__leads__has_key=draft.edition.language)
    story = others.exclude(story__entries__digest=draft).order_by("-points")[index].story_id
    entry = draft.entries.filter(section=Entry.Section.MAIN)[index]
    text = {"headline": entry.title, "initial-headline": entry.title, "initial-summary": entry.editable_summary}
    yield "Tick", path, {"do": "add", "story": story}
    yield "Lead", path, {"do": "set-lead", "story": story}
    yield "Demote", path, {"do": "set-quick", "story": story}
    yield "Untick", path, {"do": "untick", "story": story}
    yield "Save text", path, {"do": "rewrite", "entry": entry.pk, "summary": f"Summary {index}.", **text}
    yield "Open the source", f"{path}?open={entry.pk}", None
    yield "Swap", path, {"do": "swap", "entry": entry.pk}
    yield "Undo", "/admin/undo/", {"decisions": Decision.objects.first().pk}


def measure_request(client, path, form, headers):
    """Return the response, its CPU milliseconds and its query count, including those of a redirect."""
    queries = []

    def count_query(execute, sql, *arguments):
        queries.append(sql)
        return execute(sql, *arguments)

    with connection.execute_wrapper(count_query):
        start = time.process_time()
        response = (client.post if form else client.get)(path, form, headers=headers, follow=True)
        seconds = time.process_time() - start
    assert response.status_code == 200, response.text
    return response, 1000 * seconds, len(queries)


def print_measurements(draft):
    client, results = Client(headers={"host": "localhost"}), defaultdict(list)
    client.force_login(User.objects.create_superuser("benchmark"))
    editor_path = f"/admin/issues/{draft.pk}/"
    hash_by_id = dict(HASH_PATTERN.findall(client.get(editor_path).text))

    def send_request(name, path, form, mode):
        """Send the headers that editor.js sends."""
        known = " ".join(hash_by_id.values())
        headers = {"X-Requested-With": "fetch", "X-Board-Only": mode, "X-Known-Hashes": known, "Referer": editor_path}
        response, *figures = measure_request(client, path, form, headers if mode else {})
        results[name].append(figures)
        hash_by_id.update(HASH_PATTERN.findall(response.text))
        for part_id in [each for each in hash_by_id if f'id="{each}"' not in response.text]:
            del hash_by_id[part_id]

    for index in range(ROUND_COUNT):
        for name, path, fields in list_requests(draft, index):
            draft.refresh_from_db()
            send_request(name, path, fields and fields | {"version": draft.version}, "without-checks")
        send_request("Checks, afterwards", editor_path, None, "with-checks")
        send_request(BASELINE, editor_path, None, "")
    medians = {name: list(map(median, zip(*samples, strict=True))) for name, samples in results.items()}
    print(f"{draft.entries.count()} entries, {draft.candidates.count()} stories, median of {ROUND_COUNT}")
    for name, (milliseconds, query_count) in medians.items():
        print(f"{name:20}{milliseconds:5.0f} ms{query_count:5} queries{milliseconds / medians[BASELINE][0]:6.2f} times")


if __name__ == "__main__":
    rig.print_machine_info()
    call_command("migrate", verbosity=0)
    grouping.ensure_embedding_model()
    store_rows(load_rows(Path(sys.argv[1]), ITEM_COUNT))
    call_command("process")
    print_measurements(draft_entries.build(None, Edition.main(), timezone.localdate()))
