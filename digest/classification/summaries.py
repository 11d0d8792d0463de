"""Extracts an item's summary in the way that suits its genre."""

import re

from aggregator.text.boilerplate import MAX_TEXT_CHARS
from aggregator.text.extractive_summary import summarise
from aggregator.text.sentences import sentences
from aggregator.text.third_person import has_first_person, rewrite_in_third_person
from digest.stories.headlines import is_untitled
from digest.stories.post_headlines import clean_post_text, get_author_name, is_fit_post_headline, make_headline
from sources.models import MENTION_GENRES, Genre, Item, Source
from sources.parsing.outlet_names import get_outlet_name

_SELF_DESCRIBING_GENRES = (Genre.PAPER, Genre.ANNOUNCEMENT, Genre.POST)
MAX_SUMMARY_CHARS = 420
_CONTRIBUTION = re.compile(r"(?:^|[.:,] )([Ww]e (?:propose|present|introduce|show|study|find|develop|investigate)\b)")
_FORMULA = re.compile(r"[$\\{}]|https?:|\b(?:I|[Mm]y)\b|^[^.:]{0,60}\b(?:this|these|both)\b|^\w+ \w+ it\b")
# Without one of these, a company's "we" may mean its readers too, as in "we've gone from writing code to reviewing it".
_OWN_ACTION = re.compile(
    r"""\bour\b | 我们
      | \bwe\b[\w’' ]{0,25}\b(?:announc|releas|launch|introduc|open.sourc|roll|shar|publish|ship|buil|add|expand|partner
        |mak|made|bring|updat|train|present|found|rais)""",
    re.VERBOSE | re.IGNORECASE,
)
_SALES_PITCH = re.compile(
    r"(?:You|Your|Explore|Discover|Learn|Try|Choose|Select|Find out|See how|Check out|Legal disclaimer)\b"
)


def extract_summary(item: Item, text: str, genre: str) -> str:
    """Return sentences of `text` in the third person, or "" if none tells the news."""
    if genre == Genre.PAPER and (contribution := _find_contribution(text)):
        return contribution
    headline = make_headline(item, genre)
    if genre in MENTION_GENRES:
        if not is_fit_post_headline(headline):
            return ""
        # A post's first sentence is its headline.
        text = "\n".join(sentences(clean_post_text(text))[is_untitled(item.title, text) :])
    summary = summarise(headline, text)
    is_own_action = genre != Genre.ANNOUNCEMENT or bool(_OWN_ACTION.search(summary))
    if has_first_person(summary) and not (genre in _SELF_DESCRIBING_GENRES and is_own_action):
        # A columnist's or a commenter's "we" has no third person, so other sentences are tried.
        impersonal = (sentence for sentence in sentences(text[:MAX_TEXT_CHARS]) if not has_first_person(sentence))
        summary = summarise(headline, "\n".join(impersonal))
    # The name of a newspaper, a forum or a shared blog is not that of whoever says "we" in it.
    outlet = get_outlet_name(item.source.name)
    author = get_author_name(outlet)
    is_named = author != outlet or item.source.standing == Source.Standing.FIRST_HAND
    is_own_feed = genre == Genre.POST or (genre == Genre.ANNOUNCEMENT and is_named)
    summary = rewrite_in_third_person(summary, author if is_own_feed else "")
    # In a post, "the authors" would name nobody.
    is_anonymous = genre in MENTION_GENRES and "he authors" in summary
    return "" if is_anonymous or has_first_person(summary) or _SALES_PITCH.match(summary) else summary


def _find_contribution(abstract: str) -> str:
    """Return the sentence that says what a paper does, with the next one if both fit; or "" if there is none."""
    if not (match := _CONTRIBUTION.search(abstract[:MAX_TEXT_CHARS])):
        return ""
    first, *rest = sentences(abstract[match.start(1) : match.start(1) + MAX_SUMMARY_CHARS])
    summary = f"{first} {rest[0]}" if rest[1:] else first
    is_usable = summary.endswith(".") and not _FORMULA.search(summary)
    return rewrite_in_third_person(summary[0].upper() + summary[1:]) if is_usable else ""
