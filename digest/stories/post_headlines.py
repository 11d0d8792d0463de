"""Writes a headline for a post, which has none of its own, and tests whether a headline is fit to print."""

import html
import re
from functools import lru_cache

from aggregator.text.language import length_in_words
from aggregator.text.sentences import sentences
from aggregator.text.third_person import has_first_person, rewrite_in_third_person
from digest.stories.headlines import BRIDGE_PREFIX, EMOJI, MAX_HEADLINE_CHARS, clean_headline, is_untitled
from sources.models import MENTION_GENRES, Genre, Item

MIN_HEADLINE_WORDS, MIN_CLAUSE_WORDS, MAX_HEADLINE_WORDS = 4, 7, 24
MAX_POST_CHARS = 2000

_REPLY = re.compile(r"(?:@[\w.]+ )|Re @")
_URL = re.compile(r"[:：]?[ \t]*https?://\S+")
_DECORATION = re.compile(rf"[{EMOJI}\u200d↓→➤•]+|(?<!\w)#(?=[^\W\d])|\s*\[[A-Z]\]$|^\s*\d/\d*\s")
_LABEL = re.compile(r"^(?:[A-Z]{3,}(?: [A-Z]{3,})?|New|News|Big news|Pretty \w+|ICYMI)\s?[:：]\s+(?=\S)", re.MULTILINE)
_HANDLE = re.compile(r"(?<!\w)@(\w+)")
_INTRODUCING = re.compile(r"^(?:Introducing|Announcing|Meet|Say hello to):? ")
_ENTHUSIASM = re.compile(
    r"""^(?:Today,?\ )?(?:[Ww]e(?:['’]re|\ are)\ )?(?:\w+\ )?(?i:excited|thrilled|proud|happy|pleased)
        \ to\ (introduce|announce|release|launch|share)\b""",
    re.VERBOSE,
)
_LEADING_TIME = re.compile(r"^(?:Today|Starting today|This week),? (?=\w)")
_CLAUSE_END = re.compile(
    r",\s(?=[a-z]+ing\b|which|with|and|but|after|while|an?\b|its\b|the\b)|\s?[—–]\s?|;\s|:\s|[，；]"
)
# A clause with one of these may be waiting for its main clause.
_SUBORDINATE = re.compile(r"(?:^|\bthat )(?i:while|although|if|when|since|because|after|from|by|as|over|with|to)\b")
_CUT_OFF = re.compile(r"\s*(?:\.{3}|…)$")
_CHATTER = re.compile(
    r"""[?？] | !! | \.{3} | ^["“@] | [-:(]\W*$ | ^\W*[a-z]+\b(?![-.]\w)
      | \b(?:[Yy]our?|lol|lmao|wtf|omg|shit|fuck\w*|guys|[Hh]ere['’]s|PSA)\b
      | ^(?:It|Its|This|That|These|Those|They|He|She|There|Here|And|But|So|Also|Why|How|What|Looks|Just|Yes|No|Please
           |Thanks?|Congrat\w+|Wow|Well|Great|Nice|Read|Try|Check|See|Watch|Learn|Join|Compare|Explore|Full|More|If|Is
           |Are|Worried|Meet|Super|Someone|Same|Does|Do|Can|Has|Anyone|Made|Built|Using|Tried|Got|Been|Excited|Top|Some
           |Take|A\ (?:ton|lot|few|bunch))\b
      | ^(?:这|那|它|他|她|哈哈|转发|回复|求助|请问) | 你 | [吗呢吧啊]\W*$""",
    re.VERBOSE,
)
_FEED_NAME_NOISE = re.compile(
    r"""^(?:Twitter|X|RT)\s+(?=@) | ^The\ (?=.+\ Blog$) | \s*[/(-]\s*@[\w.@-]+.*$
      | \s*(?:[-–|/]\s*)?(?:Telegram\ Channel|Newsroom|News|Blog|的微博)$""",
    re.VERBOSE,
)


def get_author_name(feed_name: str) -> str:
    """Return the name of the account or organization behind a feed: "Acme" for "Acme / @acme" or "Acme Blog"."""
    name = _FEED_NAME_NOISE.sub("", feed_name).strip()
    name = re.split(r"\.bsky\.social|(?<=\w)@", name.removeprefix("@"))[0]
    return " ".join(word.upper() if word == "ai" else word for word in name.replace("_", " ").split())


def clean_post_text(text: str) -> str:
    """Return `text` without URLs, emoji, labels, and the marks of hashtags and handles."""
    text = _DECORATION.sub("", _URL.sub("", BRIDGE_PREFIX.sub("", html.unescape(text[:MAX_POST_CHARS]))))
    return _HANDLE.sub(r"\1", _LABEL.sub("", text.strip()))


def make_headline(item: Item, genre: str) -> str:
    """Return the headline to display for `item`."""
    if genre in MENTION_GENRES or is_text_used_as_title(item.title, item.lead):
        author = get_author_name(item.source.name) if genre == Genre.POST else ""
        return write_post_headline(item.title, item.lead + "…" * (item.text_length > len(item.lead)), author)
    headline = clean_headline(item.title, item.source.name)
    return _shorten_sentence(headline) if is_cut_off(headline) else headline


def is_text_used_as_title(title: str, text: str) -> bool:
    """A headline that the text repeats is neither cut off nor made of several long sentences."""
    if not is_untitled(title, text):
        return False
    parts = sentences(title[:MAX_HEADLINE_CHARS])
    is_several_sentences = len(parts) > 1 and length_in_words(parts[0]) >= MIN_CLAUSE_WORDS
    return is_cut_off(title) or is_several_sentences or length_in_words(title) > MAX_HEADLINE_WORDS


@lru_cache(maxsize=4096)
def write_post_headline(title: str, text: str, author: str) -> str:
    """Return the first sentence of a post or of a thread's title, in the third person if `author` is not empty."""
    whole = text if is_untitled(title, text) else title
    if _REPLY.match(whole) or not (found := sentences(clean_post_text(whole))):
        return clean_headline(title)
    sentence = re.sub(r"(?<!\.\.)[:：.!！]$", "", " ".join(found[0].split()))
    if len(found) > 1 and whole is title and length_in_words(sentence) < MIN_CLAUSE_WORDS:
        return clean_headline(title)
    if author and not BRIDGE_PREFIX.match(title):
        sentence = _ENTHUSIASM.sub(lambda match: "We " + match[1].replace("share", "announce"), sentence)
        sentence = _LEADING_TIME.sub("", _INTRODUCING.sub("We introduce ", sentence))
        rewritten = rewrite_in_third_person(sentence, author)
        # "The authors" would name nobody in a headline.
        sentence = sentence if "he authors" in rewritten else rewritten
        if sentence != found[0] and sentence.startswith(author):
            sentence = sentence[0].upper() + sentence[1:]
    return clean_headline(_shorten_sentence(sentence)) or clean_headline(title)


def _shorten_sentence(sentence: str) -> str:
    """Return the longest opening clause that fits in a headline, or `sentence` if it fits or has no such clause."""
    if length_in_words(sentence) <= MAX_HEADLINE_WORDS and is_fit_post_headline(sentence):
        return sentence
    clauses = (sentence[: match.start()] for match in _CLAUSE_END.finditer(sentence[:MAX_HEADLINE_CHARS]))
    fitting = [
        clause
        for clause in clauses
        if MIN_CLAUSE_WORDS <= length_in_words(clause) <= MAX_HEADLINE_WORDS
        and clause.count("(") == clause.count(")")
        and is_fit_post_headline(clause)
    ]
    whole = [clause for clause in fitting if not _SUBORDINATE.search(clause)]
    return whole[-1] if whole else sentence


def is_cut_off(headline: str) -> bool:
    return bool(_CUT_OFF.search(headline))


def is_fit_post_headline(headline: str) -> bool:
    """Return whether `headline` is a whole statement in the third person that a reader can follow by itself."""
    is_sized = MIN_HEADLINE_WORDS <= length_in_words(headline) <= MAX_HEADLINE_WORDS + 6
    return is_sized and not (is_cut_off(headline) or has_first_person(headline) or _CHATTER.search(headline))
