"""A pool of mail connections, each on its own thread. The threads never use the database."""

import logging
import threading
from contextlib import closing, suppress
from queue import Empty, SimpleQueue

from aggregator.text.messages import stored_message
from digest.delivery.mail.message import Envelope, RenderedEmail
from digest.delivery.mail.transport import MailTransport, open_transport
from digest.delivery.results import SendResult, SendStatus

logger = logging.getLogger(__name__)


class MailConnectionPool[Tag]:
    """A connection that cannot reach the server leaves the pool, since a server may allow fewer connections than we
    open.
    """

    def __init__(self, size: int) -> None:
        self.size, self.busy = size, 0
        self._work: SimpleQueue[tuple[Tag, RenderedEmail, Envelope] | None] = SimpleQueue()
        self._done: SimpleQueue[tuple[Tag, SendResult]] = SimpleQueue()
        self._threads = [threading.Thread(target=self._serve, args=[open_transport()]) for _ in range(size)]
        for thread in self._threads:
            thread.start()

    @property
    def idle(self) -> int:
        return self.size - self.busy

    def submit(self, tag: Tag, letter: RenderedEmail, envelope: Envelope) -> None:
        self._work.put((tag, letter, envelope))
        self.busy += 1

    def collect(self, seconds: float) -> list[tuple[Tag, SendResult]]:
        """Return the finished sends, waiting up to `seconds` for the first."""
        finished = []
        with suppress(Empty):
            finished.append(self._done.get(timeout=seconds))
            while True:
                finished.append(self._done.get_nowait())
        self.busy -= len(finished)
        self.size -= sum(outcome.verdict == SendStatus.UNREACHABLE for _, outcome in finished)
        return finished

    def close(self) -> list[tuple[Tag, SendResult]]:
        """Wait for the sends in flight, stop the threads and return the remaining results."""
        for _ in self._threads:
            self._work.put(None)
        for thread in self._threads:
            thread.join()
        return self.collect(0)

    def _serve(self, transport: MailTransport) -> None:
        with closing(transport):
            while work := self._work.get():
                tag, letter, envelope = work
                try:
                    outcome = transport.send(letter, envelope)
                except Exception:
                    logger.exception("Sending %s failed.", envelope.message_id)
                    outcome = SendResult(
                        SendStatus.UNKNOWN, stored_message("Sending was interrupted. The log has the cause.")
                    )
                self._done.put((tag, outcome))
                if outcome.verdict == SendStatus.UNREACHABLE:
                    return
