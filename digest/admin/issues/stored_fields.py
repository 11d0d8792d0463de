"""For each of the issue editor's forms that edits something, what its fields hold now."""

from collections.abc import Callable

from django.utils.translation import gettext as _

from digest.admin.concurrent_edits import StoredField
from digest.admin.issues.actions import ActionRequest
from digest.admin.issues.block_actions import posted_block
from digest.editorial.tags import tags_of
from digest.models import Category, Entry

Fields = dict[str, StoredField]


def _wording(press: ActionRequest) -> Fields:
    return {
        "headline": StoredField(_("Headline"), press.entry.title),
        "summary": StoredField(_("Summary"), press.entry.editable_summary),
        "reason": StoredField(_("Why it matters"), press.entry.reason),
    }


def _tags(press: ActionRequest) -> Fields:
    tags = tags_of(list(press.entry.items.values_list("pk", flat=True)))
    return {"tags": StoredField(_("Tags"), ", ".join(map(str, tags)))}


def _section(press: ActionRequest) -> Fields:
    entry, top = press.entry, Entry.Section.TOP
    names = {top.value: str(top.label)} | {str(each.pk): str(each) for each in Category.objects.all()}
    value = top.value if entry.section == top or not entry.category_id else str(entry.category_id)
    return {"section": StoredField(_("Section"), value, names)}


def _main_source(press: ActionRequest) -> Fields:
    names = {str(item.pk): f"{item.source}: {item}" for item in press.entry.items.select_related("source")}
    return {"item": StoredField(_("Main source"), str(press.entry.lead_id), names)}


def _block(press: ActionRequest) -> Fields:
    labels = {"title": _("Headline"), "text": _("Text"), "url": _("Link"), "credit": _("Source")}
    block = posted_block(press)
    return {name: StoredField(label, getattr(block, name)) for name, label in labels.items()}


def _subject(press: ActionRequest) -> Fields:
    return {
        "subject": StoredField(_("E-mail subject"), press.digest.subject),
        "preheader": StoredField(_("Preheader"), press.digest.preheader),
    }


def _send_time(press: ActionRequest) -> Fields:
    at = press.digest.send_time
    return {"send_time": StoredField(_("Send time of this issue"), f"{at:%H:%M}" if at else "")}


STORED_FIELDS: dict[str, Callable[[ActionRequest], Fields]] = {
    "rewrite": _wording,
    "mend": _wording,
    "correct": _wording,
    "retag": _tags,
    "move": _section,
    "lead": _main_source,
    "introduce": lambda p: {"introduction": StoredField(_("Introduction"), p.digest.editable_introduction)},
    "save-block": _block,
    "subject": _subject,
    "send-time": _send_time,
}
