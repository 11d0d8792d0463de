"""The issue editor, which shows a draft beside the stories to pick from.

It works as plain forms; editor.js avoids the page reloads.
"""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.loader import render_to_string
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from aggregator.db.locks import editorial_transaction
from aggregator.llm.gateway import configured
from digest.admin.base import confirm_with_undo, tell_side_effects
from digest.admin.concurrent_edits import has_initial_values, merge_changes, refusal_for_script, tell_refusal
from digest.admin.issues import editor_context, story_picker
from digest.admin.issues.actions import ACTIONS, ActionRequest, ActionResult
from digest.admin.issues.assistant_actions import ASSISTANT_ACTIONS
from digest.admin.issues.block_actions import BLOCK_ACTIONS, block_form, inbox_preview
from digest.admin.issues.redraw import Redraw, hash_values
from digest.admin.issues.stored_fields import STORED_FIELDS
from digest.admin.site import admin_site, parse_int, render
from digest.compose.checks import check_content
from digest.compose.draft_status import DraftStatus
from digest.compose.entry_sync import refresh_draft
from digest.compose.preflight import preflight
from digest.compose.send_times import is_skipped, slot_of
from digest.compose.side_effects import outline_of, side_effects_since
from digest.editorial.approve import APPROVE
from digest.editorial.audit import ActionRefused, registered_actions
from digest.editorial.draft_entries import BUILD, FILL, MERGE
from digest.editorial.muting import LESS_LIKE_THIS
from digest.editorial.roles import Role, role_of
from digest.llm.assistant import TASKS
from digest.models import Category, Decision, Digest, Doubt, Entry, Publication
from digest.publication.issues import issue_record
from digest.web.issues import issue_response

TEXT_FIELDS = ("headline", "summary", "reason", "notice", "tags", "introduction", "url", "title", "override")
# These cannot undo a colleague's work, so they are accepted from a page that is out of date.
HARMLESS_ACTIONS = {"add", "add-related", "link", "add-block", "pin", "unpin", "strike"}
# For the buttons whose own name and value are a parameter, the action that they imply.
IMPLIED_ACTIONS = {"step": "step", "related-item": "add-related", "mute-source": "mute", "mute-subject": "mute"}
STORY_LIST_ACTIONS = (BUILD, FILL, MERGE, LESS_LIKE_THIS)


def find_issue(pk: int) -> Digest:
    return get_object_or_404(Digest.objects.select_related("edition"), pk=pk)


def handle_action(request: HttpRequest, digest: Digest) -> int | None:
    """Carries out a posted form. Gives the entry to focus next, 0 for none, or None if it was refused."""
    try:
        outcome = _run_action(request, digest)
    except ActionRefused as refusal:
        tell_refusal(request, refusal)
        digest.refresh_from_db()
        return None
    if outcome.is_question:
        messages.warning(request, outcome.text)
    else:
        confirm_with_undo(request, outcome.text, outcome.decision)
    return outcome.focus or 0


def _run_action(request: HttpRequest, digest: Digest) -> ActionResult:
    name = request.POST.get("do") or next((IMPLIED_ACTIONS[key] for key in request.POST if key in IMPLIED_ACTIONS), "")
    if (action := (ACTIONS | BLOCK_ACTIONS | ASSISTANT_ACTIONS).get(name)) is None:
        raise ActionRefused(_("That cannot be done here."))
    press = ActionRequest(request, digest)
    if name in STORED_FIELDS and has_initial_values(request):
        with editorial_transaction():
            digest.refresh_from_db()
            if not merge_changes(request, STORED_FIELDS[name](press)) and "discard" in request.POST:
                return ActionResult(_("Their version is kept."), focus=parse_int(press.text("entry")))
            press.form, press.version = request.POST, None
            return action(press)
    if name in HARMLESS_ACTIONS:
        press.version = None
    return action(press)


def current_draft_status(request: HttpRequest, digest: Digest) -> DraftStatus:
    digest.mark_opened(timezone.now())
    outline = outline_of(digest)
    refresh_draft(digest)
    tell_side_effects(request, side_effects_since(digest, outline))
    return DraftStatus(digest)


@admin_site.page("issues/<int:pk>/", "issue")
def editor(request: HttpRequest, pk: int) -> HttpResponse:
    digest = find_issue(pk)
    if request.method == "POST" and (focus := handle_action(request, digest)) is not None:
        opened = parse_int(request.GET.get("open")) if digest.state == Digest.State.DRAFT else 0
        query = {name: value for name, value in (("focus", focus), ("open", opened)) if value}
        return redirect(reverse("admin:issue", args=[pk], query=query))
    if refusal := refusal_for_script(request):
        return refusal
    redraw, is_draft = Redraw.from_request(request), digest.state == Digest.State.DRAFT
    skips_checks, status = is_draft and redraw.skips_checks, None
    if is_draft and not skips_checks:
        status = DraftStatus(digest) if redraw.is_fragment else current_draft_status(request, digest)
    context = _build_issue_context(request, digest) | _build_entry_context(request, digest, status, redraw)
    context |= _build_check_context(request, status, redraw) if status else {}
    context |= {"is_draft": is_draft, "is_fragment": redraw.is_fragment, "skips_checks": skips_checks}
    context["inbox_hash"] = hash_values(digest.subject, digest.preheader, digest.send_time, digest.state)
    if not (skips_checks and redraw.is_known(context["inbox_hash"])):
        context["inbox"] = inbox_preview(request, digest)
    if not skips_checks:
        context["personal_links"] = editor_context.personal_link_rows(digest)
    if redraw.is_fragment:
        return TemplateResponse(request, "desk/issue/editor.html", context)
    return render(request, "desk/issue/editor.html", f"{digest.edition} · {date_format(digest.date)}", context)


def _build_issue_context(request: HttpRequest, digest: Digest) -> dict[str, Any]:
    send_at = slot_of(digest, Publication.current().zone).send_at
    previous_issue = digest.edition.issues.filter(state=Digest.State.PUBLISHED, date__lt=digest.date).values("pk")[:1]
    return {
        "digest": digest,
        "block_form": block_form(request, digest),
        "posts": []
        if digest.state == Digest.State.DRAFT
        else digest.deliveries.filter(channel__isnull=False, post__isnull=False).select_related("channel"),
        "send_at": send_at,
        "is_due": send_at <= timezone.now(),
        "is_skipped": is_skipped(digest.edition, digest.date),
        "may_publish": role_of(request.user) >= Role.PUBLISHER,
        "undo": _last_change(request, digest),
        "previous_entry_count": Entry.objects.filter(digest__in=previous_issue).count(),
        "assistant": TASKS if configured() else None,
        "form_token": render_to_string("desk/issue/hidden.html", {"digest": digest}, request),
    }


def _build_entry_context(
    request: HttpRequest, digest: Digest, status: DraftStatus | None, redraw: Redraw
) -> dict[str, Any]:
    # What was typed into a refused form comes back, so that nobody loses their text.
    typed = {name: request.POST[name] for name in TEXT_FIELDS if name in request.POST and "block" not in request.POST}
    open_id = parse_int(request.GET.get("open") or (request.POST.get("entry") if typed else None))
    focus_id, is_draft = parse_int(request.GET.get("focus")), digest.state == Digest.State.DRAFT
    sections = editor_context.entry_sections(digest, status)
    entries = {row.entry.pk: row.entry for section in sections for row in section["rows"] if row.entry}
    if is_draft:
        editor_context.mark_known_rows(sections, redraw, open_id, focus_id)
    has_correction_form = open_id in entries and not is_draft
    return {
        "sections": sections,
        "entry_count": len(entries),
        "open": open_id in entries and editor_context.entry_detail(entries[open_id], status) | typed,
        "typed": typed,
        "stranded": [] if has_correction_form else [typed[name] for name in TEXT_FIELDS[:5] if typed.get(name)],
        "focus": focus_id,
        "focused": f"block{request.GET.get('focus')}",
        "categories": Category.objects.all(),
        "labels": editor_context.translate_entry_labels(),
        "doubt_answers": Doubt.Answer.choices,
    }


def _build_check_context(request: HttpRequest, status: DraftStatus, redraw: Redraw) -> dict[str, Any]:
    findings = sorted(check_content(status), key=lambda finding: not finding.blocks)
    context = {"findings": findings, "blocked": any(finding.blocks for finding in findings)}
    if not redraw.is_fragment:
        # These checks render the whole e-mail and block no person's approval, so they run only on a page load.
        context["page_findings"] = [each for each in preflight(status.digest, survey=status) if each not in findings]
        context |= story_picker.build_story_list(request, status)
        context["last_visit"] = story_picker.record_visit(request, status.digest)
    return context


@admin_site.page("issues/<int:pk>/stories/", "issue_stories")
def list_stories(request: HttpRequest, pk: int) -> HttpResponse:
    digest = find_issue(pk)
    context = story_picker.build_story_list(request, DraftStatus(digest)) | {"digest": digest}
    return TemplateResponse(request, "desk/issue/story_rows.html", context)


def _last_change(request: HttpRequest, digest: Digest) -> dict[str, Any] | None:
    """What Undo would take back: this editor's own latest change to the draft, or its approval by anyone."""
    standing = Decision.objects.filter(
        target_type="digest.digest", target_id=str(digest.pk), undone_by=None, undoes=None
    )
    mine = (
        standing.filter(verb=APPROVE.name)
        if digest.state == Digest.State.APPROVED
        else standing.filter(actor=request.user.pk)
    )
    last = mine.values("pk", "verb", "target_name").first() if digest.state != Digest.State.PUBLISHED else None
    if last and role_of(request.user) >= (verb := registered_actions()[last["verb"]]).role:
        return {**last, "label": verb.label, "changes_story_list": verb in STORY_LIST_ACTIONS}
    return None


@admin_site.page("issues/<int:pk>/page/", "issue_page")
def preview(request: HttpRequest, pk: int) -> HttpResponse:
    return issue_response(request, issue_record(find_issue(pk)), preview=True)
