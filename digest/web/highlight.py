"""Highlights search terms in text, whatever their case, width or script. The text itself is HTML-escaped."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache
from html import escape
from itertools import accumulate

from django.utils.safestring import SafeString, mark_safe

from aggregator.text.normalize import fold

# Normalize one character at a time, so that each match can be traced to its position in the original text.
_fold_one = lru_cache(8192)(fold)


def _token_pattern(token: str) -> str:
    """As the index does, this finds "AI" in "AI-made" and in "AI2", but not in "said"."""
    kind = "0-9" if token[0].isdigit() else "a-z" if token.isascii() else ""
    literal = re.escape("".join(map(_fold_one, token)))
    return f"(?<![{kind}]){literal}(?![{kind}])" if kind else literal


class Highlighter:
    def __init__(self, phrases: Sequence[Sequence[str]]) -> None:
        longest_first = sorted(phrases, key=len, reverse=True)
        choices = (r"[\W_]{0,5}".join(map(_token_pattern, phrase)) for phrase in longest_first)
        self._pattern = re.compile("|".join(choices) or "(?!)")

    def __call__(self, text: str) -> SafeString:
        pieces = list(map(_fold_one, text))
        ends, parts, done = list(accumulate(map(len, pieces))), [], 0
        for hit in self._pattern.finditer("".join(pieces)):
            start, end = max(done, bisect_right(ends, hit.start())), bisect_left(ends, hit.end()) + 1
            parts.append(f"{escape(text[done:start])}<mark>{escape(text[start:end])}</mark>")
            done = end
        return mark_safe("".join(parts) + escape(text[done:]))
