"""Counts a story's independent sources, and computes its heat from them."""

import ipaddress
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple
from urllib.parse import urlsplit

HEAT_WINDOW = timedelta(hours=48)
HALF_LIFE = timedelta(hours=24)
# Hosts shared by many unrelated publishers.
SHARED_PLATFORMS = frozenset(
    """arxiv.org github.com huggingface.co medium.com mp.weixin.qq.com news.google.com reddit.com t.me twitter.com
    weibo.com x.com youtube.com zhuanlan.zhihu.com""".split()  # noqa: SIM905
)


class Mention(NamedTuple):
    source: int
    owner: str
    is_aggregator: bool
    url: str
    at: datetime


def first_mention_per_owner(mentions: Iterable[Mention]) -> list[datetime]:
    """The time of each independent owner's first mention. If no owner is recorded, each site counts as one owner."""
    ordered = sorted(mentions, key=lambda mention: mention.at)
    owners = {_site(each.url): each.owner for each in ordered if each.owner.strip() and not each.is_aggregator}
    site_of: dict[int, str] = {}
    first: dict[str, datetime] = {}
    for mention in ordered:
        # An aggregator's link counts for the site that it points to.
        site = _site(mention.url) if mention.is_aggregator else site_of.setdefault(mention.source, _site(mention.url))
        own = "" if mention.is_aggregator and site else mention.owner.strip()
        owner = own or (site and owners.get(site, site)) or str(mention.source)
        first.setdefault(owner.strip().casefold(), mention.at)
    return list(first.values())


def count_independent_sources(mentions: Mapping[int, Mention], items: Iterable[int]) -> int:
    """The number of owners behind these items. `mentions` has one for each item that is not a copy."""
    return max(1, len(first_mention_per_owner(mentions[item] for item in items if item in mentions)))


def compute_heat(mentions: Iterable[Mention], now: datetime) -> float:
    """Each owner with a mention in the last 48 hours adds 1, halved for every 24 hours since its first mention in that
    period.
    """
    recent = first_mention_per_owner(mention for mention in mentions if now - mention.at < HEAT_WINDOW)
    return round(sum(0.5 ** max((now - at) / HALF_LIFE, 0) for at in recent), 3)


def _site(url: str) -> str:
    """Empty if the host says nothing about the owner."""
    try:
        host = (urlsplit(url).hostname or "").removeprefix("www.")
    except ValueError:
        return ""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return "" if host in SHARED_PLATFORMS or "." not in host else host
    return ""
