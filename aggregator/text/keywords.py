"""Finding listed words and phrases in text, whatever the case, accents, width or script.

"AI" is not found in "said", ".NET" is not found in "net zero", and "WHO" is not found in "the man who".
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

from aggregator.text.normalize import fold, normalize_width
from aggregator.text.tokens import tokens

# The symbols that are part of a keyword. Other punctuation only separates words, and "*" after a word is ignored
# because people type it as a wildcard.
_SYMBOL = re.compile(
    r"""[^\w\s.,:;!?*/'"‘’“”「」『』《》()。、·…\-\u2010-\u2015\ufe0f] | (?<![\w.])\.(?=\w) | (?<=\b[a-z])\*""",
    re.VERBOSE,
)

# A comma is not a separator inside a number ("1,000") or before the suffix of a name ("Acme, Inc.").
_SEPARATOR = re.compile(
    r"[\n;；、|]|[,，](?!(?<=\d,)\d{3}\b|[ ]*(?i:inc|ltd|llc|llp|plc|corp|co|jr|sr)\b\.?[ ]*(?:[\r\n,，;；、|]|$))"
)
_ACCENTED_LATIN = re.compile("[\u00c0-\u024f\u1e00-\u1eff]|[\u0300-\u036f](?<=[A-Za-z].)[\u0300-\u036f]*")
# Letters that have no Unicode decomposition.
_BASE_LETTERS = str.maketrans(
    dict(zip("øØłŁđĐı", "oOlLdDi", strict=True)) | {"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"}
)
# Acronyms that are also English words. Other acronyms ignore case, because "GPT" must match "gpt-oss".
# These match only in upper case, because a sentence or a title-case headline capitalizes the word.
_UPPER_CASE_ACRONYMS = frozenset(
    """ACT AID AIDS ALL AM AN AND ARE AS AT BE BY CAN CARE COST DO FAST FOR GO HAS HE HIS HOW IF IN IS IT ITS LED MAY ME
    NEW NO NOW OF ON ONE OR OUR OUT REST SEE SO START THE TO UP US USE WAS WE WHO WHY YOU""".split()  # noqa: SIM905
)
# These also match when capitalized, as in "Arm" and "Swift".
_CAPITALIZED_ACRONYMS = frozenset(
    """ACE AIM AIR ANT ARC ARM ART BAT CAP CAR CAT CHIPS COP CORE DART EAR FIT GAP GAS HIT ICE LAW MAP MAN NET NICE OIL
    PEN PET PIN RAG RAM REACH RED SAFE SAP SAT SEAT SHIELD SNAP STEM SUN SWIFT TAP TEAM TOP WAR WIN ZIP""".split()  # noqa: SIM905
)


def split_keywords(text: str) -> list[str]:
    """Return the distinct phrases of `text`, which has line breaks, commas or semicolons between them."""
    return list(dict.fromkeys(filter(None, map(str.strip, _SEPARATOR.split(text)))))


def _remove_accents(text: str) -> str:
    return text if text.isascii() else _ACCENTED_LATIN.sub(lambda match: _get_base_letter(match[0]), text)


def _get_base_letter(letter: str) -> str:
    decomposed = unicodedata.normalize("NFD", letter).translate(_BASE_LETTERS)
    return "".join(character for character in decomposed if not unicodedata.combining(character))


def stems(text: str) -> list[str]:
    """Tokens without accents or a final s, so that "chip" finds "chips" and "Nestle" finds "Nestlé"."""
    return list(_compute_stems(text))


# One item's headline and sentences are each read by several steps in a row.
@lru_cache(maxsize=64)
def _compute_stems(text: str) -> tuple[str, ...]:
    words = tokens(_remove_accents(text))
    return tuple([_singular(token) if len(token) > 3 and token[-1] == "s" else token for token in words])


def _singular(word: str) -> str:
    if word.endswith(("ches", "shes", "sses", "xes")):
        return word[:-2]
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word if word.endswith(("ss", "us", "news")) else word[:-1]


def _compile_acronym_pattern(phrase: str) -> re.Pattern[str] | None:
    """Return a case-sensitive pattern if `phrase` is an acronym that is also an English word, or else None."""
    acronym = normalize_width(phrase).strip()
    if acronym not in _UPPER_CASE_ACRONYMS and acronym not in _CAPITALIZED_ACRONYMS:
        return None
    spellings = f"{acronym}s?|{acronym.title()}" if acronym in _CAPITALIZED_ACRONYMS else f"{acronym}s?"
    return re.compile(f"(?<![A-Za-z])(?:{spellings})(?![A-Za-z])")


def _pattern_with_symbols(phrase: str) -> re.Pattern[str] | None:
    """Matches the phrase with its symbols in folded text without accents. None if the phrase has no symbols."""
    folded = fold(_remove_accents(phrase)).strip()
    if not _SYMBOL.search(folded):
        return None
    pieces = re.findall(rf"{_SYMBOL.pattern} | [^\W_]+", folded, re.VERBOSE)
    pattern = re.escape(pieces[0])
    for before, piece in pairwise(pieces):
        # "AT&T" finds "AT & T", but ".NET" does not find the end of a sentence before "Net".
        joined = "&" not in (before, piece) and before + piece in folded
        pattern += ("" if joined else r"[\W_]{0,3}") + re.escape(piece)
    start = "(?<![a-z])" if re.match("[a-z]", pieces[0]) else ""
    end = "(?:e?s)?(?![a-z])" if re.search("[a-z]$", pieces[-1]) else ""
    return re.compile(start + pattern + end)


class KeywordMatcher[Label: Hashable]:
    """Phrases with a label each. The cost of a search does not grow with the number of those that have words."""

    def __init__(self, phrases: Iterable[tuple[str, Label]]) -> None:
        self._by_first: dict[str, list[tuple[list[str], re.Pattern[str] | None, Label]]] = defaultdict(list)
        self._only_symbols: list[tuple[re.Pattern[str], Label]] = []
        self._case_sensitive: set[re.Pattern[str]] = set()
        for phrase, label in dict.fromkeys(phrases):
            if pattern := _compile_acronym_pattern(phrase):
                self._case_sensitive.add(pattern)
            else:
                pattern = _pattern_with_symbols(phrase)
            if parts := stems(phrase):
                self._by_first[parts[0]].append((parts, pattern, label))
            elif pattern:
                self._only_symbols.append((pattern, label))

    def scan(self, words: Sequence[str], text: str | None = None) -> Iterator[Label]:
        """The label of every occurrence, in reading order. `words` is `stems(text)`.

        Without `text`, only the words of a phrase are compared, and not its symbols or case.
        """
        return (label for _, _, label in self.occurrences(words, text))

    def occurrences(self, words: Sequence[str], text: str | None = None) -> Iterator[tuple[int, int, Label]]:
        """Like `scan`, with the start and end in `words` before each label."""
        found: dict[re.Pattern[str], bool] = {}
        normalized: dict[bool, str] = {}

        def matches_text(pattern: re.Pattern[str]) -> bool:
            if text is None:
                return True
            if pattern not in found:
                if (keeps_case := pattern in self._case_sensitive) not in normalized:
                    normalized[keeps_case] = normalize_width(text) if keeps_case else fold(_remove_accents(text))
                found[pattern] = bool(pattern.search(normalized[keeps_case]))
            return found[pattern]

        for start, word in enumerate(words):
            for parts, pattern, label in self._by_first.get(word, ()):
                if words[start : start + len(parts)] == parts and (not pattern or matches_text(pattern)):
                    yield start, start + len(parts), label
        if text:
            yield from ((0, 0, label) for pattern, label in self._only_symbols if matches_text(pattern))

    def find(self, text: str) -> list[Label]:
        return list(dict.fromkeys(self.scan(stems(text), text)))
