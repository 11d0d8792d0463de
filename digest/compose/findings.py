"""What a pre-send check reports."""

from dataclasses import dataclass

from aggregator.text.messages import StoredMessage


@dataclass(frozen=True)
class PreflightFinding:
    """A problem found before sending. `fix` is the path of the screen where it can be fixed."""

    message: StoredMessage
    fix: str
    blocks: bool = False
