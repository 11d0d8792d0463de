"""Derives the name that readers know an outlet by from the title of one of its feeds. Pure."""

import re
from functools import lru_cache

MAX_OUTLET_WORDS = 4
_SEPARATOR = re.compile(r"\s+[|–—»›-]\s+|\s*[｜丨]\s*")
# Parts of a title that describe the feed or its subject, and not its publisher.
_GENERIC_PART = re.compile(
    r"""(?:all\ (?:content|stories|posts|articles|news)|articles|blog|home(?:page)?|news|(?:rss|atom)(?:\ feed)?|feed
        |latest.*|top\ stories|.*\ archives|首页|全部(?:文章|内容)|最新.*)""",
    re.VERBOSE | re.IGNORECASE,
)


@lru_cache(maxsize=2048)
def get_outlet_name(feed_title: str) -> str:
    """Return "Harbour Post" for "Shipping news | Harbour Post" and for "Harbour Post - All content".

    A title whose parts are joined by dashes is kept if more than one part could be the outlet.
    """
    parts = [part for part in _SEPARATOR.split(feed_title) if part and not _GENERIC_PART.fullmatch(part)]
    if not parts:
        return feed_title
    has_outlet_last = " | " in feed_title and len(parts[-1].split()) <= MAX_OUTLET_WORDS
    return parts[-1] if len(parts) == 1 or has_outlet_last or parts[-1] in parts[0] else feed_title
