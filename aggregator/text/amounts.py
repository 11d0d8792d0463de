"""Works out the value of a number that is written with digits, Chinese numerals or a word such as "million"."""

import re
from decimal import Decimal
from math import prod

HAN_DIGITS = {digit: value for value, digit in enumerate("零一二三四五六七八九")} | {"两": 2, "〇": 0}
HAN_SCALES = {"十": 10, "百": 100, "千": 1000, "万": 10**4, "亿": 10**8}
SCALE_WORDS = {
    "dozen": 12,
    "hundred": 100,
    **dict.fromkeys(["k", "thousand"], 10**3),
    **dict.fromkeys(["m", "mn", "mln", "million"], 10**6),
    **dict.fromkeys(["b", "bn", "bln", "billion"], 10**9),
    **dict.fromkeys(["t", "tn", "trillion"], 10**12),
}


def scale_of(word: str) -> int:
    """What "bn" or "千万" multiplies a number by. Any other word gives 1."""
    return SCALE_WORDS.get(word.lower()) or prod(HAN_SCALES.get(character, 1) for character in word)


def parse_amount(text: str) -> Decimal:
    """The value of a number that has been found in a text, such as "1,200", "三十五" or "1.5亿"."""
    total = group = digit = Decimal(0)
    for part in re.findall(r"[\d.]+|\S", re.sub("[,多余]", "", text)):
        if (scale := HAN_SCALES.get(part)) is None:
            digit = digit * 10 + HAN_DIGITS[part] if part in HAN_DIGITS else Decimal(part)
        elif scale < 10**4:
            group, digit = group + (digit or 1) * scale, Decimal(0)
        elif scale > total:
            total, group, digit = (total + group + digit or Decimal(1)) * scale, Decimal(0), Decimal(0)
        else:
            total, group, digit = total + (group + digit) * scale, Decimal(0), Decimal(0)
    return total + group + digit
