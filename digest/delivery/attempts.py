"""The steps around one attempt to send to a channel, which chat services and publishing platforms share."""

from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from aggregator.db.durability import flush_on_commit
from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.jobs.pause import Switch, paused
from aggregator.jobs.sweeps import stopping
from aggregator.text.messages import stored_message
from digest.delivery.results import SendResult, SendStatus, claim, result_columns
from digest.models import Channel, Delivery, Digest, Mailing, Memo

# An older issue is not started, so that a channel which is enabled again does not get a backlog.
MAX_ISSUE_AGE = timedelta(days=1)
TRIES_BEFORE_ALERT = 4


def is_sending_stopped(digest: Digest) -> bool:
    by_editor = Mailing.objects.filter(digest=digest, pause=Mailing.Pause.EDITOR)
    return stopping() or paused(Switch.SENDING) or by_editor.exists()


def attempt_delivery(row: Delivery | Memo, send: Callable[[], SendResult]) -> SendResult | None:
    """Claim `row`, call `send` and store its result. Return None if `row` is no longer waiting."""
    if not claim(type(row), row.pk, row.attempts):
        return None
    flush_on_commit()
    result = send()
    type(row).objects.filter(pk=row.pk).update(**result_columns(result, row.attempts + 1, timezone.now()))
    return result


def record_channel_result(channel: Channel, result: SendResult, delay_seconds: float = 0) -> None:
    """Store `result` as the state of `channel`, whose next message must wait for `delay_seconds`."""
    channel.free_at = timezone.now() + timedelta(seconds=max(delay_seconds, result.wait))
    Channel.objects.filter(pk=channel.pk).update(free_at=channel.free_at, last_error=result.detail)
    if result.verdict == SendStatus.SENT:
        resolve_alert(f"channel {channel.pk}")


def alert_if_failing(channel: Channel, result: SendResult, attempt_count: int = 1) -> None:
    is_stuck = result.verdict != SendStatus.SENT and attempt_count >= TRIES_BEFORE_ALERT
    if is_stuck or result.verdict == SendStatus.FAILED:
        message = stored_message(
            "%(channel)s is not getting its messages. %(reason)s", channel=channel.name, reason=result.detail
        )
        raise_alert(f"channel {channel.pk}", message, "/admin/digest/channel/")
