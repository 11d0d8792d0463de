"""Generates fictional news deterministically from an event number. Each event has its own names, numbers and words."""

import random
from itertools import accumulate

_SYLLABLES = [first + second for first in "bdfghklmnprstvz" for second in ("a", "e", "i", "o", "u", "an", "or", "el")]
_dice = random.Random(0)
_WORDS = ["".join(_dice.choices(_SYLLABLES, k=_dice.randint(1, 3))) for _ in range(30_000)]
_WEIGHTS = list(accumulate(1 / rank for rank in range(20, len(_WORDS) + 20)))
_GLUE = ["the", "of", "and", "to", "in", "that", "for", "with", "on", "is", "by", "from"]
_DEEDS = [
    "releases an open-source language model for",
    "raises funding for AI chips aimed at",
    "launches an AI assistant app for",
    "publishes a research paper on LLM reasoning about",
    "ships a developer SDK for AI agents in",
    "faces AI regulation over",
]


def _prose(rng, pairs):
    words = rng.choices(_WORDS, cum_weights=_WEIGHTS, k=2 * pairs)
    return " ".join(f"{rng.choice(_GLUE)} {words[2 * n]} {words[2 * n + 1]}" for n in range(pairs))


def invent_article(event, outlet=0, paragraphs=5):
    """A headline and its paragraphs. Different outlets' articles about one event share its facts and nothing else."""
    facts, own = random.Random(event), random.Random(f"{event} {outlet}")
    who, where = ("".join(facts.choices(_SYLLABLES, k=4)).capitalize() for _ in range(2))
    deed, what = facts.choice(_DEEDS), " ".join(facts.sample(_WORDS, 3))
    opening = f"The work took {facts.randint(11, 990)} people in {where}, {who} said of {what} on its website."
    rest = [" ".join(f"{_prose(own, 6).capitalize()}." for _ in range(3)) for _ in range(paragraphs)]
    return f"{who} {deed} {what} {own.choice(_WORDS)}", [opening, *rest]
