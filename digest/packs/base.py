"""Base classes for the parts of a pack.

Each part is one file, read into records that can be compared with database rows.
"""

from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import cached_property
from typing import Any, ClassVar

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext as _

from digest.models import InstalledPart, lines_of
from digest.packs.files import KeyPath
from digest.packs.merging import Record, Records

ReportError = Callable[[KeyPath, object], None]
# Each part's records, by the part's name.
PackContents = dict[str, Records]
# The key of a part that is a single record.
SINGLETON_KEY = ""


def tidy(text: str) -> str:
    return text.replace("\r\n", "\n").strip()


def _has_type(value: Any, like: Any) -> bool:
    if isinstance(like, list):
        return isinstance(value, list) and all(_has_type(each, "") for each in value)
    return type(value) is type(like) and not (isinstance(value, str) and "\0" in value)


def read_record(given: Any, blank: Record, place: KeyPath, complain: ReportError) -> Record:
    """Validate a TOML table into a record. `blank` gives every field's default value and type."""
    record = dict(blank)
    if not isinstance(given, dict):
        complain(place, _("This should be a table, with a heading in square brackets."))
        return record
    forms = {
        str: _("“%(name)s” should be text in quotation marks."),
        int: _("“%(name)s” should be a whole number, without quotation marks."),
        bool: _("“%(name)s” should be true or false."),
        list: _("“%(name)s” should be a list in square brackets, each word in quotation marks."),
    }
    for name, value in given.items():
        if name not in blank:
            complain((*place, name), unknown_name_message(name, blank))
        elif not _has_type(value, blank[name]):
            complain((*place, name), forms[type(blank[name])] % {"name": name})
        elif isinstance(value, list):
            record[name] = list(dict.fromkeys(lines_of("\n".join(value))))
        else:
            record[name] = tidy(value) if isinstance(value, str) else value
    return record


def unknown_name_message(name: str, known: Mapping[str, Any]) -> str:
    if close := get_close_matches(name.lower()[:80], known, 1):
        return _("“%(name)s” is not known here. Did you mean “%(close)s”?") % {"name": name[:80], "close": close[0]}
    return _("“%(name)s” is not known here.") % {"name": name[:80]}


def check_columns(model: type[models.Model], record: Record, place: KeyPath, complain: ReportError) -> None:
    """Validate each plain value against its Django model field."""
    for field in model._meta.concrete_fields:
        value = record.get(field.name)
        if not (value is None or field.is_relation or isinstance(value, list)):
            try:
                field.clean(value, None)
            except ValidationError as fault:
                complain((*place, field.name), f"{field.name}: {' '.join(fault.messages)}")


def tables_in(holder: dict[str, Any], place: KeyPath, complain: ReportError) -> list[tuple[KeyPath, Record]]:
    listed = holder.get(str(place[-1]), [])
    if isinstance(listed, list) and all(isinstance(each, dict) for each in listed):
        return [((*place, number), each) for number, each in enumerate(listed)]
    complain(
        place, _("This should be a list of tables, each headed [[%(name)s]].") % {"name": ".".join(map(str, place))}
    )
    return []


class PackPart:
    """One file of a pack. By default editors cannot change it, so its current records are those last installed."""

    name: ClassVar[str]
    title: ClassVar[object]
    editable = False
    # A record that the file leaves out stays as it was last installed.
    adds_only = False

    @cached_property
    def blank(self) -> Record:
        return {}

    def read(self, document: dict[str, Any], complain: ReportError) -> Records:
        raise NotImplementedError

    def check_references(self, pack: PackContents, complain: ReportError) -> None:
        """Check references between records, once every file has been read."""

    def document(self, records: Records) -> dict[str, Any]:
        return {key: self.without_empty_fields(record) for key, record in records.items()}

    def without_empty_fields(self, record: Record) -> Record:
        return {name: value for name, value in record.items() if value not in ("", [])}

    def installed(self) -> Records:
        # Stored as pairs, because PostgreSQL does not keep the order of a JSON object's keys.
        return dict(InstalledPart.objects.filter(name=self.name).values_list("content", flat=True).first() or [])

    def current(self) -> Records:
        return self.installed()

    def repair_references(self, wanted: PackContents, now: PackContents) -> None:
        """Adjust this part's merged records so that nothing in use is deleted and no reference is left dangling."""

    def save(self, key: str, record: Record) -> None:
        pass

    def remove(self, key: str) -> None:
        pass


class ModelPart(PackPart):
    """A part with one TOML table for each row of a Django model.

    Multi-line fields are lists, and foreign keys are slugs.
    """

    model: ClassVar[Any]
    key = "slug"
    plain: ClassVar[tuple[str, ...]] = ()
    lists: ClassVar[tuple[str, ...]] = ()
    references: ClassVar[tuple[str, ...]] = ()
    editable = True

    @cached_property
    def blank(self) -> Record:
        return self.record_of(self.model())

    def record_of(self, row: Any) -> Record:
        values = {name: 0 if (value := getattr(row, name)) is None else value for name in self.plain}
        return (
            # str() turns a choices member into plain text.
            {name: tidy(str(value)) if isinstance(value, str) else value for name, value in values.items()}
            | {name: getattr(getattr(row, name), "slug", "") for name in self.references}
            | {name: list(dict.fromkeys(lines_of(getattr(row, name)))) for name in self.lists}
        )

    def read_row(self, key: str, given: Any, place: KeyPath, complain: ReportError) -> Record:
        record = read_record(given, self.blank, place, complain)
        check_columns(self.model, record | {self.key: key}, place, complain)
        return record

    def read(self, document: dict[str, Any], complain: ReportError) -> Records:
        return {key: self.read_row(key, given, (key,), complain) for key, given in document.items()}

    def rows(self) -> Any:
        return self.model.objects.prefetch_related(*self.references)

    def current(self) -> Records:
        return {getattr(row, self.key): self.record_of(row) for row in self.rows()}

    def columns(self, record: Record) -> dict[str, Any]:
        related = {name: self.model._meta.get_field(name).related_model.objects for name in self.references}
        return (
            {name: record[name] for name in self.plain}
            | {name: "\n".join(record[name]) for name in self.lists}
            | {name: rows.get(slug=record[name]) if record[name] else None for name, rows in related.items()}
        )

    def save(self, key: str, record: Record) -> None:
        columns = self.columns(record)
        if not self.rows().filter(**{self.key: key}).update(**columns):
            self.model.objects.create(**{self.key: key}, **columns)

    def remove(self, key: str) -> None:
        self.rows().filter(**{self.key: key}).delete()


class SingletonPart(ModelPart):
    """The file holds the fields of a model that has one row."""

    def read(self, document: dict[str, Any], complain: ReportError) -> Records:
        return {SINGLETON_KEY: self.read_row(SINGLETON_KEY, document, (), complain)}

    def document(self, records: Records) -> dict[str, Any]:
        return records[SINGLETON_KEY]

    def current(self) -> Records:
        return {SINGLETON_KEY: self.record_of(self.model.current())}

    def save(self, key: str, record: Record) -> None:
        self.model.objects.update(**self.columns(record))
