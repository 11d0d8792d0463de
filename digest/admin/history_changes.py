"""Turns what a decision stored for undo into the rows of History's "before and after" table.

Only values that mean something to an editor are listed, in the active language, with names in place of ids.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, time
from typing import Any, NamedTuple

from django.apps import apps
from django.core.exceptions import FieldDoesNotExist
from django.db import models
from django.utils import formats, timezone
from django.utils.dates import WEEKDAYS
from django.utils.translation import gettext as _

from aggregator.text.messages import HIDDEN, render_message
from digest.editorial.audit import PARTS
from digest.models import Category, Choice, Decision, Doubt, Edition, Entry, Story, Tag
from sources.address_secrets import masked
from sources.models import Item

Values = dict[str, Any]


class Change(NamedTuple):
    label: str
    before: str
    after: str
    # The entry, article or story that it is about, where one decision changes several.
    subject: str = ""


def changes(decision: Decision) -> Iterator[Change]:
    if decision.undoes:
        yield from (each._replace(before=each.after, after=each.before) for each in changes(decision.undoes))
        return
    before, after = decision.before, decision.after
    if PARTS in after:
        found = _draft_changes(decision)
    elif "members" in after:
        found = _grouping_changes(before, after)
    elif decision.verb.startswith("change-as-"):
        found = _field_changes(apps.get_model(decision.target_type), before, after)
    else:
        found = BY_ACTION.get(decision.verb, _named_values)(before, after)
    for each in found:
        if each.before != each.after or each.after == HIDDEN:
            yield each._replace(before=masked(each.before), after=masked(each.after))


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    if isinstance(value, datetime):
        return formats.date_format(timezone.localtime(value), "DATETIME_FORMAT")
    if isinstance(value, date):
        return formats.date_format(value)
    if isinstance(value, time):
        return formats.time_format(value, "H:i")
    if isinstance(value, dict):
        return "\n".join(f"{key}: {_text(each)}" for key, each in value.items())
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    return "" if value is None else str(value)


def _name(model: type[models.Model], value: Any, by: str = "pk") -> str:
    return str(model._default_manager.filter(**{by: value}).first() or _("(deleted)")) if value else ""


def _names(model: type[models.Model], values: Iterable[Any], by: str = "pk") -> str:
    return "\n".join(_name(model, value, by) for value in values)


def _field_text(field: Any, value: Any) -> str:
    if value is None or value == HIDDEN:
        return _text(value)
    if field.is_relation:
        return _name(field.related_model, value)
    if field.name == "weekdays":
        return _text([WEEKDAYS[day] for day in value])
    if field.name == "skip_dates":
        return _text([date.fromisoformat(day) for day in value])
    return _text(dict(field.flatchoices).get(value, value) if field.choices else field.to_python(value))


def _field_changes(model: type[models.Model], before: Values, after: Values) -> Iterator[Change]:
    for name in after:
        try:
            field: Any = model._meta.get_field(name)
        except FieldDoesNotExist:
            continue
        yield Change(str(field.verbose_name), _field_text(field, before.get(name)), _field_text(field, after[name]))


def _draft_changes(decision: Decision) -> Iterator[Change]:
    for key, old in decision.before.items():
        (kind, pk), new = key.split(), decision.after[key]
        if kind == "digest":
            labels = {"introduction": _("Introduction"), "subject": _("E-mail subject"), "preheader": _("Preheader")}
            yield from (Change(label, old[name], new[name]) for name, label in labels.items() if name in new)
        elif kind == "block":
            yield from _block_changes(old or {}, new or {})
        elif kind == "entry" and (old is None or new is None):
            yield Change(_("In the issue"), _text(bool(old)), _text(bool(new)), (old or new)["title"])
        elif kind == "entry":
            title = new.get("title") or _name(Entry, pk)
            yield from (each._replace(subject=title) for each in _entry_changes(old, new))
            # Most edits shift the other entries, which is worth listing only when the order was the point.
            if decision.verb == "reorder-entry" and "position" in new:
                yield Change(_("Position"), str(old["position"] + 1), str(new["position"] + 1), title)
    for part in Decision.objects.filter(pk__in=decision.after[PARTS]):
        yield from changes(part)


def _block_changes(before: Values, after: Values) -> Iterator[Change]:
    """A block that was taken out lists its text, so that the text can be found again."""
    labels = {"title": _("Headline"), "text": _("Text"), "url": _("Link"), "credit": _("Source")}
    for name, label in labels.items():
        yield Change(label, before.get(name, ""), after.get(name, ""))


def _entry_changes(before: Values, after: Values) -> Iterator[Change]:
    labels = {
        "title": _("Headline"),
        "summary": _("Summary"),
        "reason": _("Why it matters"),
        "section": _("Section"),
        "category_id": _("Category"),
        "pinned": _("Pinned"),
        "checked": _("Checked"),
    }
    for name, label in labels.items():
        if name in after:
            field = Entry._meta.get_field(name)
            yield Change(label, _field_text(field, before[name]), _field_text(field, after[name]))
    if "links" in after:
        old, new = (_text([link["source"] for link in side["links"][:1]]) for side in (before, after))
        yield Change(_("Main source"), old, new)


def _paired(before: Values, after: Values, kind: str, key: str, column: str) -> Iterator[tuple[int, Any, Any]]:
    """The id, old value and new value of each row in which a merge or a split changed this column."""
    old = {row[key]: row[column] for row in before[kind]}
    for row in after[kind]:
        if old.get(row[key]) != row[column]:
            yield row[key], old.get(row[key]), row[column]


def _grouping_changes(before: Values, after: Values) -> Iterator[Change]:
    def story(pk: int) -> str:
        # Two stories about one event often have the same headline.
        return _("%(title)s (story %(number)s)") % {"title": _name(Story, pk), "number": pk}

    for _pk, old, new in _paired(before, after, "doubts", "id", "answer"):
        answers = dict(Doubt.Answer.choices)
        yield Change(_("Same story?"), _text(answers.get(old)), _text(answers.get(new)))
    for pk, old, new in _paired(before, after, "members", "item_id", "story_id"):
        yield Change(_("Story"), story(old), story(new), _name(Item, pk))
    for pk, old, new in _paired(before, after, "stories", "id", "follows_id"):
        yield Change(_("Earlier story"), _name(Story, old), _name(Story, new), _name(Story, pk))


def _category_changes(before: Values, after: Values) -> Iterator[Change]:
    new = _name(Category, after["value"])
    for item, old in before["categories"].items():
        yield Change(_("Category"), _name(Category, old), new, _name(Item, item))


def _rejection_changes(before: Values, after: Values) -> Iterator[Change]:
    for item, old in before["values"].items():
        # None means that no editor had decided, so the article was wherever this decision moved it from.
        was = not after["value"] if old is None else old
        yield Change(_("Rejected"), _text(was), _text(after["value"]), _name(Item, item))


def _tag_changes(before: Values, after: Values) -> Iterator[Change]:
    removed, added = _names(Tag, after["removed"]), _names(Tag, after["added"])
    for item in after["items"]:
        yield Change(_("Tags"), removed, added, _name(Item, item))


def _merged_tags(before: Values, after: Values) -> Iterator[Change]:
    yield Change(_("Other tags"), _text([other["tag"]["name"] for other in before["others"]]), "")
    yield Change(_("also written as"), before["aliases"], after["aliases"])


def _limit_changes(before: Values, after: Values) -> Iterator[Change]:
    old, new = (
        {row["category__slug"]: _("From %(minimum)s to %(maximum)s") % row for row in side["limits"]}
        for side in (before, after)
    )
    for slug in old | new:
        yield Change(_name(Category, slug, "slug"), old.get(slug, ""), new.get(slug, ""))


def _named_values(before: Values, after: Values) -> Iterator[Change]:
    """For the actions that store a few values under names of their own."""
    roles = {"editor": _("Editor"), "publisher": _("Publisher"), "administrator": _("Administrator")}
    shown: dict[str, tuple[str, Callable[[Any], str]]] = {
        "title": (_("Headline"), _text),
        "summary": (_("Summary"), _text),
        "text": (_("Notice to readers"), _text),
        "reason": (_("Reason"), _text),
        "overrode": (_("Failed checks"), lambda messages: "\n".join(map(render_message, messages))),
        "label": (_("Labelled as"), lambda choice: str(Choice(choice).label)),
        "role": (_("Role"), lambda role: roles.get(role, _("Reader"))),
        "tags": (_("Tags"), lambda tags: _names(Tag, tags)),
        "editions": (_("Editions"), lambda slugs: _names(Edition, slugs, "slug")),
        "items": (_("Articles"), lambda items: str(len(items))),
        "count": (_("Number"), _text),
        "sources": (_("Sources"), _text),
        "deliveries": (_("Messages"), _text),
        "file": (_("File"), _text),
        "added": (_("New subscribers"), _text),
        "joined": (_("Existing subscribers added to this edition"), _text),
    }
    for name, (label, show) in shown.items():
        if name in after:
            yield Change(label, show(before[name]) if name in before else "", show(after[name]))


def _pack_changes(before: Values, after: Values) -> Iterator[Change]:
    yield Change(_("Pack"), _text(before["pack"]), _text(after["pack"]))
    yield Change(_("version"), _text(before["version"]), _text(after["version"]))


BY_ACTION: dict[str, Callable[[Values, Values], Iterator[Change]]] = {
    "recategorise": _category_changes,
    "reject": _rejection_changes,
    "restore": _rejection_changes,
    "retag": _tag_changes,
    "merge-tags": _merged_tags,
    "set-limits": _limit_changes,
    "import-pack": _pack_changes,
    "save-field": _pack_changes,
}
