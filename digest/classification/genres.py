"""Detects an item's genre from its URL, its feed and its text. Pure functions."""

import re
from collections.abc import Collection

from digest.stories.headlines import BRIDGE_PREFIX, is_opinion, is_untitled
from digest.stories.paper_ids import find_paper_id
from digest.stories.post_headlines import (
    is_fit_post_headline,
    is_text_used_as_title,
    write_post_headline,
)
from sources.models import Genre

OPENING_CHARS = 700
MIN_FEED_SAMPLE_SIZE = 5

_GENRE_BY_URL = {
    Genre.PAPER: re.compile(
        r"""//(?:www\.)?(?:(?:bio|med|chem)rxiv\.org/|openreview\.net/(?:forum|pdf)|aclanthology\.org/|papers\.ssrn\.com/
            |pubmed\.ncbi\.nlm\.nih\.gov/|nber\.org/papers/|eprint\.iacr\.org/|chinaxiv\.org/|nature\.com/articles/s\d)""",
        re.VERBOSE,
    ),
    Genre.POST: re.compile(
        r"""//(?:[\w-]+\.)*(?:(?:x|twitter|weibo|okjike)\.com|weibo\.cn|bsky\.app|t\.me|threads\.(?:net|com))/
          | /\w+/status(?:es)?/\d{12} | /@[\w.@-]+/\d{12}""",
        re.VERBOSE,
    ),
    Genre.THREAD: re.compile(
        r"""/r/\w+/comments/ | //news\.ycombinator\.com/item | //lobste\.rs/s/ | //(?:[\w-]+\.)?v2ex\.com/t/
          | //tieba\.baidu\.com/p/ | zhihu\.com/question/ | //[^/]+/t/[\w%-]+/\d+ | /viewtopic\.php | /thread-\d+-\d""",
        re.VERBOSE,
    ),
}
# The names that services and bridges give to their feeds.
_GENRE_BY_FEED_NAME = {
    Genre.PAPER: re.compile(r"\b(?:ar|bior|medr)xiv\b", re.IGNORECASE),
    Genre.POST: re.compile(r"(?:^|[\s(/])@\w|Telegram Channel|的(?:微博|即刻动态|推特)"),
    Genre.THREAD: re.compile(r"(?:^|\s)/?r/\w|(?i:\bsubreddit\b|^V2EX\b|^LINUX DO\b)|[贴貼]吧"),
}
_POST_TITLE = re.compile(r"(?:RT|R to|RT by|Re) @\w|@\w+ ")
_THREAD_TITLE = re.compile(r"(?:Ask|Tell) HN\b")
_THREAD_FOOTER = re.compile(r"submitted by\s+/?u/|\d+ posts? - \d+ participants?|\d+ 个帖子 - \d+ 位参与者")
_ABSTRACT = re.compile(
    r"""\b(?:[Ww]e\ (?:propose|present|introduce|show|study|investigate|evaluate|find)|[Tt]his\ (?:paper|work|study))\b
      | 本文(?:提出|研究|分析) | 结果表明""",
    re.VERBOSE,
)
_CONVERSATIONAL = re.compile(r"[?？]|\b(?:I|[Mm]y|me|[Aa]nyone|[Hh]elp)\b|^[a-z]+ |求助|请问|请教|有没有|大家|吗")
_TUTORIAL = re.compile(
    r"""^how\ to\b | \b(?:tutorial|step.by.step|walkthrough|cheat\ sheet|getting\ started|coding\ implementation)\b
      | \b(?:a|complete|beginner.s|practical|coding|ultimate)\ guide\b | ^build(?:ing)?\ (?:an?|your)\b
      | 教程|手把手|入门|保姆级|(?:实战|使用|避坑|上手)指南|教你""",
    re.VERBOSE | re.IGNORECASE,
)
_ANNOUNCEMENT_TITLE = re.compile(r"(?:Introducing|Announcing|Releasing|Launching)\b|(?:Show|Launch) HN\b")
_ANNOUNCEMENT_TEXT = re.compile(
    r"""\b[Ww]e(?:['’]re|\ are|['’]ve|\ have)?\ (?:\w+\ to\ )?(?:releas|launch|introduc|announc|open.sourc|roll\w*\ out)
      | 我们(?:\w{0,4})(?:发布|推出|宣布|开源)""",
    re.VERBOSE,
)
_OPINION_URL = re.compile(r"/(?:opinions?|commentisfree|columns?|editorials?|essays?)/")
_FIRST_PERSON = re.compile(r"\b(?:I|[Mm]y)\b(?!\.)|我(?![们国])|笔者")
_QUOTATION = re.compile(r'“[^”]*”|"[^"]*"|「[^」]*」')
_EXCLAMATION = re.compile("[!！]")


def detect_feed_genre(name: str, samples: Collection[tuple[str, str]]) -> Genre | None:
    """Return the genre of a feed of papers, posts or threads, or None for any other feed.

    `samples` holds the title and the opening of the feed's recent entries. It is not read if `name` decides.
    """
    for genre, pattern in _GENRE_BY_FEED_NAME.items():
        if pattern.search(name):
            return genre
    if len(samples) < MIN_FEED_SAMPLE_SIZE:
        return None
    if sum(is_untitled(title, text) for title, text in samples) >= 0.6 * len(samples):
        return Genre.POST
    if sum(bool(_ABSTRACT.search(text)) for _, text in samples) >= 0.7 * len(samples):
        return Genre.PAPER
    # A blog also has such titles, but every one of its entries has text.
    conversational_count = sum(bool(_CONVERSATIONAL.search(title)) for title, _ in samples)
    is_forum = conversational_count >= 0.4 * len(samples) and sum(not text for _, text in samples) >= len(samples) / 5
    return Genre.THREAD if is_forum and len(samples) >= 3 * MIN_FEED_SAMPLE_SIZE else None


def detect_genre(
    title: str,
    text: str,
    url: str = "",
    feed_genre: str | None = None,
    *,
    is_first_hand: bool = False,
) -> Genre:
    """Return an item's genre. `feed_genre` is that of its kind of source, or the result of `detect_feed_genre`."""
    title, opening = title[:OPENING_CHARS], text[:OPENING_CHARS]
    if feed_genre:
        return Genre(feed_genre)
    if find_paper_id(url, opening):
        return Genre.PAPER
    for genre, pattern in _GENRE_BY_URL.items():
        if pattern.search(url):
            return genre
    if _THREAD_TITLE.match(title) or _THREAD_FOOTER.search(text[-200:]):
        return Genre.THREAD
    # In a feed of articles, a repost of a news headline relays a report. Other reposts and replies are posts.
    is_bridged = bool(BRIDGE_PREFIX.match(title)) or is_text_used_as_title(title, opening)
    headline = write_post_headline(title, opening, "") if is_bridged else title
    if _POST_TITLE.match(title) and not (BRIDGE_PREFIX.match(title) and is_fit_post_headline(headline)):
        return Genre.POST
    return _detect_article_genre(headline, opening, url, is_first_hand)


def _detect_article_genre(title: str, opening: str, url: str, is_first_hand: bool) -> Genre:
    own_words = _QUOTATION.sub("", opening)
    if _TUTORIAL.search(title):
        return Genre.TUTORIAL
    if _ANNOUNCEMENT_TITLE.match(title) or _ANNOUNCEMENT_TEXT.search(own_words):
        return Genre.ANNOUNCEMENT
    # Chinese news headlines often have an exclamation mark.
    if is_opinion(_EXCLAMATION.sub("", title)) or _OPINION_URL.search(url) or len(_FIRST_PERSON.findall(own_words)) > 1:
        return Genre.ESSAY
    return Genre.ANNOUNCEMENT if is_first_hand else Genre.REPORT
