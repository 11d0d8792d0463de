"""How well this desk's standard, rules and lessons select what a file says to select."""

from typing import Any

from aggregator.commands import Command
from digest.calibration import jsonl
from digest.management import evaluation_helpers
from digest.models import Example, Lesson, Skill
lazy from digest.calibration.evaluation.selection import measure

add_arguments = evaluation_helpers.add_llm_arguments


def run(command: Command, options: dict[str, Any]) -> None:
    with evaluation_helpers.open_examples_file(options["file"]) as file:
        examples = jsonl.read_examples(file, Skill.SELECTION, Example.By.PERSON)
    evaluation_helpers.ask_llm(command, examples, options)
    if Lesson.objects.in_use().filter(skill=Skill.SELECTION).exists():
        evaluation_helpers.get_embedding_model(command)
    evaluation_helpers.print_result(command, measure(examples), options["json"])
