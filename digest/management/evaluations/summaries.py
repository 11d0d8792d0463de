"""How many wrong summaries verification catches, and how many faithful ones it refuses."""

import io
import json
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from aggregator.commands import Command
from aggregator.text.csv_files import CsvError, decode
from aggregator.text.messages import render_message
lazy from digest.llm.output_checks import find_figure_errors
lazy from digest.llm.sources import TextSource, build_source
lazy from digest.llm.verification import verify_texts

Row = dict[str, Any]
MAX_SOURCE_CHARS, MAX_SUMMARY_CHARS = 200_000, 5000


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", action="store_true", help=_("Verify with the language model, six summaries a call."))


def run(command: Command, options: dict[str, Any]) -> None:
    result = evaluate(list(read_rows(options["file"])), options["model"])
    command.stdout.write(json.dumps(result) if options["json"] else "\n".join(_describe(result)))


def read_rows(path: Path) -> Iterator[Row]:
    try:
        lines = list(io.StringIO(decode(path.read_bytes()), newline=None))
    except (OSError, CsvError) as fault:
        raise CommandError(_("Cannot read %(file)s: %(why)s") % {"file": path, "why": fault}) from fault
    if not any(line.strip() for line in lines):
        raise CommandError(_("The file holds no summaries."))
    for number, line in enumerate(lines, 1):
        if line.strip():
            yield _row(line, number)


def _row(line: str, number: int) -> Row:
    try:
        row = {key.strip().lower(): value for key, value in json.loads(line).items()}
    except ValueError, AttributeError, RecursionError:
        raise CommandError(_("Line %(line)s is not a JSON object.") % {"line": number}) from None
    faithful = {"true": True, "1": True, "false": False, "0": False}.get(str(row.get("faithful")).lower())
    if faithful is None or not all(isinstance(row.get(name), str) for name in ("source", "summary")):
        message = _("Line %(line)s needs the texts “source” and “summary”, and “faithful” as true or false.")
        raise CommandError(message % {"line": number})
    if len(row["source"]) > MAX_SOURCE_CHARS or len(row["summary"]) > MAX_SUMMARY_CHARS:
        message = _("Line %(line)s has a source of over 200,000 characters, or a summary of over 5,000.")
        raise CommandError(message % {"line": number})
    edits = row.get("edits") or []
    return row | {"faithful": faithful, "edits": list(map(str, edits if isinstance(edits, list) else [edits]))}


def _flag_summaries(rows: list[Row], with_model: bool) -> list[bool]:
    """Return whether each summary is refused: by its figures, and `with_model` also by the LLM's verification."""
    cases: list[tuple[str, list[TextSource]]] = [
        (row["summary"], [build_source(1, "", "") | {"text": row["source"]}]) for row in rows
    ]
    if not with_model:
        return [bool(find_figure_errors(*case)) for case in cases]
    if not settings.LLM_PROVIDERS:
        raise CommandError(_("No language model is set"))
    verifications = verify_texts(cases)
    if failed := next((each for each in verifications if not each.is_complete), None):
        raise CommandError(render_message(failed.errors[-1]))
    return [bool(each.errors) for each in verifications]


def evaluate(rows: list[Row], with_model: bool = False) -> Row:
    origins, edits = defaultdict(list), defaultdict(list)
    for row, is_flagged in zip(rows, _flag_summaries(rows, with_model), strict=True):
        row["flagged"] = is_flagged
        if row.get("origin"):
            origins[str(row["origin"])].append(row)
        for edit in () if row["faithful"] else set(row["edits"]):
            edits[edit].append(row)
    return {
        **_rates(rows),
        "origins": {name: _rates(origins[name]) for name in sorted(origins)},
        "edits": {name: _rates(edits[name]) for name in sorted(edits)},
    }


def _rates(rows: list[Row]) -> Row:
    wrong, right = ([row["flagged"] for row in rows if row["faithful"] == label] for label in (False, True))
    return {
        "errors": len(wrong),
        "caught": sum(wrong),
        "caught_rate": sum(wrong) / len(wrong) if wrong else None,
        "faithful": len(right),
        "false_alarms": sum(right),
        "false_alarm_rate": sum(right) / len(right) if right else None,
    }


def _describe(result: Row) -> Iterator[str]:
    for name, rates in [(_("All"), result), *result["origins"].items(), *result["edits"].items()]:
        parts = []
        if rates["errors"]:
            share = f"{rates['caught_rate']:.1%}"
            parts.append(_("caught %(caught)s of %(errors)s errors (%(share)s)") % (rates | {"share": share}))
        if rates["faithful"]:
            share = f"{rates['false_alarm_rate']:.1%}"
            parts.append(
                _("%(false_alarms)s false alarms in %(faithful)s faithful summaries (%(share)s)")
                % (rates | {"share": share})
            )
        yield f"{''.join(filter(str.isprintable, name))}: {'; '.join(parts)}"
