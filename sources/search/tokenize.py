"""Tokenizes text and queries for the search index. Pure functions."""

import re
import unicodedata
from itertools import groupby, pairwise

from aggregator.text.normalize import HAN
from aggregator.text.tokens import tokens

INDEXED_CHARACTERS = 20_000
MAX_QUERY_LENGTH = 300
MAX_PHRASES = 12
MAX_TERMS = 24

Phrase = list[str]
# Phrases of which one must be found.
Term = list[Phrase]

_PHRASE = re.compile(r'["“”「『]([^"“”」』]*)["“”」』]|([^\s"“”,;、。]+)')
_DASHES_AND_QUOTES = re.compile(rb"\xe2\x80[\x90-\x9f]")
_WORD_BYTES = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"+#." else 32 for byte in range(256)).lower()
_NOT_PLAIN = re.compile(rb"([0-9+#\x80-\xff][^ ]*)")


def tokenize_for_index(text: str) -> str:
    """Return the text's tokens, separated by spaces.

    Plain words skip the full tokenizer, which saves two thirds of the time.
    """
    flat = _DASHES_AND_QUOTES.sub(b" ", text[:INDEXED_CHARACTERS].encode(errors="replace")).translate(_WORD_BYTES)
    pieces, cut = _NOT_PLAIN.split(flat), []
    for plain, rest in zip(pieces[::2], pieces[1::2], strict=False):
        words, _, start = plain.rpartition(b" ")
        cut += [words.replace(b".", b" ").decode(), *tokens((start + rest).decode())]
    spaced = " ".join([*cut, pieces[-1].replace(b".", b" ").decode()]).strip()
    while "  " in spaced:
        spaced = spaced.replace("  ", " ")
    return spaced


def parse_query(query: str) -> list[Phrase]:
    """Split a query into phrases that must all match, each a list of tokens.

    A word is a phrase, so 芯片 and GPT-5 stay whole.
    """
    return [phrase for phrase, _is_quoted in _typed_phrases(query)]


def _typed_phrases(query: str) -> list[tuple[Phrase, bool]]:
    typed = _PHRASE.findall(unicodedata.normalize("NFKC", query[:MAX_QUERY_LENGTH]))
    return [(found, bool(quoted)) for quoted, word in typed if (found := tokens(quoted or word))][:MAX_PHRASES]


def query_terms(query: str) -> list[Term]:
    """Like `parse_query`, but Chinese that is typed without spaces or quotes may be several words."""
    terms = []
    for phrase, is_quoted in _typed_phrases(query):
        runs = [(False, phrase)] if is_quoted else [(han, list(run)) for han, run in groupby(phrase, _is_han)]
        for is_han, run in runs:
            terms += _chinese_terms(run) if is_han else [[run]]
    return terms[:MAX_TERMS]


def _is_han(token: str) -> bool:
    return bool(re.match(f"[{HAN}]", token))


def _chinese_terms(characters: list[str]) -> list[Term]:
    """Each character must be found beside one of its neighbours, wherever the words end.

    That needs no dictionary, which would lack the names that people search the news for.
    """
    if len(characters) <= 3:
        return [[characters]]
    pairs = [list(pair) for pair in pairwise(characters)]
    return [[pairs[0]], *map(list, pairwise(pairs[1:-1])), [pairs[-1]]]
