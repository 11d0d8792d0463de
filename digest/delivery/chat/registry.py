"""The registry of chat services, and sending one message to a channel with rate limiting."""

import time

from django.utils import timezone

from digest.delivery.attempts import record_channel_result
from digest.delivery.chat.base import ChatService
from digest.delivery.chat.dingtalk import DingTalk
from digest.delivery.chat.discord import Discord
from digest.delivery.chat.feishu import Feishu
from digest.delivery.chat.messages import ChatMessage, issue_message, split_into_parts, truncate_to_fit
from digest.delivery.chat.slack import Slack
from digest.delivery.chat.telegram import Telegram
from digest.delivery.chat.webhook import Webhook
from digest.delivery.chat.wecom import WeCom
from digest.delivery.results import SendResult
from digest.models import Channel
from digest.publication.issues import IssueRecord

SERVICES: dict[str, ChatService] = {
    "feishu": Feishu(),
    "dingtalk": DingTalk(),
    "wecom": WeCom(),
    "slack": Slack(),
    "telegram": Telegram(),
    "discord": Discord(),
    "webhook": Webhook(),
}
# A longer wait is left to a later sweep, so that one channel cannot hold up the others or the mail.
MAX_SLEEP_SECONDS = 6


def messages_of(issue: IssueRecord, channel: Channel) -> list[ChatMessage]:
    """Return the issue split into messages, as this channel would get it now."""
    post, fits = issue_message(issue, channel), SERVICES[channel.service].fits
    parts = split_into_parts(post, fits)
    return [truncate_to_fit(post.with_blocks(ids, number, len(parts)), fits) for number, ids in enumerate(parts, 1)]


def seconds_until_free(channel: Channel) -> float:
    return max((channel.free_at - timezone.now()).total_seconds(), 0) if channel.free_at else 0


def wait_for_rate_limit(channel: Channel) -> bool:
    """Sleep until the channel's rate limit allows a message. Returns False at once if the wait would be too long."""
    if (seconds := seconds_until_free(channel)) > MAX_SLEEP_SECONDS:
        return False
    time.sleep(seconds)
    return True


def send_message(channel: Channel, post: ChatMessage, key: str) -> SendResult:
    """Send one message, retrying after brief throttling.

    Hold the channel's lease and call `wait_for_rate_limit` first.
    """
    service = SERVICES[channel.service]
    post = truncate_to_fit(post, service.fits)
    outcome, throttled = service.send(channel, post, key)
    for usual in service.waits:
        if not throttled or outcome.wait > MAX_SLEEP_SECONDS:
            break
        time.sleep(max(outcome.wait or usual, service.pace))
        outcome, throttled = service.send(channel, post, key)
    record_channel_result(channel, outcome, service.pace)
    return outcome
