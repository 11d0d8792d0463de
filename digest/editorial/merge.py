"""Merging stories."""

from collections.abc import Iterable

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from aggregator.text.messages import stored_message
from digest.assess.pipeline import index_tags
from digest.editorial.audit import Action, ActionRefused, SideEffects
from digest.editorial.draft_updates import record_with_drafts, restore_drafts
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Decision, Membership, Story
from digest.stories.manual_moves import GroupingSnapshot, ManualRegrouping, is_unchanged_since, restore_snapshot
from digest.stories.review_queue import story_to_keep

MAX_MERGED = 50


def record_rearrangement(
    actor: Actor, verb: Action, story: Story, before: GroupingSnapshot, after: GroupingSnapshot
) -> Decision:
    """Record a merge, split or move, with what it changes in drafts."""
    return record_with_drafts(actor, verb, story, before, after, _reindex(before, after))


def _reindex(before: GroupingSnapshot, after: GroupingSnapshot) -> list[int]:
    """Search finds an article by its story's rewrite, which may now be another. Returns the affected articles."""
    stories = {row["story_id"] for row in before["members"] + after["members"]}
    item_ids = list(Membership.objects.filter(story__in=stories).values_list("item", flat=True))
    index_tags(item_ids)
    return item_ids


def undo_rearrangement(decision: Decision) -> SideEffects:
    if not is_unchanged_since(decision.after):
        raise ActionRefused(_("Those articles have been moved again since. Undo the later change first."))
    restore_snapshot(decision.before, decision.after)
    _reindex(decision.before, decision.after)
    return restore_drafts(decision)


MERGE = Action("merge", gettext_lazy("Merged stories"), undo_rearrangement)


def merge(actor: Actor, stories: Iterable[Story]) -> Story:
    """Merge stories and return the one that remains."""
    return Story.objects.get(pk=record_merge(actor, stories).target_id)


@editorial_transaction()
def record_merge(actor: Actor, stories: Iterable[Story]) -> Decision:
    """Merge stories and return the decision, for a caller that offers undo."""
    require_role(actor, Role.EDITOR)
    current = resolve_merged_stories(stories)
    if len(current) < 2:
        raise ActionRefused(_("Choose at least two different stories to merge."))
    if len(current) > MAX_MERGED:
        raise ActionRefused(_("That is more than %(most)s stories. Merge fewer at a time.") % {"most": MAX_MERGED})
    kept, change = story_to_keep(current), ManualRegrouping(story.pk for story in current)
    members = Membership.objects.filter(story__in=current).values_list("item", flat=True)
    change.move(list(members), kept, stored_message("An editor merged its story into this one."))
    before, after = change.finish()
    kept.refresh_from_db()
    return record_rearrangement(actor, MERGE, kept, before, after)


def resolve_merged_stories(stories: Iterable[Story]) -> list[Story]:
    """Return the current stories, following merges.

    Refuses a mix of sample and real, or withdrawn and live, stories.
    """
    rows = Story.objects.filter(pk__in=[story.pk for story in stories]).values_list("pk", "merged_into")
    current = list(Story.objects.filter(pk__in=[merged_into or pk for pk, merged_into in rows]))
    if len({story.is_sample for story in current}) > 1:
        raise ActionRefused(_("The sample's stories cannot be mixed with real ones."))
    if len({story.withdrawn_at is None for story in current}) > 1:
        raise ActionRefused(_("One of those stories has been withdrawn, so it cannot be mixed with the others."))
    return current
