"""Imports and exports examples as JSON Lines. An exported file can be imported again, or given to `evaluate`."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import IO, Any

from django.utils.translation import gettext as _

from aggregator.text.csv_files import CsvError, decode, lines_of
from aggregator.text.normalize import fold
from digest.assess.keyword_categories import OPENING_CHARS
from digest.calibration.examples import SUMMARY_SOURCE_CHARS, effective_examples, example_key
from digest.models import Category, Choice, Example, Skill, Tag
from sources.models import Tier

MAX_FILE_BYTES, MAX_LINES, MAX_NAME_CHARS = 100_000_000, 100_000, 200
Fields = dict[str, Any]
# The field that holds the label for each kind of example.
LABEL_FIELDS: dict[str, str] = {
    Skill.SELECTION: "label",
    Skill.CATEGORIES: "category",
    Skill.TAGS: "tags",
    Skill.GROUPING: "story",
    Skill.SUMMARIES: "faithful",
}
BOOLEAN_WORDS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
# The numeric facts that are exported and imported, each with its allowed range.
NUMERIC_FACT_RANGES = {"rating": (1, 5), "engagement": (0, 10**9), "hours": (0, 10**6), "length": (0, 10**9)}


class InvalidExamples(ValueError):
    """The message names the line and the fault."""


def export_rows(skills: Iterable[str] = Skill.values) -> Iterator[Fields]:
    for example in (example for skill in skills for example in effective_examples(skill)):
        row = {
            "kind": example.skill,
            "title": example.title,
            LABEL_FIELDS[example.skill]: example.label,
            "by": example.by,
        }
        row |= {"implied": example.implied, "url": example.url, "tier": example.tier}
        if example.skill == Skill.SUMMARIES:
            row |= {"source": example.text, "outlet": example.outlet}
        else:
            row |= {"text": example.text, "source": example.outlet}
        kept = (*NUMERIC_FACT_RANGES, "published", "teaser", "summary", "replaces", "origin")
        yield row | {name: example.facts[name] for name in kept if name in example.facts}


def read_examples(file: IO[bytes], skill: str | None = None, by: str | None = None) -> list[Example]:
    """Returns unsaved examples. With a `skill`, lines of other kinds are skipped.

    `by` is the default for lines without that field.
    """
    if len(data := file.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise InvalidExamples(_("The file is larger than 100 MB."))
    try:
        lines = lines_of(decode(data))
    except CsvError as fault:
        raise InvalidExamples(_("This is not a text file. Save it as JSON Lines in UTF-8.")) from fault
    if sum(1 for line in lines if line.strip()) > MAX_LINES:
        raise InvalidExamples(_("The file has more than 100,000 examples."))
    found = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip() and (example := _example(_fields(line), skill, by)):
                example.line = number  # type: ignore[attr-defined]
                found.append(example)
        except InvalidExamples as fault:
            raise _error_at_line(number, str(fault)) from None
    if not found:
        raise InvalidExamples(_("The file holds no examples."))
    return found


def _error_at_line(line: int, fault: str) -> InvalidExamples:
    return InvalidExamples(_("Line %(line)s: %(fault)s") % {"line": line, "fault": fault})


def _fields(line: str) -> Fields:
    try:
        return {name.strip().lower(): value for name, value in json.loads(line).items() if value not in (None, "")}
    except ValueError, AttributeError, RecursionError:
        raise InvalidExamples(_("it is not a JSON object. Write one object on each line.")) from None


def _text(fields: Fields, name: str, most: int, required: bool = False) -> str:
    value = fields.get(name, "")
    if isinstance(value, list | dict) or (required and not str(value).strip()):
        raise InvalidExamples(_("“%(name)s” must hold some text.") % {"name": name})
    return str(value).strip()[:most].replace("\0", "").encode(errors="replace").decode()


def _one_of(fields: Fields, name: str, choices: Iterable[str], default: str | None = None) -> str:
    if (value := fold(str(fields.get(name, default or ""))).strip()) not in choices:
        raise InvalidExamples(
            _("“%(name)s” must be one of: %(choices)s.") % {"name": name, "choices": ", ".join(choices)}
        )
    return value


def _example(fields: Fields, wanted: str | None, by: str | None) -> Example | None:
    if "selected" in fields:
        fields.setdefault("label", fields["selected"])
    named = [skill for skill, answer in LABEL_FIELDS.items() if answer in fields]
    skill = _one_of(fields, "kind", Skill.values, wanted or (named[0] if len(named) == 1 else None))
    if wanted and skill != wanted:
        return None
    example = Example(
        skill=skill,
        label=_label(fields, skill),
        by=_one_of(fields, "by", Example.By.values, by),
        implied=BOOLEAN_WORDS[_one_of(fields, "implied", BOOLEAN_WORDS, "false")],
        url=_text(fields, "url", 2000),
        tier=_one_of(fields, "tier", Tier.values, Tier.REGULAR),
        facts=_facts(fields),
    )
    if skill == Skill.SUMMARIES:
        example.text, example.outlet = (
            _text(fields, "source", SUMMARY_SOURCE_CHARS),
            _text(fields, "outlet", MAX_NAME_CHARS),
        )
        example.title = _text(fields, "title", OPENING_CHARS) or _text(fields, "source", 100, required=True)
        example.facts |= {name: _text(fields, name, 2000) for name in ("replaces", "origin") if name in fields}
        example.facts["summary"] = _text(fields, "summary", 2000, required="replaces" not in fields)
        example.key = example_key(example.title, example.facts["summary"])
    else:
        example.title, example.text = (
            _text(fields, "title", OPENING_CHARS, required=True),
            _text(fields, "text", OPENING_CHARS),
        )
        example.outlet = _text(fields, "source", MAX_NAME_CHARS)
        example.key = example_key(example.title, example.url) if skill == Skill.GROUPING else example_key(example.title)
        example.facts.setdefault("length", len(str(fields.get("text", ""))))
    return example


def _label(fields: Fields, skill: str) -> Any:
    name = LABEL_FIELDS[skill]
    if skill == Skill.SUMMARIES:
        return BOOLEAN_WORDS[_one_of(fields, name, BOOLEAN_WORDS)]
    if skill == Skill.SELECTION:
        if (truth := BOOLEAN_WORDS.get(str(fields.get(name)).strip().lower())) is not None:
            return Choice.SELECT.value if truth else Choice.REJECT.value
        return _one_of(fields, name, Choice.values)
    if skill == Skill.TAGS:
        if not isinstance(fields.get(name), list):
            raise InvalidExamples(_("“tags” must be a list."))
        return [_text({name: tag}, name, MAX_NAME_CHARS, required=True) for tag in fields[name]]
    return _text(fields, name, MAX_NAME_CHARS, required=True)


def _facts(fields: Fields) -> Fields:
    facts: Fields = {"teaser": BOOLEAN_WORDS[_one_of(fields, "teaser", BOOLEAN_WORDS)]} if "teaser" in fields else {}
    for name in NUMERIC_FACT_RANGES.keys() & fields.keys():
        try:
            number = min(max(float(str(fields[name])), NUMERIC_FACT_RANGES[name][0]), NUMERIC_FACT_RANGES[name][1])
            facts[name] = round(number * 100) / 100 if name == "hours" else round(number)
        except ValueError:
            raise InvalidExamples(_("“%(name)s” must be a number.") % {"name": name}) from None
    if "published" in fields:
        try:
            moment = datetime.fromisoformat(str(fields["published"]).strip())
            facts["published"] = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat()
        except ValueError, OverflowError:
            raise InvalidExamples(_("write “published” like 2026-05-06T09:30:00Z.")) from None
    return facts


def resolve_label_slugs(examples: list[Example]) -> list[Example]:
    """Replaces category and tag names, in either language, with their slugs.

    If any name is unknown, it raises and changes nothing.
    """
    known = {
        skill: {fold(name): row.slug for row in model.objects.all() for name in (row.name, row.name_zh, row.slug)}
        for skill, model in ((Skill.CATEGORIES.value, Category), (Skill.TAGS.value, Tag))
    }
    named = [(e, e.label if e.skill == Skill.TAGS else [e.label]) for e in examples if e.skill in known]
    for example, names in named:
        for name in (name for name in names if fold(name) not in known[example.skill]):
            raise _error_at_line(example.line, _("the desk has no category or tag called “%(name)s”.") % {"name": name})  # type: ignore[attr-defined]
    for example, names in named:
        slugs = sorted(known[example.skill][fold(name)] for name in names)
        example.label = slugs if example.skill == Skill.TAGS else slugs[0]
    return examples
