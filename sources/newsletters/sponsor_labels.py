"""Removes a sponsor's item whose label is printed below its text. Pure."""

import re

from sources.newsletters.lines import Line

MAX_ITEM_LINES = 5

_LABEL = (
    r"(?:sponsor(?:ed)?(?:\ (?:link|post|content|message))?|advertisement|ad|promoted|paid\ (?:post|placement)"
    r"|partner\ content|广告|推广|赞助(?:内容)?)"
)
# "Acme sponsor", where other items have their author's name, and a label that ends the text itself.
_TRAILING_LABEL = re.compile(
    rf"(?:(?!(?:our|today|this|a|the|from|become)\b)\w[\w.&'’-]*\ ){{1,4}}[\W_]*{_LABEL}\W*"
    rf"|.{{20,}}(?:[.!。！]\s*|\s[-–—|·]\s|\s?[(\[（【\#]){_LABEL}[)\]）】.]?",
    re.VERBOSE | re.IGNORECASE,
)
# These are as often printed above an item as below it.
_LABEL_LINE = re.compile(
    rf"\W*(?:{_LABEL}|(?:(?:sponsored|presented|paid\ for|brought\ to\ you)\ by|in\ partnership\ with)\ (.{{2,40}}?)"
    r"|本.{0,4}由(.{2,20}?)赞助.{0,4})\W*",
    re.VERBOSE | re.IGNORECASE,
)
_OFFER = re.compile(
    r"\b(?:trial|demo|\d+% off|in credits|sign up|get started|try (?:it|\w+ free)|for free|your)\b|免费|试用|优惠|立即",
    re.IGNORECASE,
)


def remove_items_labelled_below(lines: list[Line]) -> list[Line]:
    kept: list[Line] = []
    for index, line in enumerate(lines):
        item_size = _count_item_lines(kept)
        if item_size and _is_label_of(line, kept[-item_size:], lines[index + 1 : index + 3]):
            del kept[-item_size:]
        else:
            kept.append(line)
    return kept


def _count_item_lines(lines: list[Line]) -> int:
    """Return how many of the last `lines` are one item, which starts at its headline; 0 if there is none."""
    for count, line in enumerate(reversed(lines[-MAX_ITEM_LINES:]), 1):
        if line.heading or line.starts_item or line.bold or (line.anchors and line.anchors[0].text in line.text[:200]):
            return count if line.anchors or count > 1 else 0
    return 0


def _is_label_of(line: Line, item: list[Line], following: list[Line]) -> bool:
    if line.heading or line.starts_item or line.follows_rule:
        return False
    if not (label := _LABEL_LINE.fullmatch(line.text)):
        is_own_item = bool(line.bold) or (len(line.text) > 40 and bool(line.anchors))
        return not is_own_item and len(item) <= 2 and bool(_TRAILING_LABEL.fullmatch(line.text))
    above, below = (" ".join(each.text for each in part).casefold() for part in (item, following))
    if (name := (label[1] or label[2] or "").casefold().split()) and (name[0] in above) != (name[0] in below):
        return name[0] in above
    if line.block_line_count == len(item) + 1:
        return True
    return len(_OFFER.findall(above)) > len(_OFFER.findall(below))
