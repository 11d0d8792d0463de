"""A pack's editions.toml, which has a table for each edition's short name."""

import re
from datetime import date, time
from itertools import chain
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.dateparse import parse_date, parse_time
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from digest.models import (
    MAIN_EDITION,
    SAMPLE_EDITION,
    Category,
    Edition,
    Publication,
    Quota,
    RecurringBlock,
    Tag,
    Topic,
    lines_of,
)
from digest.packs.base import (
    ModelPart,
    PackContents,
    ReportError,
    check_columns,
    read_record,
    tables_in,
    tidy,
    unknown_name_message,
)
from digest.packs.files import KeyPath
from digest.packs.merging import Record, Records

DAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
BLOCK = {"kind": "note", "place": "end", "title": "", "text": "", "url": ""}
LIMIT = {"category": "", "minimum": 2, "maximum": 8}
MAX_BLOCKS = 50
_TIME_ZONE_SUFFIX = re.compile(r"(?i)(?:z|[+-][\d:.]+)$")
# Every column that editors can set, so that a new one is part of packs at once.
SETTINGS: dict[str, Any] = {
    field.name: field
    for field in Edition._meta.concrete_fields
    if field.editable and not (field.primary_key or field.is_relation or field.name == "slug")
}


def _is_word_list(field: Any) -> bool:
    """A text column without a length holds one word or phrase on each line, as keywords do."""
    return isinstance(field, models.TextField) and not field.max_length


def _written(field: Any, value: Any) -> Any:
    """A column's value as a record holds it. An empty number is ""."""
    if field.name == "weekdays":
        return [DAYS[day] for day in sorted(value)]
    if isinstance(value, time):
        return f"{value:%H:%M}"
    if _is_word_list(field):
        return list(dict.fromkeys(lines_of(value)))
    return "" if value is None else tidy(str(value)) if isinstance(value, str) else value


def _weekday(typed: str) -> int:
    """A name, its first three letters, or a number from 0 for Monday."""
    for number, name in enumerate(DAYS):
        if typed.lower() in (name, name[:3], str(number)):
            return number
    raise ValueError


def _stored(field: Any, value: Any) -> Any:
    """The reverse of `_written`. Raises ValueError for a day, date or time that cannot be read."""
    if field.name == "weekdays":
        return sorted({_weekday(day) for day in value or [""]})
    if field.name == "skip_dates":
        return sorted({(parse_date(day.replace("/", "-")) or date.fromisoformat(day)).isoformat() for day in value})
    if isinstance(field, models.TimeField):
        return parse_time(value) or time.fromisoformat(value)
    if _is_word_list(field):
        return "\n".join(value)
    return None if field.null and value == "" else value


def _as_text(name: str, value: Any) -> Any:
    """TOML's own dates and times, and days as numbers, are read like those in quotation marks."""
    if name in ("weekdays", "skip_dates") and isinstance(value, list):
        return [str(each) for each in value]
    return value.isoformat() if isinstance(value, time) else value


class EditionsPart(ModelPart):
    """An import never deletes an edition, because it has issues and subscribers."""

    name, title, model = "editions", gettext_lazy("Editions"), Edition

    def rows(self) -> Any:
        return Edition.objects.filter(is_sample=False)

    def record_of(self, row: Any) -> Record:
        blocks = row.recurring_blocks.values(*BLOCK) if row.pk else []
        quotas = row.quotas.select_related("category").order_by("category__slug") if row.pk else []
        return {name: _written(field, getattr(row, name)) for name, field in SETTINGS.items()} | {
            "blocks": [{name: tidy(value) for name, value in block.items()} for block in blocks],
            "limits": [{"category": q.category.slug, "minimum": q.minimum, "maximum": q.maximum} for q in quotas],
        }

    def installed(self) -> Records:
        # The main edition starts with the publication's name, which is not an editor's change.
        return {MAIN_EDITION: self.blank | {"name": Publication.current().name}} | super().installed()

    def read_row(self, key: str, given: Any, place: KeyPath, complain: ReportError) -> Record:
        if not isinstance(given, dict):
            return read_record(given, self.blank, place, complain)
        if key == SAMPLE_EDITION:
            complain(place, _("That short name is reserved for the sample."))
        name = self.rows().filter(slug=key).values_list("name", flat=True).first() or key
        numbers = {each: 0 for each in given if isinstance(SETTINGS.get(each), models.IntegerField)}
        plain = {each: _as_text(each, value) for each, value in given.items() if each not in ("blocks", "limits")}
        record = read_record(plain, self.blank | numbers | {"name": name}, place, complain)
        check_columns(Edition, self._checked_columns(record, place, complain) | {"slug": key}, place, complain)
        limits = [_read_limit(each, at, complain) for at, each in tables_in(given, (key, "limits"), complain)]
        blocks = [_read_block(each, at, complain) for at, each in tables_in(given, (key, "blocks"), complain)]
        if len(blocks) > MAX_BLOCKS:
            complain(place, _("An edition can have at most %(most)s recurring blocks.") % {"most": MAX_BLOCKS})
        by_category = {limit["category"]: limit for limit in limits}
        return record | {"blocks": blocks, "limits": [by_category[slug] for slug in sorted(by_category)]}

    def _checked_columns(self, record: Record, place: KeyPath, complain: ReportError) -> Record:
        """Also rewrites the record's days, dates and times in their usual spelling."""
        columns = {}
        if _TIME_ZONE_SUFFIX.search(record["send_time"]):
            message = _("Write the send time without an offset. It is in the publication's time zone, %(zone)s.")
            complain((*place, "send_time"), message % {"zone": Publication.current().time_zone})
        for name, field in SETTINGS.items():
            try:
                columns[name] = _stored(field, record[name])
                record[name] = _written(field, columns[name])
            except ValueError:
                example = {"weekdays": '["monday", "friday"]', "skip_dates": '["2027-01-31"]'}.get(name, '"08:00"')
                complain((*place, name), _("Write it like this: %(example)s") % {"example": f"{name} = {example}"})
        return columns

    def check_references(self, pack: PackContents, complain: ReportError) -> None:
        known = dict.fromkeys(Category.objects.filter(parent=None).values_list("slug", flat=True))
        known |= {slug: None for slug, category in pack.get("categories", {}).items() if not category["parent"]}
        for key, record in pack[self.name].items():
            for limit in record["limits"]:
                if limit["category"] not in known:
                    complain((key,), unknown_name_message(limit["category"], known))
            others = dict.fromkeys({*self.rows().values_list("slug", flat=True), *pack[self.name]} - {key})
            if record["review_of"] and record["review_of"] not in others:
                complain((key, "review_of"), unknown_name_message(record["review_of"], others))
            # Sources are not checked, because they are not part of a pack and may be added afterwards.
            for part in ("topics", "tags"):
                _check_names(record[part], pack, (key, part), complain)

    def repair_references(self, wanted: PackContents, now: PackContents) -> None:
        wanted[self.name] = now[self.name] | wanted[self.name]

    def columns(self, record: Record) -> dict[str, Any]:
        return {name: _stored(field, record[name]) for name, field in SETTINGS.items() if name in record}

    def save(self, key: str, record: Record) -> None:
        super().save(key, record)
        edition = self.rows().get(slug=key)
        # Rows are reused in order, so that the copies in drafts go on following them.
        rows = list(edition.recurring_blocks.values_list("pk", flat=True))
        for block in record["blocks"]:
            RecurringBlock(pk=rows.pop(0) if rows else None, edition=edition, **block).save()
        edition.recurring_blocks.filter(pk__in=rows).delete()
        edition.quotas.all().delete()
        for limit in record["limits"]:
            if category := Category.objects.filter(slug=limit["category"], parent=None).first():
                edition.quotas.create(**limit | {"category": category})


def _check_names(names: list[str], pack: PackContents, place: tuple[str, str], complain: ReportError) -> None:
    """Each topic or tag must be on the desk already, or come with the pack."""
    part = place[-1]
    rows = [(slug, row["name"], row["name_zh"]) for slug, row in pack.get(part, {}).items()]
    if part == "tags":
        spellings = [name for tag in Tag.objects.all() for name in (tag.slug, *tag.spellings)]
    else:
        spellings = list(chain(*Topic.objects.values_list("slug", "name", "name_zh")))
    known = {name.casefold(): None for name in chain(spellings, *rows)}
    for name in names:
        if name.casefold() not in known:
            complain(place, unknown_name_message(name, known))


def _read_limit(given: Record, place: KeyPath, complain: ReportError) -> Record:
    record = read_record(given, LIMIT, place, complain)
    check_columns(Quota, record, place, complain)
    return record


def _read_block(given: Record, place: KeyPath, complain: ReportError) -> Record:
    record = read_record(given, BLOCK, place, complain)
    try:
        RecurringBlock(**record).full_clean(exclude=["edition"])
    except ValidationError as fault:
        complain(place, " ".join(fault.messages))
    return record
