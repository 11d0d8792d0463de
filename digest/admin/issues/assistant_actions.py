"""The issue editor's buttons for the writing assistant: asking for a suggestion, and accepting it."""

import hashlib
from collections.abc import Callable

from django.core import signing
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from aggregator.db.locks import editorial_transaction
from aggregator.llm.gateway import configured
from aggregator.text.messages import render_message
from digest.admin.issues.actions import ActionRequest, ActionResult
from digest.editorial import suggestions
from digest.editorial.audit import ActionRefused
from digest.llm import assistant
from digest.models import Digest

SIGNING_SALT = "assistant suggestion"


def _hash_inputs(press: ActionRequest, field: str) -> str:
    """Hash what a suggestion for `field` replaces or rests on, so that it is not accepted after that has changed."""
    digest = press.digest
    if field in assistant.ISSUE_FIELDS:
        inputs = [getattr(digest, field), *digest.entries.values_list("pk", "title", "summary")]
    else:
        inputs = [press.entry.pk, getattr(press.entry, field), [link["url"] for link in press.entry.links]]
    return hashlib.sha256(ascii([digest.pk, inputs]).encode()).hexdigest()


def _request_suggestions(press: ActionRequest) -> ActionResult:
    task, instruction = assistant.TASKS.get(press.text("task")), ""
    if not (task and configured() and press.digest.state == Digest.State.DRAFT):
        raise ActionRefused(_("That cannot be done here."))
    if press.text("task") == "instruct" and not (instruction := press.text("instruction").strip()):
        raise ActionRefused(_("Say how it should be rewritten."))
    inputs_hash = _hash_inputs(press, task.field)
    if task.field in assistant.ISSUE_FIELDS:
        found = assistant.suggest_for_issue(press.digest, task)
    else:
        found = assistant.suggest_for_entry(press.entry, task, instruction)
    if not found.texts:
        raise ActionRefused(_("The assistant has no suggestion. %(why)s") % {"why": render_message(found.errors[0])})
    # The signature shows that the text is the one that was verified.
    signed = {"field": task.field, "hash": inputs_hash}
    context = {
        "label": task.label,
        "suggestions": [(text, signing.dumps(signed | {"text": text}, salt=SIGNING_SALT)) for text in found.texts],
        "entry_id": press.text("entry"),
        "receipt_id": found.receipt_id,
    }
    return ActionResult(render_to_string("desk/issue/suggestion.html", context, press.request), is_question=True)


@editorial_transaction()
def _accept_suggestion(press: ActionRequest) -> ActionResult:
    try:
        suggestion = signing.loads(press.text("suggestion"), salt=SIGNING_SALT)
    except signing.BadSignature:
        raise ActionRefused(_("That cannot be done here.")) from None
    field, text = suggestion["field"], suggestion["text"]
    press.digest.refresh_from_db()
    if suggestion["hash"] != _hash_inputs(press, field):
        raise ActionRefused(_("The text has changed since this was suggested. Ask for a new suggestion."))
    if field in assistant.ISSUE_FIELDS:
        edit = suggestions.accept_for_issue(press.actor, press.digest, field, text)
    else:
        edit = suggestions.accept_for_entry(press.actor, press.entry, field, text)
    return press.result_of(edit, _("Saved."))


ASSISTANT_ACTIONS: dict[str, Callable[[ActionRequest], ActionResult]] = {
    "suggest": _request_suggestions,
    "accept": _accept_suggestion,
}
