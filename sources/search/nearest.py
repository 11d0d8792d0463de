"""The nearest results for a query that nothing matches in full."""

from collections import Counter
from math import log

from rapidfuzz import process
from rapidfuzz.distance import OSA

from aggregator.text.stop_words import SMALL_WORDS
from sources.models import Item
from sources.search import backend
from sources.search.tokenize import Phrase, query_terms, tokenize_for_index

MAX_WORDS = 12
MATCHES_PER_WORD, MAX_RESULTS = 500, 200
HEADLINES_FOR_SPELLING = 3000
MIN_LETTERS_TO_RESPELL = 4


def nearest(query: str) -> tuple[list[int], list[Phrase]]:
    """The items with the most of the query's words, rare ones counting more, and the words that were found.

    A word that is found nowhere is replaced by one of the latest headlines' words that is spelled almost the same.
    """
    words = dict.fromkeys(tuple(word) for term in query_terms(query) for phrase in term for word in _words(phrase))
    index, points, found = backend(), Counter[int](), []
    for word in map(list, list(words)[:MAX_WORDS]):
        anywhere = index.newest([[word]], (), 0, MATCHES_PER_WORD)
        if not anywhere and (word := _respelled(word)):
            anywhere = index.newest([[word]], (), 0, MATCHES_PER_WORD)
        if anywhere:
            found.append(word)
            weight = round(10 * log(4 * MATCHES_PER_WORD / len(anywhere)))
            points.update(dict.fromkeys(anywhere, weight))
            points.update(dict.fromkeys(index.newest([[word]], ["title"], anywhere[-1], MATCHES_PER_WORD), weight))
    return sorted(points, key=lambda item: (-points[item], -item))[:MAX_RESULTS], found


def _words(phrase: Phrase) -> list[Phrase]:
    if len(phrase) > 2 and not "".join(phrase).isascii():
        return [phrase[start : start + 2] for start in range(len(phrase) - 1)]
    if "".join(phrase).isascii():
        return [[token] for token in phrase if token not in SMALL_WORDS]
    return [phrase]


def _respelled(word: Phrase) -> Phrase:
    if len(word) > 1 or len(word[0]) < MIN_LETTERS_TO_RESPELL:
        return []
    headlines = Item.objects.order_by("-pk").values_list("title", flat=True)[:HEADLINES_FOR_SPELLING]
    known = Counter(token for headline in headlines for token in tokenize_for_index(headline).split())
    choices = [token for token, _count in known.most_common()]
    best = process.extractOne(word[0], choices, scorer=OSA.distance, score_cutoff=1 if len(word[0]) < 8 else 2)
    return [best[0]] if best else []
