from datetime import datetime
from enum import Enum, auto

from aggregator.text.messages import StoredMessage, render_message


class DenialCause(Enum):
    BUDGET = auto()
    BREAKER = auto()
    PAUSED = auto()
    # The same request is under way, or may have been billed.
    IN_DOUBT = auto()


class SpendingDenied(Exception):
    """A paid call may not be made. Try again at `until`, or never if that is None."""

    def __init__(self, cause: DenialCause, why: StoredMessage, until: datetime | None) -> None:
        super().__init__(render_message(why))
        self.cause, self.why, self.until = cause, why, until
