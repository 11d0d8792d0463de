"""Decides whether a text is about a headline and its teaser, by the words that they share. Pure functions."""

import re
from itertools import pairwise

from aggregator.text.normalize import CJK
from aggregator.text.stop_words import STOP_WORDS
from aggregator.text.tokens import tokens

_CJK = re.compile(f"[{CJK}]")
_COMPARED_LENGTH = 20_000


def terms(text: str) -> set[str]:
    """The first five letters of each word that is not a stop word, and pairs of Chinese or Japanese characters."""
    words = tokens(text[:_COMPARED_LENGTH])
    pairs = {a + b for a, b in pairwise(words) if len(a + b) == 2 and _CJK.match(a) and _CJK.match(b)}
    # Korean attaches its particles to words of about two characters.
    return pairs | {word[: 2 if _CJK.match(word) else 5] for word in words if len(word) > 1 and word not in STOP_WORDS}


def share(wanted: set[str], found: set[str]) -> float:
    """The part of `wanted` that is in `found`, from 0 to 1."""
    return len(wanted & found) / len(wanted) if wanted else 0


def overlap(one: set[str], other: set[str]) -> float:
    """The part of the smaller set that is in the larger."""
    return max(share(one, other), share(other, one))
