"""Splits text into tokens: a run of letters, a number, or one character of a script written without spaces."""

import re

from aggregator.text.normalize import HAN, fold

_UNSPACED = HAN + "\u3040-\u30ff"
_TOKEN = re.compile(rf"[{_UNSPACED}]|\d+(?:\.\d+)*|[^\W\d_{_UNSPACED}]+(?:\+\+|#)?")


def tokens(text: str) -> list[str]:
    """Return normalized tokens, so "Qwen3.5 發布" gives qwen, 3.5, 发, 布."""
    return _TOKEN.findall(fold(text))
