"""Serves each channel under its lease, with the sender for a chat service or for a publishing platform."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from aggregator.jobs.leases import hold_lease
from aggregator.jobs.sweeps import stopping
from aggregator.text.messages import stored_message
from digest.delivery.attempts import alert_if_failing
from digest.delivery.chat.sender import create_part_deliveries, process_chat, send_parts_now
from digest.delivery.platforms.sender import create_post_delivery, process_platform, send_post_now
from digest.delivery.results import SendResult, SendStatus
from digest.models import Channel, Digest

SLICE_SECONDS = 30
logger = logging.getLogger(__name__)


def get_lease_name(channel: Channel) -> str:
    return f"send to channel {channel.pk}"


def create_channel_deliveries(digest: Digest, channel: Channel) -> None:
    (create_post_delivery if channel.is_platform else create_part_deliveries)(digest, channel)


def send_to_channels(digest: Digest, superseded: bool) -> None:
    """Send a published issue now, ignoring back-off.

    A channel created after publication gets it only if it is the latest.
    """
    for channel in Channel.objects.filter(enabled=True, edition=digest.edition, takes=Channel.Takes.PUBLISHED):
        with hold_lease(get_lease_name(channel), wait=120) as held, _isolate_errors(channel):
            if held:
                channel.refresh_from_db()
                if not superseded or (digest.published_at and channel.created_at <= digest.published_at):
                    create_channel_deliveries(digest, channel)
                (send_post_now if channel.is_platform else send_parts_now)(digest, channel)


def sweep_channels() -> bool:
    """Process every channel, least recently served first so that none is starved. Returns True if time ran out."""
    deadline = time.monotonic() + SLICE_SECONDS
    for channel in sorted(Channel.objects.filter(enabled=True), key=lambda each: each.free_at or each.created_at):
        if time.monotonic() > deadline or stopping():
            return True
        with hold_lease(get_lease_name(channel)) as held, _isolate_errors(channel):
            if held and (current := Channel.objects.filter(pk=channel.pk, enabled=True).first()):
                (process_platform if current.is_platform else process_chat)(current)
    return False


@contextmanager
def _isolate_errors(channel: Channel) -> Iterator[None]:
    """Log an error and raise an alert, so that one channel's failure does not stop the other channels or the mail."""
    try:
        yield
    except Exception:
        logger.exception("Sending to channel %s failed.", channel.pk)
        alert_if_failing(
            channel, SendResult(SendStatus.FAILED, stored_message("Sending was interrupted. The log has the cause."))
        )
