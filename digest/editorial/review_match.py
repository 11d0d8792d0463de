"""Records an editor's answer to whether two articles belong to the same story."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from aggregator.text.messages import stored_message
from digest.editorial.audit import Action, ActionRefused
from digest.editorial.merge import record_rearrangement, resolve_merged_stories, undo_rearrangement
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Decision, Doubt, Story
from digest.stories.review_queue import apply_review_answer

ANSWER = Action("answer-doubt", gettext_lazy("Answered “same story?”"), undo_rearrangement)


@editorial_transaction()
def answer(actor: Actor, doubt: Doubt, verdict: Doubt.Answer) -> Decision:
    require_role(actor, Role.EDITOR)
    if not Doubt.objects.filter(pk=doubt.pk, answer="").exists():
        raise ActionRefused(_("Someone has answered that question meanwhile."))
    resolve_merged_stories(Story.objects.filter(members__item__in=[doubt.first_id, doubt.second_id]))
    before, after = apply_review_answer(
        doubt, verdict, stored_message("An editor confirmed that it belongs to this story.")
    )
    return record_rearrangement(actor, ANSWER, Story.objects.get(members__item=doubt.second_id), before, after)
