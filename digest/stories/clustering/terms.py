"""Extracts an article's words, names, amounts and versions, normalized so that they match across outlets and
languages.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import snowballstemmer

from aggregator.text.amounts import parse_amount, scale_of
from aggregator.text.normalize import HAN, normalize_width, simplified
from aggregator.text.stop_words import STOP_WORDS


class TermKind:
    """Bits that describe a term. Plain integers, since they are combined in hot loops and in arrays."""

    HEADLINE = 1  # The term is in the headline, not only in the opening.
    NAME = 2  # Written like a name, or a known one.
    KNOWN = 4  # One of the pack's names.
    PLACE = 8
    AMOUNT = 16
    VERSION = 32  # A name with its number: "gpt 5.5", "issue 12".
    FAMILY = 64  # The name that such a number follows.
    HAN = 128  # Chinese that the pack cannot translate, so an English article cannot share it.
    COMMON = 256  # One of the pack's everyday words.
    SUBJECT = 512  # The headline opens with it, so it is probably who the news is about.
    IMPLIED = 1024  # Not in the text: the company behind a product or person that is mentioned.
    TURN = 2048  # One of the pack's words for a new development.


@dataclass(frozen=True, slots=True)
class Term:
    key: str
    kind: int
    written: str


_TOKEN = re.compile(
    rf"""(?P<date>\d{{1,2}}\s?月(?:\s?\d{{1,2}}\s?日)?)
      | (?:第\s?|\#|\b(?i:issue|no\.|vol\.?|episode|part)\s\#?)(?P<issue>\d{{1,5}})
        (?:\s?[期集]|(?![\d\s]*[{HAN}]))
      | (?P<number>\d{{1,3}}(?:,\d{{3}})+|\d{{1,15}}(?:\.\d{{1,6}}){{0,3}}
          |[一二两三四五六七八九十](?=[成倍]|[百千万]?亿|[百千]?万))
        (?:\s?(?P<scale>[万百千]亿|[百千]万|[亿万千]|(?i:thousand|million|billion|trillion)\b)
          |(?P<short>(?i:[mbt]n?|k))(?![A-Za-z])
          |\s?(?P<percent>%|成(?![本为功员立])|per\s?cent\b))?
      | (?P<word>(?:[A-Z]\.){{2,}}|[^\W\d_{HAN}]{{1,40}}\+{{0,2}})
      | (?P<han>[{HAN}])""",
    re.VERBOSE,
)
_stem = lru_cache(maxsize=50_000)(snowballstemmer.stemmer("english").stemWord)


def _lookup_token(word: str) -> str:
    """Normalizes a word for lookup. Short all-capital words keep their case, since US is not "us"."""
    word = word.replace(".", "")
    return word if word.isupper() and len(word) <= 3 else _stem(word.casefold())


def _lookup_tokens(spelling: str) -> tuple[str, ...]:
    return tuple(
        _lookup_token(token[0]) if token["word"] else token[0]
        for token in _TOKEN.finditer(_normalize_keeping_case(spelling))
    )


def _key(name: str) -> str:
    return " ".join(_lookup_tokens(name)).casefold()


class Lexicon:
    """The pack's aliases, indexed for lookup in a text."""

    def __init__(self, aliases: Mapping[str, Mapping[str, Sequence[str]]]) -> None:
        kinds = {
            "words": TermKind.COMMON,
            "developments": TermKind.COMMON | TermKind.TURN,
            "places": TermKind.PLACE,
            "names": TermKind.KNOWN | TermKind.NAME,
        }
        self.meanings: dict[tuple[str, ...], tuple[str, int]] = {}
        self.longest: dict[str, int] = {}
        self.roundups = tuple(aliases.get("hints", {}).get("roundups", ()))
        self.companies = {
            _key(name): Term(_key(company), TermKind.NAME | TermKind.KNOWN | TermKind.IMPLIED, company)
            for company, names in aliases.get("companies", {}).items()
            for name in names
        }
        for table, kind in kinds.items():
            for name, spellings in aliases.get(table, {}).items():
                for spelling in (name, *spellings):
                    self._add(spelling, (_key(name), kind))

    def meaning(self, spelling: str) -> tuple[str, int] | None:
        return self.meanings.get(_lookup_tokens(spelling))

    def learn(self, name: str, other_name: str) -> None:
        """Adds two spellings of a name, without changing what is already known."""
        known = self.meaning(name) or self.meaning(other_name)
        for spelling in (name, other_name):
            if not self.meaning(spelling):
                self._add(spelling, known or (_key(name), TermKind.KNOWN | TermKind.NAME))

    def _add(self, spelling: str, meaning: tuple[str, int]) -> None:
        if units := _lookup_tokens(spelling):
            self.meanings[units] = meaning
            self.longest[units[0]] = max(len(units), self.longest.get(units[0], 0))

    def find(self, units: Sequence[str], start: int) -> tuple[int, str, int] | None:
        """The length, key and kind of the longest alias that begins at `start`."""
        if not (longest := self.longest.get(units[start])):
            return None
        for length in range(min(longest, len(units) - start), 0, -1):
            if meaning := self.meanings.get(tuple(units[start : start + length])):
                return length, *meaning
        return None


def extract_terms(headline: str, opening: str, lexicon: Lexicon) -> dict[str, Term]:
    """Every distinct term of an article, by key."""
    terms: dict[str, Term] = {}
    unnamed = TermKind.COMMON | TermKind.AMOUNT
    for text, where in ((headline, TermKind.HEADLINE), (opening, 0)):
        for key, kind, written in _scan(_normalize_keeping_case(text), lexicon):
            known = terms.get(key)
            if len(terms) < 2 and not (kind & unnamed or any(not term.kind & unnamed for term in terms.values())):
                kind |= TermKind.SUBJECT
            terms[key] = Term(key, kind | where | (known.kind if known else 0), known.written if known else written)
    implied = [lexicon.companies[key] for key in terms if key in lexicon.companies]
    return terms | {company.key: company for company in implied if company.key not in terms}


def _normalize_keeping_case(text: str) -> str:
    """Normalizes width and script, but keeps capitals, because they mark names."""
    return simplified(normalize_width(text))


def _scan(text: str, lexicon: Lexicon) -> Iterator[tuple[str, int, str]]:
    tokens = list(_TOKEN.finditer(text))
    units = [_lookup_token(token[0]) if token["word"] else token[0] for token in tokens]
    words = [token[0] for token in tokens if token["word"] and token[0].casefold() not in STOP_WORDS]
    chinese = sum(bool(token["han"]) for token in tokens) > len(words)
    title_case = not chinese and sum(word[0].isupper() for word in words) > 0.85 * len(words)
    covered, last = 0, ""  # How far the last alias reached, and the name that a number would be a version of.
    for at, token in enumerate(tokens):
        gap = text[tokens[at - 1].end() : token.start()] if at else "."
        if token["han"] and at and tokens[at - 1]["han"] and not gap and at > covered and not lexicon.find(units, at):
            pair = units[at - 1] + units[at]
            yield pair, TermKind.HAN, pair
        if at < covered:
            continue
        before, last = last if gap in ("", " ", "-") else "", ""
        alias = lexicon.find(units, at)
        if alias and (
            chinese or alias[2] & TermKind.COMMON or not token[0].islower()
        ):  # "Arm" is a name; "arms" is not.
            length, key, kind = alias
            covered, last = at + length, key if kind & TermKind.KNOWN else ""
            yield key, kind, text[token.start() : tokens[covered - 1].end()]
        elif word := token["word"]:
            if word.casefold() in STOP_WORDS:
                continue
            opens = any(mark in gap for mark in '.:!?"“')
            named = chinese or not word[1:].islower() or (word[0].isupper() and not title_case and not opens)
            key = units[at].casefold()
            last = key if named or word[0].isupper() else ""
            if len(word) > 1:
                yield key, TermKind.NAME if named else 0, word
        elif token["issue"]:
            yield f"issue {int(token['issue'])}", TermKind.VERSION, token[0]
            yield "issue #", TermKind.FAMILY, token[0]
        elif token["number"]:
            yield from _numbers(token, before, tokens[at - 1][0] + gap if before else "")


def _numbers(token: re.Match[str], name: str, written_name: str) -> Iterator[tuple[str, int, str]]:
    digits = token["number"].replace(",", "")
    scale = token["scale"] or token["short"]
    counted = re.match(r"\s?[年个款名位家亿万元倍天岁人项种次条]", token.string[token.end() : token.end() + 2])
    year = re.fullmatch(r"(?:19|20)\d\d", digits)
    if digits.count(".") > 1 or (name and not (scale or token["percent"] or counted or year or digits.isalpha())):
        yield f"{name} {digits.removesuffix('.0')}", TermKind.VERSION | TermKind.NAME, written_name + token[0]
        yield f"{name} #", TermKind.FAMILY, written_name.strip(" -")
        return
    value = float(parse_amount(digits)) * scale_of(scale or "")
    if token["percent"]:
        yield f"{value * (10 if token['percent'] == '成' else 1):.2g}%", TermKind.AMOUNT, token[0]
    elif year and not scale:
        yield digits, 0, digits
    else:  # Two significant figures, since one outlet's $1.16bn is another's $1.2bn.
        yield f"{value:.2g}" if scale else f"{value:.2g}" if value >= 1e4 else f"{value:g}", TermKind.AMOUNT, token[0]
