"""The bars of the desk's charts, which desk/chart.html and desk/bars.html draw."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Bar:
    label: str
    value: int
    # As a percentage of the longest bar.
    length: int


def bars(values: Iterable[tuple[object, int]]) -> list[Bar]:
    rows = list(values)
    longest = max([1, *(value for _label, value in rows)])
    return [Bar(str(label), value, -(-100 * value // longest)) for label, value in rows]
