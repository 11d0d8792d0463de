"""How well items are filed: by this desk in its own categories, or by a new learner in the file's."""

from argparse import ArgumentParser
from collections import Counter
from contextlib import suppress
from typing import Any

from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from aggregator.commands import Command
from aggregator.text.normalize import fold
from digest.calibration import jsonl
from digest.management import evaluation_helpers
from digest.models import Example, Skill
lazy from digest.calibration import embeddings
lazy from digest.calibration.evaluation import categories

MAX_CLASSES = 200


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--learn", type=int, metavar="N", help=_("Learn from N examples of each class; test the rest."))
    parser.add_argument("--seed", type=int, default=0, help=_("Chooses those examples."))
    evaluation_helpers.add_llm_arguments(parser)


def run(command: Command, options: dict[str, Any]) -> None:
    with evaluation_helpers.open_examples_file(options["file"]) as file:
        examples = jsonl.read_examples(file, Skill.CATEGORIES, Example.By.PERSON)
    if options["learn"] is None and _uses_our_categories(examples):
        evaluation_helpers.ask_llm(command, examples, options)
        evaluation_helpers.get_embedding_model(command)
        result = categories.measure(examples)
    else:
        if options["model"]:
            raise CommandError(_("--model needs a file of the desk's own categories, and no --learn."))
        _check_classes(examples, each := options["learn"] or 0)
        evaluation_helpers.get_embedding_model(command)
        embeddings.embed_examples(examples)
        result = categories.learn_and_measure(examples, each, options["seed"])
    evaluation_helpers.print_result(command, result, options["json"])


def _uses_our_categories(examples: list[Example]) -> bool:
    with suppress(jsonl.InvalidExamples):
        return bool(jsonl.resolve_label_slugs(examples))
    return False


def _check_classes(examples: list[Example], each: int) -> None:
    """Spellings that differ only in case or width become one class."""
    spellings: dict[str, str] = {}
    for example in examples:
        example.label = spellings.setdefault(fold(example.label), example.label)
    if not 2 <= len(spellings) <= MAX_CLASSES:
        raise CommandError(_("The file has %(n)s classes, and needs from 2 to 200.") % {"n": len(spellings)})
    name, count = Counter(example.label for example in examples).most_common()[-1]
    if not 0 <= each < count:
        message = _("--learn must be from 0 to %(most)s, so that some of “%(name)s” are left to test on.")
        raise CommandError(message % {"most": count - 1, "name": name})
