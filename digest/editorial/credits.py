"""Confirms or removes the credit of a story's articles. The decision holds on the story's page and in every draft."""

from collections.abc import Collection

from django.db.models import Q
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from digest.compose.entry_text import refresh_drafts
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.draft_edits import DraftEdit, editing, undo_draft_edit
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Decision, Entry, Membership, Story
from digest.stories.denormalize import refresh_stories


def _undo_credits(decision: Decision) -> None:
    members = Membership.objects.filter(item__in=[int(item) for item in decision.after])
    if any(member.credit != decision.after[str(member.pk)] for member in members):
        raise ActionRefused(_("It has been changed again since. Undo the later change first."))
    for item, credit in decision.before.items():
        Membership.objects.filter(item=int(item)).update(credit=credit)
    _apply({member.story_id for member in members})


def _apply(stories: Collection[int]) -> None:
    refresh_stories(stories)
    refresh_drafts(stories)


CONFIRM_CREDIT = Action("confirm-credit", gettext_lazy("Confirmed a credit"), _undo_credits)
REMOVE_CREDIT = Action("remove-credit", gettext_lazy("Removed a credit"), _undo_credits)
CHANGE_ENTRY_CREDIT = Action("change-entry-credit", gettext_lazy("Changed the credits in the draft"), undo_draft_edit)
REMOVE_RELATED_LINK = Action("remove-related-link", gettext_lazy("Removed a related link"), undo_draft_edit)


@editorial_transaction()
def set_credits(actor: Actor, story: Story, items: Collection[int], credited: bool) -> Decision:
    """An article that is not credited stays in the story as a related one."""
    require_role(actor, Role.EDITOR)
    if not items:
        raise ActionRefused(_("Tick at least one article first."))
    members = story.members.filter(item__in=items)
    before = {str(item): credit for item, credit in members.values_list("item", "credit")}
    if len(before) < len(set(items)):
        raise ActionRefused(_("That article is no longer part of this story."))
    credit = Membership.Credit.CONFIRMED if credited else Membership.Credit.REMOVED
    members.update(credit=credit)
    _apply([story.pk])
    action = CONFIRM_CREDIT if credited else REMOVE_CREDIT
    return record_decision(actor, action, story, before, dict.fromkeys(before, credit.value))


def set_entry_credit(actor: Actor, entry: Entry, version: int | None, item: int, credited: bool) -> DraftEdit:
    """Decides about one article under an entry, and about its copies. Nothing takes a removed credit's place."""
    with editing(actor, entry.digest, version, CHANGE_ENTRY_CREDIT) as edit:
        others = Membership.objects.filter(story__members__item=entry.lead_id or 0).exclude(item=entry.lead_id or 0)
        if not (member := others.filter(item=item).first()):
            raise ActionRefused(_("That article is no longer part of this story."))
        original = member.duplicate_of_id or item
        copies = set(others.filter(Q(item=original) | Q(duplicate_of=original)).values_list("item", flat=True))
        entry.refresh_from_db()
        shown = {link["url"] for link in entry.links}
        edit.parts.append(set_credits(actor, member.story, {item} if original == entry.lead_id else copies, credited))
        entry.refresh_from_db()
        entry.links = [link for link in entry.links if link["url"] in shown]
        entry.mark("credits")
        entry.save(update_fields=["links", "edited"])
        edit.about = entry.title
    return edit


def remove_related_link(actor: Actor, entry: Entry, version: int | None, item: int) -> DraftEdit:
    with editing(actor, entry.digest, version, REMOVE_RELATED_LINK) as edit:
        entry.refresh_from_db()
        entry.related = [link for link in entry.related if link["item"] != item]
        entry.mark("related")
        entry.save(update_fields=["related", "edited"])
        entry.items.remove(*entry.items.filter(pk=item).exclude(membership__story=entry.story_id))
        edit.about = entry.title
    return edit
