"""Edits a draft's text: headlines, summaries, main reports and the introduction."""

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.text import rich_text
from aggregator.text.language import language_of
from digest.assess.pipeline import index_tags
from digest.compose import story_data
from digest.compose.entry_sync import sync_entries
from digest.compose.entry_text import drop_stale_introduction, extracted_text
from digest.editorial.audit import Action, ActionRefused, SideEffects
from digest.editorial.draft_edits import DraftEdit, editing, undo_draft_edit
from digest.editorial.roles import Actor
from digest.models import Decision, Digest, Entry, Membership, Origin, Story, Writeup
from digest.stories.denormalize import refresh_stories

MAX_LENGTHS = {"headline": 300, "summary": 2000, "reason": 500, "introduction": 3000, "notice": 1000}

REWRITE = Action("rewrite", gettext_lazy("Rewrote"), undo_draft_edit)
REVERT = Action("revert", gettext_lazy("Went back to the extract"), undo_draft_edit)
CHECK = Action("spot-check", gettext_lazy("Checked and found correct"), undo_draft_edit)
CORRECT_CHECKED = Action("spot-correct", gettext_lazy("Checked and corrected"), undo_draft_edit)
INTRODUCE = Action("introduce", gettext_lazy("Wrote the introduction"), undo_draft_edit)


def clean_entry_text(text: str, kind: str) -> str:
    """Tidy the text and check its length. Markdown keeps its lines, and anything else becomes one line."""
    text = text.replace("\0", "")
    if kind in ("summary", "introduction"):
        text = "\n".join(line.rstrip() for line in text.strip().splitlines())
    else:
        text = " ".join(text.split())
    if len(text) > MAX_LENGTHS[kind]:
        raise ActionRefused(
            _("That is %(n)s characters, and the maximum is %(most)s.") % {"n": len(text), "most": MAX_LENGTHS[kind]}
        )
    if kind == "headline" and not text:
        raise ActionRefused(_("An entry needs a headline."))
    return text


def set_entry_text(entry: Entry, headline: str, summary: str, reason: str = "") -> None:
    """Set an entry's text and also its story's text, which the story page and other issues use.

    The summary is Markdown. A reserved edition's text stays in its entry, because the story's text is public.
    """
    language = entry.digest.edition.language
    headline, entry.summary_markdown = clean_entry_text(headline, "headline"), clean_entry_text(summary, "summary")
    summary = rich_text.to_text(entry.summary_markdown)
    if entry.language != language and language_of(headline) == language:
        entry.language = language
    entry.title, entry.summary, entry.reason, entry.origin = (
        headline,
        summary,
        clean_entry_text(reason, "reason"),
        Origin.EDITOR,
    )
    entry.mark("text")
    entry.save()
    if entry.story_id and not entry.digest.edition.reserved_for:
        text = {
            "headline": headline,
            "summary": summary,
            "reason": entry.reason,
            "summary_markdown": entry.summary_markdown,
        }
        Writeup.objects.update_or_create(
            story_id=entry.story_id, language=entry.language, origin=Origin.EDITOR, defaults=text
        )
        Story.objects.filter(pk=entry.story_id).update(changed_at=timezone.now())
        index_tags(list(entry.items.values_list("pk", flat=True)))


def rewrite(
    actor: Actor,
    entry: Entry,
    version: int | None,
    headline: str,
    summary: str,
    verb: Action = REWRITE,
    reason: str = "",
) -> DraftEdit:
    with editing(actor, entry.digest, version, verb, entry.story_id) as edit:
        entry.checked = True
        set_entry_text(entry, headline, summary, reason)
        if summary.strip() and entry.language != entry.digest.edition.language:
            raise ActionRefused(
                _("An entry in another language prints its headline alone. Translate the headline too.")
            )
        drop_stale_introduction(entry.digest, [entry.pk])
        edit.about = entry.title
    return edit


def revert(actor: Actor, entry: Entry, version: int | None) -> DraftEdit:
    """Revert to the text extracted from the source, in this entry and on the story's page."""
    language = entry.digest.edition.language
    with editing(actor, entry.digest, version, REVERT, entry.story_id) as edit:
        dossier = _story_data(entry)
        text = extracted_text(dossier, dossier.report(entry.lead_id) or dossier.reports[0], language)
        if not entry.digest.edition.reserved_for:
            written = Writeup.objects.filter(story=dossier.story, language=entry.language)
            written.filter(origin=Origin.EDITOR).delete()
            written.update(headline="", summary="", reason="", support=[], flags=[])
            Story.objects.filter(pk=entry.story_id or 0).update(changed_at=timezone.now())
        entry.title, entry.summary, entry.reason = text.title, text.summary, ""
        entry.origin, entry.language, entry.summary_markdown = text.origin, text.language, ""
        entry.mark("text")
        entry.save()
        drop_stale_introduction(entry.digest, [entry.pk])
        edit.about = entry.title
    return edit


def _story_data(entry: Entry) -> story_data.StoryData:
    found = story_data.load_story_data(
        Story.objects.filter(members__item=entry.lead_id or 0), entry.digest.edition.language
    )
    for dossier in found.values():
        if dossier.reports:
            return dossier
    raise ActionRefused(_("Its story has no article left to print."))


def _undo_main_report_change(decision: Decision) -> SideEffects:
    side_effects = undo_draft_edit(decision)
    entries = Entry.objects.filter(digest=int(decision.target_id), story__isnull=False)
    refresh_stories(entries.values_list("story", flat=True))
    return side_effects


LEAD = Action("change-lead", gettext_lazy("Changed the main source"), _undo_main_report_change)


def change_main_report(actor: Actor, entry: Entry, version: int | None, item: int) -> DraftEdit:
    with editing(actor, entry.digest, version, LEAD) as edit:
        if not _story_data(entry).report(item):
            raise ActionRefused(_("That article is no longer part of this story."))
        entry.lead_id = item
        entry.mark("lead")
        if entry.origin == Origin.EXTRACT and "text" in entry.edited:
            entry.edited.remove("text")
        entry.edited = [aspect for aspect in entry.edited if aspect != "credits"]
        entry.save()
        refresh_stories(stories := list(Membership.objects.filter(item=item).values_list("story", flat=True)))
        sync_entries(entry.digest, stories)
        edit.about = entry.title
    return edit


def confirm(actor: Actor, entry: Entry, version: int | None) -> DraftEdit:
    with editing(actor, entry.digest, version, CHECK) as edit:
        Entry.objects.filter(pk=entry.pk).update(checked=True)
        edit.about = entry.title
    return edit


def introduce(actor: Actor, digest: Digest, version: int | None, text: str) -> DraftEdit:
    """Set the introduction, in Markdown. An empty text means no introduction, and stops the LLM from writing one."""
    with editing(actor, digest, version, INTRODUCE) as edit:
        digest.introduction_markdown = clean_entry_text(text, "introduction")
        digest.introduction, digest.introduction_origin = rich_text.to_text(digest.introduction_markdown), Origin.EDITOR
        digest.save(update_fields=["introduction", "introduction_markdown", "introduction_origin"])
    return edit
