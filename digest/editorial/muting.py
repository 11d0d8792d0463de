"""Records what an editor wants less of: one story, a source or a subject."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from digest.assess.rule_changes import apply_changed_rules
from digest.compose.story_list import MUTED_BOOST
from digest.editorial import calibration
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.draft_edits import DraftEdit, editing, undo_draft_edit
from digest.editorial.draft_entries import remove_entries
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Choice, Decision, Digest, Story, Tag
from sources.models import Rule, Source


def _delete_rule(decision: Decision) -> None:
    Rule.objects.filter(pk=int(decision.target_id)).delete()
    apply_changed_rules()


MUTE = Action("mute", gettext_lazy("Muted"), _delete_rule)
LESS_LIKE_THIS = Action("less-like-this", gettext_lazy("Asked for less like this"), undo_draft_edit)


def reject_story(actor: Actor, digest: Digest, version: int | None, story: Story) -> DraftEdit:
    """Keep `story` out of the draft, and label it as a negative example for the ranker."""
    with editing(actor, digest, version, LESS_LIKE_THIS) as edit:
        if not story.lead:
            raise ActionRefused(_("That story no longer exists."))
        remove_entries(digest, list(digest.entries.filter(story=story)), exclude=False)
        digest.exclusions.get_or_create(item=story.lead)
        edit.parts.append(calibration.label(actor, story.lead, Choice.REJECT))
        edit.about = story.title
    return edit


def mute(actor: Actor, target: Source | Tag) -> Decision:
    """Add a rule that demotes every article of a source, or every headline that names a tag. No entry changes."""
    require_role(actor, Role.EDITOR)
    rule = Rule(name=(_("Muted: %(name)s") % {"name": target})[:100], action=Rule.Action.BOOST, points=MUTED_BOOST)
    if isinstance(target, Source):
        rule.source, rule.test, rule.pattern = target, Rule.Test.PATTERN, "."
    else:
        rule.keywords = "\n".join(target.spellings)
    with editorial_transaction():
        rule.save()
        decision = record_decision(actor, MUTE, rule, name=str(target))
    apply_changed_rules()
    return decision
