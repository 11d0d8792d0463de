"""When the next message may leave. Times are in monotonic seconds, and are given by the caller."""

from datetime import timedelta

from aggregator.jobs.backoff import back_off
from digest.delivery.results import SendResult, SendStatus

# For a 429 that does not say how long to wait.
FIRST_WAIT, LONGEST_WAIT = timedelta(seconds=1), timedelta(seconds=16)
MOST_WAITS_IN_A_ROW = 6
# Requests do not arrive as evenly as they leave, so we stay a little under a provider's rate.
MARGIN = 1.05


class Pacer:
    """Keeps to the operator's limit, to the provider's stated rate, and to any wait that the provider asks for."""

    def __init__(self, per_minute: int, per_second: float, longest_sleep: float, senders: int = 1) -> None:
        self.next_at, self.waits_in_a_row = 0.0, 0
        self._per_minute, self._per_second, self._longest_sleep = per_minute, per_second, longest_sleep
        self._throttled_until, self._senders = 0.0, senders

    @property
    def interval(self) -> float:
        """Seconds between two of this sender's messages. The rates are divided evenly among the senders."""
        ours = 60 / self._per_minute if self._per_minute else 0
        return self._senders * max(ours, MARGIN / self._per_second if self._per_second else 0)

    def room(self, idle_connections: int, now: float) -> int:
        """How many messages may leave now."""
        if now < self.next_at:
            return 0
        return min(idle_connections, 1) if self.interval else idle_connections

    def note_sent(self, now: float) -> None:
        self.next_at = now + self.interval

    def note_outcome(self, outcome: SendResult, now: float) -> bool:
        """False if the provider wants a longer rest than this run can wait for."""
        self._per_second = outcome.per_second or self._per_second
        if outcome.verdict != SendStatus.THROTTLED:
            self.waits_in_a_row = 0
            return True
        # Several connections are throttled at once, which counts as one wait.
        if now >= self._throttled_until:
            self.waits_in_a_row += 1
        wait = outcome.wait or back_off(self.waits_in_a_row, FIRST_WAIT, LONGEST_WAIT).total_seconds()
        self._throttled_until = max(self._throttled_until, now + wait)
        self.next_at = max(self.next_at, self._throttled_until)
        return wait <= self._longest_sleep and self.waits_in_a_row <= MOST_WAITS_IN_A_ROW
