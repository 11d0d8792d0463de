"""Extracts from an article the features that grouping compares: terms, hashes and a MinHash sketch."""

import hashlib
import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from aggregator.text.language import length_in_words
from aggregator.text.stop_words import STOP_WORDS
from aggregator.text.tokens import tokens
from digest.stories.clustering.terms import Lexicon, Term, extract_terms
from digest.stories.headlines import clean_headline, is_roundup
from sources.parsing.url_utils import clean_url, is_home_page, url_key

OPENING_CHARS = 300
MAX_TITLE_CHARS = 1000
SKETCH_TEXT_CHARS = 6000
SKETCH_SIZE = 32
SHINGLE = 4


@dataclass(frozen=True)
class ArticleInput:
    """An article as input to grouping. `hour` is its time, in hours since 1970."""

    id: int
    title: str
    text: str = ""
    source: int = 0
    outlet: str = ""
    language: str = "en"
    hour: float = 0
    url: str = ""
    original_url: str = ""
    is_teaser: bool = False
    outbound_urls: tuple[str, ...] = ()

    @cached_property
    def headline(self) -> str:
        return clean_headline(self.title, self.outlet)

    @cached_property
    def opening(self) -> str:
        """The start of the text, or "" if it only repeats the title or is unrelated to it, as a paywall notice is."""
        text = (
            " ".join(self.text[: OPENING_CHARS * 4].split())
            .removeprefix(" ".join(self.title.split()))
            .strip()[:OPENING_CHARS]
        )
        is_prose = length_in_words(text) >= 5 and not text.startswith("Article URL:")
        return (
            text
            if is_prose and not _word_prefixes(self.headline).isdisjoint(_word_prefixes(self.text[: OPENING_CHARS * 4]))
            else ""
        )

    def terms(self, lexicon: Lexicon) -> dict[str, Term]:
        if lexicon not in self._terms:
            self._terms[lexicon] = extract_terms(self.headline, self.opening, lexicon)
        return self._terms[lexicon]

    @cached_property
    def _terms(self) -> dict[Lexicon, dict[str, Term]]:
        return {}


@dataclass(slots=True)
class ClusterDocument:
    """An article's features. Arrays are kept as bytes, which is how they are stored and takes a third of the memory."""

    id: int
    source: int
    language: str
    hour: float
    alone: str  # Why it is only checked for duplicates: "roundup", "short", "long", or "" if it is compared normally.
    length: int  # The length of the whole text in words, or 0 if we have only a teaser.
    title_key: int  # This hash and the next two are 0 if there is nothing to compare.
    address: int
    original: int
    sketch: bytes  # uint32: the smallest hashes of the text's four-token shingles.
    terms: bytes  # uint32: hashes.
    kinds: bytes  # uint16: the TermKind of each term.
    vectors: bytes = b""  # int8: the embedding of the headline, then that of the headline with the opening.
    links: bytes = b""  # int64: the hashes of its outbound links, comparable with `address`.


def extract_features(article: ArticleInput, lexicon: Lexicon) -> ClusterDocument:
    headline = article.headline
    words, alone = tokens(headline), _reason_not_compared(article.title, headline, lexicon)
    terms = {} if alone else {zlib.crc32(key.encode()): term.kind for key, term in article.terms(lexicon).items()}
    return ClusterDocument(
        id=article.id,
        source=article.source,
        language=article.language,
        hour=article.hour,
        alone=alone,
        length=0 if article.is_teaser else round(length_in_words(article.text[: SKETCH_TEXT_CHARS * 2])),
        title_key=_hash_text(" ".join(words))
        if alone in ("", "roundup") and length_in_words(" ".join(words)) >= 3
        else 0,
        address=_url_hash(article.url),
        original=_url_hash(article.original_url),
        sketch=_minhash_sketch(words, article.text),
        terms=np.array(list(terms), np.uint32).tobytes(),
        kinds=np.array(list(terms.values()), np.uint16).tobytes(),
        links=np.array(sorted({*map(_url_hash, article.outbound_urls)} - {0}), np.int64).tobytes(),
    )


def _word_prefixes(text: str) -> set[str]:
    """The first letters of longer words, and pairs of Chinese characters."""
    words = tokens(text)
    pairs = {one + other for one, other in pairwise(words) if not (one.isascii() or other.isascii())}
    return pairs | {word[:4] for word in words if len(word) > 2 and word not in STOP_WORDS}


def _reason_not_compared(title: str, headline: str, lexicon: Lexicon) -> str:
    if len(title) > MAX_TITLE_CHARS:
        return "long"
    if is_roundup(title, lexicon.roundups):
        return "roundup"
    return "short" if length_in_words(headline) < 2 else ""


def _hash_text(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)


def _url_hash(url: str) -> int:
    """The hash of the URL, or 0 for a site's home page, which does not identify an article."""
    clean = clean_url(url)
    return _hash_text(url_key(clean)) if clean and not is_home_page(clean) else 0


def _minhash_sketch(headline: list[str], text: str) -> bytes:
    words = tokens(text[:SKETCH_TEXT_CHARS])
    # A text that has nothing to do with its headline is a paywall notice or a footer, which many articles share.
    telling = {word for word in headline if len(word) > 3 or not word.isascii()}
    if len(set(words)) < 40 or len(telling.intersection(words)) < 0.3 * len(telling):
        return b""
    runs = {zlib.crc32(" ".join(words[at : at + SHINGLE]).encode()) for at in range(len(words) - SHINGLE + 1)}
    return np.array(sorted(runs)[:SKETCH_SIZE], np.uint32).tobytes()
