"""Moves articles to another story, or splits them off into a new one."""

from collections.abc import Collection

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from aggregator.text.messages import stored_message
from digest.editorial.audit import Action, ActionRefused
from digest.editorial.merge import record_rearrangement, resolve_merged_stories, undo_rearrangement
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Decision, Story
from digest.stories.manual_moves import ManualRegrouping

SPLIT = Action("split", gettext_lazy("Split a story"), undo_rearrangement)
MOVE = Action("move", gettext_lazy("Moved articles to another story"), undo_rearrangement)


@editorial_transaction()
def split(actor: Actor, story: Story, items: Collection[int]) -> Decision:
    """The items become a new story, which is the decision's target. Grouping never joins the two again."""
    require_role(actor, Role.EDITOR)
    if not _remaining_members(story, items):
        raise ActionRefused(_("Leave at least one article in this story."))
    change = ManualRegrouping([story.pk])
    new = change.found(beside=story)
    change.move(items, new, stored_message("An editor split it off from another story."))
    change.keep_apart(story.pk, new.pk)
    before, after = change.finish()
    new.refresh_from_db()
    return record_rearrangement(actor, SPLIT, new, before, after)


@editorial_transaction()
def move(actor: Actor, story: Story, items: Collection[int], to: Story) -> Decision:
    require_role(actor, Role.EDITOR)
    _remaining_members(story, items)
    others = [each for each in resolve_merged_stories([story, to]) if each != story]
    if not others:
        raise ActionRefused(_("Those articles are in that story already."))
    change = ManualRegrouping([story.pk, others[0].pk])
    change.move(items, others[0], stored_message("An editor moved it here."))
    change.keep_apart(story.pk, others[0].pk)
    return record_rearrangement(actor, MOVE, others[0], *change.finish())


def _remaining_members(story: Story, items: Collection[int]) -> set[int]:
    members = set(story.members.values_list("item", flat=True))
    if not items:
        raise ActionRefused(_("Tick at least one article first."))
    if not members.issuperset(items):
        raise ActionRefused(_("This story has changed since you opened it. Look again, and choose once more."))
    return members.difference(items)
