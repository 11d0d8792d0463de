"""Actions for calibration: labelling items, importing examples, and starting or rolling back training."""

from collections.abc import Sequence

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator.db.bulk import chunks
from aggregator.db.locks import editorial_transaction
from aggregator.jobs.sweeps import wake
from aggregator.text.messages import stored_message
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Choice, Decision, Example, Learning, Lesson
from sources.models import Item


def _delete_examples(decision: Decision) -> None:
    Example.objects.filter(decision=decision).delete()


LABEL = Action("label", gettext_lazy("Labelled"), _delete_examples)
IMPORT = Action("import-examples", gettext_lazy("Imported examples"), _delete_examples)
ROLL_BACK = Action("roll-back", gettext_lazy("Rolled back what was learned"))


@editorial_transaction()
def label(actor: Actor, item: Item, choice: Choice) -> Decision:
    """Record a label for training. It changes nothing about the item."""
    require_role(actor, Role.EDITOR)
    return record_decision(actor, LABEL, item, after={"label": choice})


@editorial_transaction()
def import_examples(actor: Actor, examples: Sequence[Example], name: str) -> tuple[int, Decision | None]:
    """Import examples and return how many were added, with the decision.

    One that repeats an existing label is skipped.
    """
    require_role(actor, Role.EDITOR)
    wanted, known = {(each.skill, each.key): each for each in examples}, set()
    for some in chunks([key for _skill, key in wanted]):
        for skill, key, *answer in Example.objects.filter(key__in=some).values_list("skill", "key", "label", "by"):
            if (each := wanted.get((skill, key))) and answer == [each.label, each.by]:
                known.add((skill, key))
    if not (new := [each for question, each in wanted.items() if question not in known]):
        return 0, None
    decision = record_decision(actor, IMPORT, Learning.current(), after={"count": len(new)}, name=name)
    for each in new:
        each.decision = decision
    Example.objects.bulk_create(new, batch_size=200)
    wake("learn")
    return len(new), decision


def learn_now(actor: Actor) -> None:
    require_role(actor, Role.EDITOR)
    Learning.objects.filter(pk=Learning.current().pk).update(asked=True)
    wake("learn")


@editorial_transaction()
def roll_back(actor: Actor, lesson: Lesson) -> Decision:
    """Stop using a trained model, and restore the previous one if there is one."""
    require_role(actor, Role.EDITOR)
    if not Lesson.objects.in_use().filter(pk=lesson.pk).update(state=Lesson.State.ROLLED_BACK, ended_at=timezone.now()):
        raise ActionRefused(_("That is no longer in use."))
    if (earlier := lesson.previous) and earlier.weights:
        # Saved as a new row, so that a replay can still tell which model was in use on each day.
        earlier.pk, earlier.state, earlier.ended_at = None, Lesson.State.IN_USE, None
        earlier.made_at, earlier.why = timezone.now(), stored_message("Brought back by a rollback.")
        earlier.save()
    wake("learn")
    return record_decision(actor, ROLL_BACK, lesson)
