"""Decides when to poll a source next. Pure functions: the time and the random jitter are passed in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from aggregator.http.types import http_date
from aggregator.jobs.backoff import back_off

TIER_INTERVAL = {"core": timedelta(minutes=120), "regular": timedelta(minutes=60), "extra": timedelta(minutes=30)}
RETRY_DELAY = {"core": timedelta(seconds=30), "regular": timedelta(minutes=5), "extra": timedelta(minutes=15)}
MIN_INTERVAL_MINUTES = 5
FAILURES_TO_PAUSE = 3
FIRST_PAUSE = timedelta(minutes=30)
MAX_WAIT = timedelta(hours=24)
# Above the longest interval that an editor can choose, a week, with its jitter.
FURTHEST_POLL = timedelta(days=8)
DISCOVERY_SOURCES_PER_BATCH = 20
JITTER = 0.1


@dataclass(frozen=True)
class PollHistory:
    tier: str
    chosen_minutes: int | None = None
    typical_gap: timedelta | None = None
    failures: int = 0
    retry_after: datetime | None = None
    only_probed: bool = False


def poll_interval(history: PollHistory) -> timedelta:
    """The editor's interval if set, or else half the typical gap between posts, kept within 0.5 to 3 times the
    tier's.
    """
    if history.only_probed:
        return MAX_WAIT
    if history.chosen_minutes:
        return timedelta(minutes=max(history.chosen_minutes, MIN_INTERVAL_MINUTES))
    usual = TIER_INTERVAL[history.tier]
    return usual if history.typical_gap is None else min(max(history.typical_gap / 2, usual / 2), usual * 3)


def next_poll(history: PollHistory, now: datetime, jitter: float) -> datetime:
    """Return the next poll time. The random number, from 0 to 1, spreads out sources that were added together."""
    if history.only_probed or not history.failures:
        wait = max(poll_interval(history) * (1 + JITTER * (2 * jitter - 1)), timedelta(minutes=MIN_INTERVAL_MINUTES))
    elif history.failures < FAILURES_TO_PAUSE:
        wait = RETRY_DELAY[history.tier]
    else:
        wait = back_off(history.failures - FAILURES_TO_PAUSE + 1, FIRST_PAUSE, MAX_WAIT)
    return max(now + wait, history.retry_after or now)


def typical_gap(moments: Iterable[datetime]) -> timedelta | None:
    """The mean time between the latest posts. Posts that came out together count once, as a daily batch of papers."""
    latest = sorted(moments)[-200:]
    gaps = [gap for earlier, later in pairwise(latest) if (gap := later - earlier) > timedelta(minutes=1)][-20:]
    if len(gaps) < 3:
        return None
    gaps.remove(max(gaps))  # One pinned post from years ago would distort the mean.
    return sum(gaps, timedelta()) / len(gaps)


def cache_validators(headers: Mapping[str, str], now: datetime) -> tuple[str, str]:
    """Return the ETag and Last-Modified to send next time.

    A future date is dropped: it would hide changes until then.
    """
    etag, modified = headers.get("etag", ""), headers.get("last-modified", "")
    moment = http_date(modified)
    usable = moment is not None and moment <= now + timedelta(minutes=1) and len(modified) <= 64
    return etag if len(etag) <= 500 and etag.isascii() else "", modified if usable else ""


def rate_limit_resets_at(headers: Mapping[str, str], now: datetime) -> datetime | None:
    """Return when an exhausted rate limit resets, reading the headers of each service that we know."""
    # Hugging Face: RateLimit: "api";r=0;t=55
    fields = dict(part.strip().partition("=")[::2] for part in headers.get("ratelimit", "").split(";"))
    left, reset = fields.get("r", ""), fields.get("t", "")
    for prefix in ("x-ratelimit-", "x-rate-limit-", "ratelimit-"):
        left, reset = headers.get(f"{prefix}remaining", left), headers.get(f"{prefix}reset", reset)
    try:
        if float(left) >= 1:
            return None
        if "T" in reset:  # Mastodon
            moment = datetime.fromisoformat(reset).astimezone(UTC)
        elif float(reset) > 1e9:  # GitHub, X and Bluesky
            moment = datetime.fromtimestamp(float(reset), UTC)
        else:  # Reddit
            moment = now + timedelta(seconds=float(reset))
    except ValueError, OverflowError, OSError:
        return None
    return min(moment, now + MAX_WAIT) if moment > now else None
