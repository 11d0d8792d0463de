"""The registry of publishing platforms."""

import logging
from collections.abc import Callable

from aggregator.encryption import any_undecryptable
from aggregator.text.messages import stored_message
from digest.delivery.http_results import UNDECRYPTABLE
from digest.delivery.platforms.base import Platform, PlatformError
from digest.delivery.platforms.beehiiv import Beehiiv
from digest.delivery.platforms.buttondown import Buttondown
from digest.delivery.platforms.ghost import Ghost
from digest.delivery.platforms.listmonk import Listmonk
from digest.delivery.platforms.wechat import WeChat
from digest.delivery.platforms.wordpress import WordPress
from digest.delivery.results import SENT, SendResult, SendStatus
from digest.models import Channel

PLATFORMS: dict[str, type[Platform]] = {
    "ghost": Ghost,
    "wordpress": WordPress,
    "listmonk": Listmonk,
    "buttondown": Buttondown,
    "beehiiv": Beehiiv,
    "wechat": WeChat,
}
logger = logging.getLogger(__name__)


def call_platform(channel: Channel, operation: Callable[[], SendResult | None]) -> SendResult:
    """Run `operation`, which makes requests to the platform of `channel`, and return its result or its error."""
    if any_undecryptable(channel.url, channel.secret):
        return UNDECRYPTABLE
    try:
        return operation() or SENT
    except PlatformError as error:
        return error.result
    except LookupError, TypeError, AttributeError:
        logger.exception("Channel %s returned JSON of an unexpected shape.", channel.pk)
        detail = stored_message("The reply was not what this platform's API sends. Check the address.")
        return SendResult(SendStatus.FAILED, detail)
