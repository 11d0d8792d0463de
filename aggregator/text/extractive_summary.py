"""Extractive summaries: the sentence that best matches the headline, and the following ones if there is room."""

import re
from enum import IntEnum
from itertools import islice, pairwise

from aggregator.text.boilerplate import MAX_TEXT_CHARS, usable_sentences
from aggregator.text.keywords import stems
from aggregator.text.language import length_in_words
from aggregator.text.sentences import sentences
from aggregator.text.stop_words import SMALL_WORDS

# In English words; 50 of them are 80 Chinese characters.
TARGET_WORDS, MAX_SENTENCE_WORDS, MIN_SENTENCE_WORDS = 55, 70, 7
MAX_CANDIDATE_SENTENCES = 12
MIN_STANDFIRST_CHARS, MAX_STANDFIRST_CHARS = 40, 300
MIN_SENTENCE_SCORE = -0.3
LONG_HEADLINE_TERMS = 10
# Shares of the headline's terms.
NAMES_THE_SUBJECT, GIVES_THE_NEWS = 0.25, 0.5

_SMALL_WORDS = frozenset(stems(" ".join(SMALL_WORDS)))
# Sentence openings that refer back to a sentence which the reader has not seen.
_DANGLING = re.compile(
    r"(?:it|its|this|that|these|those|they|their|he|she|his|her|but|and|or|so|yet|however|instead|also|still|then|here"
    r"|both|if (?:so|not|none)|indeed|(?:un)?fortunately|nevertheless|moreover|furthermore|additionally|similarly"
    r"|meanwhile|such|for (?:example|instance)|in (?:addition|other words)|now|the (?:move|latter|former|findings)"
    r"|among (?:the|them|these|those))\b"
    r"(?! (?:week|month|year))"
    r"|[“\"‘「]|他|她|它|这|那|其|该|此外|但|而|同时|不过|然而|因此|所以|另外|对此|与此同时",
    re.IGNORECASE,
)
# In a sentence that is not the text's first: a pronoun that comes before any name, or a demonstrative.
_UNRESOLVED = re.compile(
    r"""^[A-Z][^A-Z]*\b(?:he|his|him|she|her)\b | ^If\ the\b | \bboth\.$
      | ^[^“"]{0,70}\b(?:these|those(?!\ (?:who|that|of|with|in)\b)
        |this(?!\ (?:week|month|year|morning|quarter|spring|summer|fall|autumn|winter|work|paper|study|post)))\b""",
    re.VERBOSE,
)
_REFERS_BACK = re.compile(
    r"(?:It|Its|This|They|The (?:[\w-]+ ){0,2}(?:is|are|has|have|will|[a-z]+(?:s|ed)))\b|它|该|其|这"
)
# Openings that set a scene.
_ANECDOTE = re.compile(
    r"""^(?:In\ the\ (?:beginning|early\ (?:days|hours))|At\ first|Once|Imagine|Picture|It\ (?:was|all|started|began)
        |(?:Standing|Sitting|Walking|Growing\ up|Driving|Looking)|Not\ (?:so\ )?long\ ago|Back\ in|Ever\ since
        |(?:We|I)\ first
        |(?:One|On\ an?)\ (?:[\w-]+,?\ ){0,3}(?:day|morning|afternoon|evening|night|[A-Z][a-z]+day)
        |(?:\w+\ ){1,3}(?:years?|decades?)\ ago|For\ (?:\w+\ ){0,3}(?:years?|decades?)
        |When\ (?:[A-Z][\w’'-]+\ ){1,3}(?:first|was|had|began|started|arrived|moved|got|\w+ed)
        |(?:[A-Z][\w’'-]+,?\ ){2,3}(?:\d\d,\ )?(?:was\ \w+ing|had\ (?:just|never|always)|remembers|recalls|sat|stood))\b
      | ^(?:想象一下|试想|曾几何时|曾经|从前|那天|那一年|[\d几两三十多]+年前
        |(?:凌晨|深夜|清晨|傍晚).{0,6}，|故事要从)""",
    re.VERBOSE,
)
_UNNAMED_PEOPLE = re.compile(r"\b(?:they|them|he|him|she|her|we|you)\b|[他她你]|我们", re.IGNORECASE)
_BARE_QUOTATION = re.compile(r'["“][^"“”]+["”]')
# General remarks that lead up to the news.
_BACKGROUND = re.compile(
    r"^(?:As|With|While|In (?:an? (?:era|age|world)|recent|today)|Over the (?:past|last)|We(?:[’']ll)? just)\b"
    r"|^(?:Last year|At the time|Earlier this year|Because)\b"
    r"|\b(?:in recent (?:months|years)|(?:has|have) long)\b|^(?:随着|近年来|众所周知|一直以来|长期以来)"
)
_FIGURE = re.compile(r"(?<![\d.])(?!20\d\d)\d[\d.]*\d")
_CHATTY = re.compile(r"\b(?:I|[Yy]our?|[Mm]y|[Ll]et[’']s|[Ww]e[’']ve all)\b|[?？!！]|我(?![们国])|你|小编")
# Matches a heading joined to its paragraph with no space. It is allowed if the headline has it too, since it is then a
# name.
_RUN_TOGETHER = re.compile(r"\b[A-Z][a-z]{5,}[A-Z][a-z]{4,}")
_POSSIBLE_BREAK = re.compile(r"(?P<before>[A-Z]?[a-z]{3,}+)(?P<space> ?)(?=(?P<word>[A-Z][a-z]{2,}+)(?:[’']s)? [a-z])")
_REPORTING = re.compile(
    r"\b(?:announc|releas|launch|introduc|unveil|publish|rais|approv|report|fil|su|agre|open.sourc|sign|confirm)(?:ed|es|s)\b"
    r"|\b(?:said|says|found|according to|on (?i:mon|tues|wednes|thurs|fri|satur|sun)day|today)\b"
    r"|宣布|发布|推出|表示|完成|显示|开源|上线|要求|裁定|批准|收购|签署|起诉|回应"
)


class SummaryGrade(IntEnum):
    NONE = 0
    WEAK = 1
    FAIR = 2
    NEWS = 3


def extract_terms(text: str) -> set[str]:
    """The text's terms: the first five letters of each word, and pairs of Chinese characters."""
    words = stems(text)
    pairs = {a + b for a, b in pairwise(words) if not a.isascii() and not b.isascii() and len(a + b) == 2}
    return pairs | {word[:5] for word in words if (word.isascii() or len(word) > 1) and word not in _SMALL_WORDS}


def restates(sentence: set[str], headline: set[str]) -> bool:
    news = len(sentence - headline)
    return news < 3 or (news < len(sentence) / 2 and len(sentence & headline) >= 0.7 * len(headline))


def reports_an_event(text: str) -> bool:
    return bool(_REPORTING.search(text.lower()))


def is_self_contained(sentence: str) -> bool:
    """Return whether `sentence` states a fact that can be read without the text around it."""
    is_dependent = _DANGLING.match(sentence) or _ANECDOTE.search(sentence) or _BACKGROUND.search(sentence)
    return not (is_dependent or _CHATTY.search(sentence)) and length_in_words(sentence) >= MIN_SENTENCE_WORDS


def _coverage(terms: set[str], headline: set[str]) -> float:
    """The share of the headline that the terms repeat. A long headline need not be repeated in full."""
    return len(terms & headline) / min(max(len(headline), 1), LONG_HEADLINE_TERMS)


def _can_open(sentence: str, headline: set[str]) -> bool:
    """A sentence that starts like an anecdote must also give the news. A quotation must say whose it is."""
    is_anecdote = _ANECDOTE.search(sentence) and _coverage(extract_terms(sentence), headline) < GIVES_THE_NEWS
    return not (is_anecdote or _BARE_QUOTATION.fullmatch(sentence))


def _sentence_score(sentence: str, rank: int, title: str, headline: set[str]) -> float:
    return (
        2.5 * min(_coverage(extract_terms(sentence), headline), 0.6)
        + (0.45 if rank == 0 else -0.09 * rank)
        + 0.35 * bool(_REPORTING.search(sentence))
        + 0.3 * bool(set(_FIGURE.findall(title)) & set(_FIGURE.findall(sentence)))
        - 0.9 * bool(_DANGLING.match(sentence))
        - 0.9 * bool(_CHATTY.search(sentence))
        - 0.5 * bool(_BACKGROUND.search(sentence))
        - 0.3 * (length_in_words(sentence) < 13)
    )


def summarise(title: str, text: str) -> str:
    """Whole sentences of `text`, or nothing when none is good enough."""
    headline, usable = extract_terms(title), _candidate_sentences(title, text)
    new = {place: sentence for place, sentence in usable.items() if not restates(extract_terms(sentence), headline)}
    openings = _openings(usable, new)
    scores = {
        place: _sentence_score(usable[place], rank, title, headline)
        for rank, place in enumerate(place for place in usable if place in new or place in openings)
        if place in openings and _can_open(usable[place], headline)
    }
    is_description = len(usable) <= 2 and length_in_words(text[:MAX_TEXT_CHARS]) <= MAX_SENTENCE_WORDS
    for place in sorted(scores, key=scores.__getitem__, reverse=True):
        summary, last = openings[place], place if place in new else place + 1
        while (following := new.get(last := last + 1)) and _can_append(summary, following):
            summary = _join(summary, following)
        if is_description and scores[place] > MIN_SENTENCE_SCORE and not _UNNAMED_PEOPLE.search(summary):
            return summary
        is_lead = is_description or (place == min(openings) and not _BACKGROUND.search(summary))
        if scores[place] > MIN_SENTENCE_SCORE and _is_about(summary, headline, is_lead):
            return summary
    return ""


def _restore_paragraph_break(title: str, text: str) -> str:
    """Return `text` with a line break after its standfirst, if that runs into a paragraph that starts like `title`.

    Some feeds drop paragraph tags. The paragraph's first word is then joined to the word before it, or is capitalized
    although `title` has it in lower case.
    """
    capitalized = set(stems(" ".join(word for word in title.split() if word[0].isupper())))
    lower_case = set(stems(" ".join(word for word in title.split() if word.islower()))) - _SMALL_WORDS
    for match in _POSSIBLE_BREAK.finditer(text, MIN_STANDFIRST_CHARS, MAX_STANDFIRST_CHARS):
        if ". " in text[: match.start()]:
            break
        stem = stems(match["word"])[0]
        is_joined = not match["space"] and stem in capitalized and match["before"] + match["word"] not in title
        if is_joined or (stem in lower_case - capitalized):
            return f"{text[: match.end('before')]}\n{text[match.start('word') :]}"
    return text


def _candidate_sentences(title: str, text: str) -> dict[int, str]:
    is_long_title = len(extract_terms(title)) > 5
    return {
        place: sentence
        for place, sentence in islice(usable_sentences(_restore_paragraph_break(title, text)), MAX_CANDIDATE_SENTENCES)
        if MIN_SENTENCE_WORDS <= length_in_words(sentence) <= MAX_SENTENCE_WORDS
        and sum(map(str.isalpha, sentence)) > len(sentence) / 2
        and not (is_long_title and title[:50] in sentence[1:])
        and not sentence.endswith(("?", "？"))
        and all(word in title for word in _RUN_TOGETHER.findall(sentence))
    }


def _openings(usable: dict[int, str], new: dict[int, str]) -> dict[int, str]:
    """The ways to start a summary, by place. `new` are the `usable` sentences that do not repeat the headline."""
    found = {
        place: sentence
        for place, sentence in new.items()
        if place == 0 or not (_DANGLING.match(sentence) or _UNRESOLVED.search(sentence))
    }
    # A sentence that repeats the headline is kept only when the next one needs it.
    for place in usable.keys() - new.keys():
        following = new.get(place + 1, "")
        pair = _join(usable[place], following)
        if _REFERS_BACK.match(following) and length_in_words(pair) <= MAX_SENTENCE_WORDS and not _CHATTY.search(pair):
            found[place] = pair
    return found


def _is_about(summary: str, headline: set[str], is_lead: bool) -> bool:
    """A feed's description or an article's first sentence often gives the headline's news in other words."""
    shared = len(extract_terms(summary) & headline)
    if is_lead:
        return bool(shared or _REPORTING.search(summary))
    return shared >= min(2, len(headline) // 3)


def _join(summary: str, sentence: str) -> str:
    return summary + sentence if summary[-1] in "。！？」』）" else f"{summary} {sentence}"


def _can_append(summary: str, sentence: str) -> bool:
    fits = length_in_words(summary) + length_in_words(sentence) <= TARGET_WORDS
    return fits and not _CHATTY.search(sentence) and not restates(extract_terms(sentence), extract_terms(summary))


def grade_summary(title: str, summary: str) -> SummaryGrade:
    """How well the summary tells the news of this headline, which may be another article's."""
    if not summary:
        return SummaryGrade.NONE
    headline, first = extract_terms(title), sentences(summary)[0]
    if restates(extract_terms(summary), headline) or _DANGLING.match(first) or _CHATTY.search(first):
        return SummaryGrade.WEAK
    coverage = _coverage(extract_terms(first), headline)
    if _BACKGROUND.search(first) or first.startswith(("Our ", "We ", "我们")):
        return SummaryGrade.FAIR if coverage >= GIVES_THE_NEWS else SummaryGrade.WEAK
    if coverage >= GIVES_THE_NEWS or (coverage >= NAMES_THE_SUBJECT and _REPORTING.search(first)):
        return SummaryGrade.NEWS
    return SummaryGrade.FAIR if coverage >= NAMES_THE_SUBJECT else SummaryGrade.WEAK
