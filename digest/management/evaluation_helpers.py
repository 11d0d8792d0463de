"""Helpers shared by `evaluate selection` and `evaluate categories`: opening the file, calling the LLM, and printing
results.
"""

import json
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from aggregator.commands import Command
from aggregator.spending.models import MILLION
from aggregator.text.messages import render_message
from digest.calibration import jsonl
from digest.models import Example, Prompt, Purpose
lazy from digest.calibration.llm_eval import Answers, EvalJob, apply_answers, as_items
lazy from digest.stories import grouping

MISTAKES_SHOWN = 15


@contextmanager
def open_examples_file(path: Path) -> Iterator[IO[bytes]]:
    try:
        with path.open("rb") as file:
            yield file
    except OSError as fault:
        raise CommandError(f"{path}: {fault.strerror}") from fault
    except jsonl.InvalidExamples as fault:
        raise CommandError(f"{path}: {fault}") from fault


def add_llm_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--model", action="store_true", help=_("Ask the language model too. Shows the cost and stops."))
    parser.add_argument("--yes", action="store_true", help=_("Accept that cost."))


def get_embedding_model(command: Command) -> None:
    with command.progress(_("Getting the embedding model")) as progress:
        grouping.ensure_embedding_model(progress)


def ask_llm(command: Command, examples: list[Example], options: dict[str, Any]) -> None:
    if not options["model"]:
        return
    if not settings.LLM_PROVIDERS:
        raise CommandError(_("No language model is set up."))

    errand, answers = EvalJob(Prompt.current(Purpose.SCREEN), as_items(examples)), Answers()
    quote = errand.quote()
    cost = f"{quote.cost / MILLION:.4f}" if quote.priced else _("unknown, as the model has no price")
    told = _("Calls: %(calls)s, and %(reused)s answered from the call log. Tokens: about %(tokens)s. Cost: %(cost)s.")
    command.stderr.write(told % (vars(quote) | {"cost": cost}))
    if quote.calls and not options["yes"]:
        raise CommandError(_("Nothing was asked. Add --yes to go ahead."))
    if halt := errand.ask(answers):
        raise CommandError(render_message(halt.why))
    if unanswered := sum(not answer for answer in answers.values()):
        command.stderr.write(_("Without a usable answer, and so judged by rules: %(n)s.") % {"n": unanswered})
    apply_answers(examples, answers)


def print_result(command: Command, result: dict[str, Any], as_json: bool) -> None:
    del result["marks"]
    for part in (result, *result.get("tiers", {}).values()):
        part["advice"] = [render_message(note) for note in part["advice"]]
    for case in result["wrong"]:
        case["detail"] = render_message(case["detail"])
        del case["key"], case["example"]
    lines = ("".join(letter if letter.isprintable() else " " for letter in line) for line in _describe(result))
    command.stdout.write(json.dumps(result) if as_json else "\n".join(lines))


def _format_metrics(part: dict[str, Any]) -> str:
    names = {"accuracy": _("accuracy"), "precision": _("precision"), "recall": _("recall")}
    shown = (f"{label} {part[name]:.3f}" for name, label in names.items() if part.get(name) is not None)
    return ", ".join([_("examples %(n)s") % {"n": part["examples"]}, *shown])


def _describe(result: dict[str, Any]) -> Iterator[str]:
    yield _format_metrics(result)
    if result.get("embedded") is False:
        yield _("Compared by words alone.")
    yield from result["advice"]
    for name, part in (result.get("tiers") or result.get("classes") or {}).items():
        yield f"  {name}: {_format_metrics(part)}. {' '.join(part.get('advice', ()))}".rstrip()
    yield ""
    yield _("Each row is a right answer, and the columns are ours in the same order:")
    for label, row in zip(result["confusion"]["labels"], result["confusion"]["rows"], strict=True):
        yield f"{''.join(f'{count:>6}' for count in row)}  {label}"
    if result["wrong"]:
        yield ""
    for case in result["wrong"][:MISTAKES_SHOWN]:
        yield f"{case['expected']} → {case['got']}: {case['title'][:120]}  {case['detail']}".rstrip()
