"""Sets which earlier story a story follows up."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.merge import resolve_merged_stories, undo_rearrangement
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Decision, Story
from digest.stories.manual_moves import ManualRegrouping

FOLLOW = Action("follow", gettext_lazy("Changed which story it follows up"), undo_rearrangement)


@editorial_transaction()
def follow(actor: Actor, story: Story, earlier: Story | None) -> Decision:
    """Make `story` a follow-up of `earlier`. With None it follows nothing, whatever automatic grouping finds."""
    require_role(actor, Role.EDITOR)
    resolve_merged_stories(filter(None, (story, earlier)))
    later, first = resolve_merged_stories([story])[0], resolve_merged_stories([earlier])[0].pk if earlier else None
    change = ManualRegrouping(filter(None, (later.pk, first)))
    if not change.follow(later.pk, first):
        raise ActionRefused(_("A story cannot follow itself, or one of its own follow-ups."))
    if first:
        change.keep_apart(first, later.pk)
    return record_decision(actor, FOLLOW, later, *change.finish())
