"""Finds the words and phrases that tell one set of headlines from the others. Pure functions."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from aggregator.text.keywords import stems
from aggregator.text.normalize import HAN, fold
from aggregator.text.stop_words import FUNCTION_WORDS, HEADLINE_WORDS, STOP_WORDS

MAX_HEADLINE_CHARS = 300
_RUN = re.compile(rf"(?P<han>[{HAN}]+)|[^\W\d_{HAN}]+(?: [^\W\d_{HAN}]+)*")
_EVERYDAY = STOP_WORDS | FUNCTION_WORDS | HEADLINE_WORDS
_PARTICLES = "的了和与及在是将被把对为从到也都就不这那有个们上下中称已或并等以于其"
# Each term's stems, with the way it was written.
Terms = dict[str, str]


def terms_of(headline: str) -> Terms:
    """English words and pairs of them, and Chinese runs of two to four characters."""
    found: list[str] = []
    for run in _RUN.finditer(headline[:MAX_HEADLINE_CHARS]):
        if run["han"]:
            pieces = (run[0][at : at + size] for size in (2, 3, 4) for at in range(len(run[0]) - size + 1))
            found += [piece for piece in pieces if piece[0] not in _PARTICLES and piece[-1] not in _PARTICLES]
        else:
            words = [word if _is_telling(word) else "" for word in run[0].split()]
            found += [*filter(None, words), *(f"{a} {b}" for a, b in pairwise(words) if a and b)]
    return {" ".join(stems(term)): term for term in found}


def _is_telling(word: str) -> bool:
    return (len(word) > 2 or (len(word) == 2 and word.isupper())) and fold(word) not in _EVERYDAY


def telling_terms(inside: Sequence[Terms], outside: Iterable[Terms], most: int, precision: float) -> list[str]:
    """Each term is the one that adds the most headlines. At least `precision` of those that have it are `inside`."""
    ours, theirs = (Counter(key for terms in side for key in terms) for side in (inside, outside))
    least = 2 if len(inside) < 60 else 3
    usable = {key for key, n in ours.items() if n >= least and n >= precision * (n + theirs[key])}
    rows: dict[str, list[int]] = {key: [] for key in _without_fragments(usable, ours)}
    for number, terms in enumerate(inside):
        for key in rows.keys() & terms.keys():
            rows[key].append(number)
    worth = [1.0] * len(inside)
    chosen: list[str] = []
    while rows and len(chosen) < most:
        best = max(
            sorted(rows), key=lambda key: sum(worth[n] for n in rows[key]) * ours[key] / (ours[key] + theirs[key])
        )
        chosen.append(_usual_spelling(inside[number][best] for number in rows[best]))
        for number in rows.pop(best):
            worth[number] /= 4
        rows = {key: found for key, found in rows.items() if f" {best} " not in f" {key} "}
    return chosen


def _without_fragments(keys: Collection[str], counts: Counter[str]) -> set[str]:
    """Drops "white" if it nearly always stands in "white house"."""
    parts = ((key, part) for key in keys if " " in key for part in (key.partition(" ")[2], key.rpartition(" ")[0]))
    return set(keys) - {part for whole, part in parts if counts[whole] >= 0.75 * counts[part]}


def _usual_spelling(written: Iterable[str]) -> str:
    """Many headlines capitalize every word, so lower case wins if it is used at all."""
    counts = Counter(written)
    return max(counts, key=lambda term: (term.islower(), counts[term]))
