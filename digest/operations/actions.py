"""An operator's actions: pausing, resuming, retrying failed work and requesting a backup.

Each is recorded in the history.
"""

from django.utils import timezone
from django.utils.translation import gettext_lazy

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.alerts import resolve_alert
from aggregator.jobs.models import Pause
from aggregator.jobs.pause import Switch
from aggregator.jobs.sweeps import wake
from digest.delivery.actions import retry_failed
from digest.editorial.audit import Action, record_decision
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Batch, Housekeeping
from digest.operations.backlogs import ITEM_STAGES, PipelineStep, failing_sources, recent_issues
from digest.operations.problems import PREFIX
from sources import item_queue

PAUSE = Action("pause-switch", gettext_lazy("Paused"), role=Role.PUBLISHER)
RESUME = Action("resume-switch", gettext_lazy("Resumed"), role=Role.PUBLISHER)
RETRY = Action("retry-stage", gettext_lazy("Retried what had failed"))
BACK_UP = Action("back-up", gettext_lazy("Asked for a backup"), role=Role.ADMINISTRATOR)
_RESUMED = {Switch.COLLECTION: "fetch", Switch.MODEL: "model", Switch.SENDING: "deliver"}
_RETRIED = {
    PipelineStep.COLLECT: "fetch",
    PipelineStep.READ: "read",
    PipelineStep.ASSESS: "read",
    PipelineStep.GROUP: "group",
    PipelineStep.MODEL: "model",
}


@editorial_transaction()
def set_paused(actor: Actor, switch: Switch, wanted: bool) -> None:
    require_role(actor, Role.PUBLISHER)
    if wanted:
        changed = Pause.objects.get_or_create(switch=switch)[1]
    else:
        changed = bool(Pause.objects.filter(switch=switch).delete()[0])
        resolve_alert(f"{PREFIX}paused {switch}")
        wake(_RESUMED[switch])
    if changed:
        record_decision(actor, PAUSE if wanted else RESUME, Pause(switch=switch.value), name=str(switch.label))


@editorial_transaction()
def retry(actor: Actor, step: PipelineStep) -> int:
    """Retry a step's failed work and return how much there was. A wait that a server asked for is still obeyed."""
    require_role(actor, Role.EDITOR)
    if step == PipelineStep.DELIVER:
        require_role(actor, Role.PUBLISHER)
        return sum(retry_failed(actor, digest) for digest in recent_issues())
    if step == PipelineStep.COLLECT:
        count = failing_sources().update(next_poll_at=timezone.now())
    elif step == PipelineStep.MODEL:
        count = Batch.objects.filter(failures__gt=0).update(next_try_at=timezone.now())
    else:
        count = item_queue.restart(item_queue.failed_items().filter(stage=ITEM_STAGES[step]), ITEM_STAGES[step])
    if count:
        record_decision(actor, RETRY, Housekeeping.current(), after={"count": count}, name=str(step.label))
        wake(_RETRIED[step])
    return count


@editorial_transaction()
def ask_for_backup(actor: Actor) -> None:
    require_role(actor, Role.ADMINISTRATOR)
    record_decision(actor, BACK_UP, Housekeeping.current())
    Housekeeping.objects.update(backup_wanted=True)
    wake("nightly")
