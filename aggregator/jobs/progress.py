"""Records the progress of a long job."""

from aggregator.jobs.models import Progress
from aggregator.text.messages import StoredMessage


def report_progress(
    name: str, message: StoredMessage, done: int = 0, total: int = 0, state: str = Progress.State.RUNNING
) -> None:
    Progress(name=name, message=message, done=done, total=total, state=state).save()
