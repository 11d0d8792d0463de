"""Finds system fonts, and breaks lines of Chinese and English, for the images that we draw."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache
from typing import Literal

from PIL import ImageFont

from aggregator.text.normalize import HAN
from aggregator.text.rich_text import Span

Face = Literal["serif bold", "bold", "regular"]
Font = ImageFont.FreeTypeFont
# Pillow looks for these in the system's font folders. The number picks Simplified Chinese from a collection.
_REGULAR = (("NotoSansCJK-Regular.ttc", 2), ("wqy-microhei.ttc", 0), ("wqy-zenhei.ttc", 0), ("Hiragino Sans GB.ttc", 0))
_BOLD = (("NotoSansCJK-Bold.ttc", 2), ("Hiragino Sans GB.ttc", 2), ("msyhbd.ttc", 0), *_REGULAR)
CHINESE_FONTS = {
    "serif bold": (("NotoSerifCJK-Bold.ttc", 2), ("Songti.ttc", 1), *_BOLD),
    "bold": _BOLD,
    "regular": (*_REGULAR, ("msyh.ttc", 0)),
}
LATIN_FONTS = {
    "serif bold": ("Georgia Bold.ttf", "NotoSerif-Bold.ttf", "LiberationSerif-Bold.ttf", "DejaVuSerif-Bold.ttf"),
    "bold": ("Arial Bold.ttf", "NotoSans-Bold.ttf", "LiberationSans-Bold.ttf", "DejaVuSans-Bold.ttf"),
    "regular": ("Arial.ttf", "NotoSans-Regular.ttf", "LiberationSans-Regular.ttf", "DejaVuSans.ttf"),
}
_WIDE = f"{HAN}\u3040-\u30ff\uac00-\ud7af"
_CLOSING = "，。、；：！？）》」』】”’…"
# A line may break between words and around any Chinese character, but not before closing punctuation.
_PIECE = re.compile(rf"[（《「『【“‘]?(?:[{_WIDE}]|[^\s{_WIDE}{_CLOSING}（《「『【]{{1,24}}|\S)[{_CLOSING}]*\s*")
_EMOJI = re.compile("[\U0001f000-\U0001faff\u2600-\u27bf\ufe0f\u200d]")


@cache
def _first_found(face: Face, chinese: bool) -> tuple[str, int] | None:
    latin = [] if chinese else [(name, 0) for name in LATIN_FONTS[face]]
    for name, index in (*latin, *CHINESE_FONTS[face]):
        try:
            return str(ImageFont.truetype(name, index=index).path), index
        except OSError:
            continue
    return None


@lru_cache(32)
def _font(face: Face, chinese: bool, size: int) -> Font | None:
    if found := _first_found(face, chinese):
        return ImageFont.truetype(found[0], size, found[1], layout_engine=ImageFont.Layout.BASIC)
    return None if chinese else ImageFont.load_default(size)  # type: ignore[return-value]


def font_for(text: str, size: int, face: Face = "serif bold") -> Font | None:
    """Return a font for the text, or None for Chinese if no Chinese font is installed: a gap is better than a row of
    boxes.
    """
    return _font(face, bool(re.search(f"[{_WIDE}]", text)), size)


def wrap_text(text: str, font: Font, width: int, most: int) -> list[str]:
    """At most `most` lines, the last ending in an ellipsis if there was more."""
    wrapped = wrap_spans([Span(" ".join(text[:400].split()))], font, font, width - font.getlength("…"))
    lines = ["".join(span.text for span in line).rstrip() for line in wrapped]
    return lines if len(lines) <= most else [*lines[: most - 1], f"{lines[most - 1]}…"]


def wrap_spans(spans: Iterable[Span], regular: Font, bold: Font, width: float) -> list[list[Span]]:
    """Breaks a paragraph into lines. Emoji are left out, as these fonts have none."""
    lines: list[list[Span]] = [[]]
    used = 0.0
    for span in spans:
        font, text = bold if span.bold else regular, _EMOJI.sub("", span.text)
        for piece in [" "] * text.startswith(" ") * bool(used) + _PIECE.findall(text):
            if used and used + font.getlength(piece.rstrip()) > width:
                lines.append([])
                piece, used = piece.lstrip(), 0.0
            lines[-1].append(replace(span, text=piece))
            used += font.getlength(piece)
    return lines
