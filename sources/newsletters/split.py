"""Splits a newsletter's issue or a roundup into the stories that it prints. Pure: it makes no request.

It reads four layouts, in any mixture: a linked headline above a summary, a heading above paragraphs with links, a list
with a story in each item, and paragraphs with links in them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from aggregator.text.language import length_in_words
from aggregator.text.normalize import fold
from aggregator.text.sentences import sentences
from sources.newsletters.detached_links import attach_detached_links
from sources.newsletters.lines import Anchor, Line, read_lines
from sources.newsletters.links import news_url
from sources.newsletters.sponsor_labels import remove_items_labelled_below
from sources.parsing.url_utils import is_home_page, url_key

MAX_HTML_LENGTH = 2_000_000
MAX_HEADLINE_LENGTH = 300
# In words. A shorter heading names a section, and a longer bold line is a paragraph.
MIN_HEADLINE_WORDS, MAX_HEADING_WORDS = 4, 25
MIN_SENTENCE_WORDS = 6
# A line is a headline if a link or bold type covers this much of it.
HEADLINE_SHARE = 0.7
# The level of a bold line that serves as a heading, which is below h6.
BOLD_LEVEL = 7

_ADVERT_LABEL = re.compile(
    r"""[(\[（【]\s*(?:sponsor(?:ed)?|ad|advert(?:isement)?|partner|promoted|广告|推广|赞助|招聘)\s*[)\]）】]
    | ^\W*(?:sponsor(?:ed)?|ad|advertisement|广告|推广|赞助)\s*[:：|｜]""",
    re.VERBOSE | re.IGNORECASE,
)
_ADVERT_HEADING = re.compile(
    r"""\W*(?:(?:a\ (?:message|word)\ from|together\ with|presented\ by|sponsored\ by|brought\ to\ you\ by
               |in\ partnership\ with|from\ our\ (?:sponsor|partner)s?|本期赞助|赞助商).{0,40}
            |(?:(?:our|today['’]s)\ )?sponsor(?:s|ed(?:\ \w+)?)?|advertisements?|partner\ content|广告|推广|赞助)\W*""",
    re.VERBOSE | re.IGNORECASE,
)
_OTHER_HEADING = re.compile(
    r"""\W*(?:(?:\w+\ ){0,2}(?:jobs?(?:\ board|\ openings)?|classifieds)|(?:who|we)\W{0,2}(?:s|re|are)\ hiring|hiring
        |open\ (?:roles|positions)|about\ (?:us|the\ authors?)|follow\ us|(?:previous|past|recent)\ (?:issues|posts)
        |招聘(?:信息)?|工作机会|关于我们|联系我们|往期(?:回顾|推荐|精选)?)\W*""",
    re.VERBOSE | re.IGNORECASE,
)
_LIST_HEADING = re.compile(
    r"""\b(?:catch(?:ing)?\ up|quick\ (?:links|hits|takes)|in\ (?:other\ news|brief)|everything\ else|headlines
        |round-?up|what\ (?:else|we.{1,4}\ reading)|worth\ (?:reading|your\ time)|need\ to\ know|around\ the\ \w+)\b
        |概览|速览|快讯|简讯|要闻""",
    re.VERBOSE | re.IGNORECASE,
)
_HOUSEKEEPING = re.compile(
    r"""\bunsubscribe\b | \b(?:view|read|open)\ (?:this\ |it\ )?(?:e-?mail\ |post\ )?(?:online|on\ the\ web
        |in\ (?:your\ |a\ |the\ )?(?:browser|app))\b | \bforwarded\ (?:this|to\ you) | \byour\ referrals?\b
    | \b(?:manage|update)\ (?:your\ )?(?:e-?mail\ )?(?:subscriptions?|preferences) | \badvertise\ (?:with\ us|in\ )
    | ^\W*(?:thanks?(?:\ you)?\ (?:for\ reading|to\ )|(?:sign\ up|subscribe|upgrade|apply)\ (?:here|now|for|to)\b
        |follow\ (?:us|me)\b|leave\ a\ comment|share\ (?:this|on)\b|want\ to\ (?:advertise|work)|we.re\ hiring|©
        |(?:视频|音频|播客)版|阅读原文|点击(?:这里|此处)?(?:订阅|关注|查看)|欢迎(?:订阅|关注|投稿))
    | \bopt[\ -]out\ (?:here|of\ (?:these|this|our)) | \bstop\ (?:receiving|getting)\ (?:these|this|our)
    | \byou(?:.re|\ are)?\ (?:receiv(?:ed|ing)|getting|got)\ this\ (?:e-?mail|message|newsletter|because)
    | \bthis\ (?:e-?mail|message|newsletter)\ was\ sent\b | \bno\ longer\ (?:wish|want)\ to\ receive
    | \breader-supported\ publication | \b(?:become|becoming)\ a\ (?:free\ or\ )?paid\ subscriber
    | 收到(?:这封|此|本)邮件|不想再收到|退订|取消订阅|在浏览器中|扫码关注""",
    re.VERBOSE | re.IGNORECASE,
)
_NUMBER = re.compile(
    r"^\W*(?:1 big thing:|\d{1,2}\s*(?:\.(?!\d)|[、)）])|[一二三四五六七八九十]{1,2}、)\s*", re.IGNORECASE
)
_KIND_OF_LINK = re.compile(
    r"\s*[(（](?:\d+[ -]min(?:ute)?s? (?:read|video|watch|listen)|github repo|website|tool"
    r"|(?:阅读时[长间])?\s*\d+\s*分钟(?:阅读)?)[)）]$",
    re.IGNORECASE,
)
_LEADING_MARKS = re.compile(r"^[^\w\"'“‘「《【\[(（$¥€£.]+")
_TRAILING_MARKS = re.compile(r"(?:[↗→»🔗|｜:：\s\ufe0f]|[-–—](?=\s|$)|\s#\d{1,3}|[(（\[【]\s?[)）\]】]){1,12}$")
_BULLET = re.compile(r"[•·▪●◦*-]\s")
_BARE_URL = re.compile(r"https?://[^\s<>，。）]+")
_DATE = re.compile(r"\d{4}[-/.年]\s*\d{1,2}[-/.月]\s*\d{1,2}")


@dataclass(frozen=True)
class NewsletterLink:
    title: str
    # Empty if the story has no link, or if a click tracker hides it.
    url: str = ""
    # The words under the headline.
    text: str = ""
    # The click tracker's link, if one hides the address.
    tracker: str = ""
    # It has a headline or a list item of its own, and is not just a link in a paragraph.
    is_listed: bool = True
    # It is set as news is: with a numbered, linked or bold headline, or with a credit at its end.
    is_set_as_news: bool = False


@dataclass
class _Section:
    heading: Line
    lines: list[Line] = field(default_factory=list)


def split_issue(html: str, base: str = "") -> list[NewsletterLink]:
    """The issue's stories in order, each once. `base` is the issue's own address, if it has one."""
    return split_lines(read_lines(html[:MAX_HTML_LENGTH]), base)


def split_lines(lines: list[Line], base: str = "") -> list[NewsletterLink]:
    lines = [_with_news_links(line, base) for line in remove_items_labelled_below(attach_detached_links(lines))]
    found = [pair for section in _without_adverts(_sections(lines)) for pair in _links_of(section)]
    # Among stories with links, a heading that has none is most likely the issue's title or part of an essay.
    mostly_linked = 2 * sum(is_sure for _, is_sure in found) >= len(found)
    distinct: dict[str, NewsletterLink] = {}
    for link, is_sure in found:
        if (is_sure or not mostly_linked) and link.title:
            keys = ["".join(filter(str.isalnum, fold(link.title))), url_key(link.url) if link.url else ""]
            if not any(key in distinct for key in keys):
                distinct |= dict.fromkeys(filter(None, keys), link)
    return list(dict.fromkeys(distinct.values()))


def editorial_lines(lines: list[Line]) -> Iterator[Line]:
    """The lines that are left without adverts, job lists and subscription links."""
    for section in _without_adverts(_sections(lines)):
        yield from (line for line in (section.heading, *section.lines) if line.text and not is_advert(line.text))


def is_advert(title: str) -> bool:
    return bool(_ADVERT_LABEL.search(title))


def clean_title(text: str) -> str:
    """Removes numbering, reading times, arrows and emoji from around a headline."""
    text = _LEADING_MARKS.sub("", _NUMBER.sub("", text[: 2 * MAX_HEADLINE_LENGTH]))
    return _KIND_OF_LINK.sub("", _TRAILING_MARKS.sub("", text))[:MAX_HEADLINE_LENGTH].strip()


def _with_news_links(line: Line, base: str) -> Line:
    """Keeps the links to news, by their real addresses. A line that is mostly some other link is labelled an advert."""
    anchors = line.anchors or [Anchor(url, url.rstrip(".,)]")) for url in _BARE_URL.findall(line.text)]
    kept, own = [], url_key(base) if base else ""
    for anchor in anchors:
        if (url := news_url(anchor.href, base)) is not None and not (url and url_key(url) == own):
            kept.append(Anchor(anchor.text, url, "" if url else anchor.href.strip()))
        elif _covers(anchor.text, line) and (line.bold or line.heading):
            advert = replace(line, text=f"(Ad) {line.text}", anchors=[Anchor(anchor.text, "")])
            return replace(advert, heading=line.heading and BOLD_LEVEL)
        elif _covers(anchor.text, line):
            return replace(line, anchors=[])
    is_item = line.starts_item or bool(_BULLET.match(line.text))
    return replace(line, anchors=kept, starts_item=is_item, depth=line.depth or is_item)


def _covers(part: str, line: Line) -> bool:
    return len(part) >= HEADLINE_SHARE * len(clean_title(line.text)) and len(line.text) < 2 * MAX_HEADLINE_LENGTH


def _level(line: Line) -> int:
    """Its level as a heading, or 0. Mail templates often use a bold line for one."""
    if line.heading or line.depth or length_in_words(line.text) > MAX_HEADING_WORDS:
        return line.heading
    is_bold = line.bold == line.text and not line.anchors and not line.text.endswith((":", "：", ".", "。"))
    return BOLD_LEVEL if is_bold or _ADVERT_HEADING.fullmatch(line.text) else 0


def _sections(lines: list[Line]) -> list[_Section]:
    sections, levels = [_Section(Line())], [line.heading for line in lines if line.heading]
    has_title = len(levels) > 1 and levels[0] == 1 and levels.count(1) == 1
    for line in lines:
        # The issue's own title names no story, although it often links to the issue.
        if line.heading == 1 and (has_title or _DATE.search(line.text)):
            sections.append(_Section(Line(heading=1)))
        elif level := _level(line):
            sections.append(_Section(replace(line, heading=level)))
        elif not _HOUSEKEEPING.search(line.text):
            if line.follows_rule:
                sections.append(_Section(Line()))
            sections[-1].lines.append(line)
    return sections


def _without_adverts(sections: list[_Section]) -> Iterator[_Section]:
    """A list of jobs ends at the next heading of its level, and an advert after its first piece of text."""
    skipping_below, advert_follows = 0, False
    for section in sections:
        heading = section.heading
        if skipping_below and heading.heading > skipping_below:
            continue
        skipping_below = heading.heading if _OTHER_HEADING.fullmatch(heading.text) else 0
        announces_advert = bool(_ADVERT_HEADING.fullmatch(heading.text))
        if announces_advert or advert_follows:
            advert_follows = not section.lines and (announces_advert or not heading.anchors)
            headlines = [n for n, line in enumerate(section.lines) if _headline(line) and line.bold]
            # Where no heading follows the advert, the next linked headline ends it.
            if ending := [n for n in headlines if n and not section.lines[n].depth]:
                yield _Section(Line(), section.lines[ending[0] :])
        elif not (skipping_below or is_advert(heading.text) or _HOUSEKEEPING.search(heading.text)):
            yield section


def _headline(line: Line) -> Anchor | None:
    """The link that is this line's headline, if it has one."""
    if not line.anchors or _BARE_URL.match((first := line.anchors[0]).text):
        return None
    long_enough = length_in_words(first.text) >= MIN_HEADLINE_WORDS
    before, _, after = _NUMBER.sub("", line.text).partition(first.text)
    comes_first = not (after and clean_title(before))
    if _covers(first.text, line):
        return first if _is_marked(first, line) or (long_enough and comes_first) else None
    return first if long_enough and comes_first and re.match(r"\s*[-–—:：(（|｜]", after) else None


def _is_marked(anchor: Anchor, line: Line) -> bool:
    return bool(line.heading or _KIND_OF_LINK.search(anchor.text) or line.bold.startswith(anchor.text))


def _links_of(section: _Section) -> Iterator[tuple[NewsletterLink, bool]]:
    """Each story, and whether it surely is one."""
    heading, lines = section.heading, section.lines
    is_numbered = bool(_NUMBER.match(heading.text))
    if (linked := _headline(heading)) or _is_one_story(section, is_numbered):
        title = clean_title(linked.text if linked else heading.text)
        anchors = [anchor for line in (heading, *lines) if not is_advert(line.text) for anchor in line.anchors]
        main, text = linked or _best(anchors), lines[0].text if lines and not is_advert(lines[0].text) else ""
        link = NewsletterLink(title, main.href, text, main.tracker, is_set_as_news=is_numbered or bool(linked))
        yield link, is_numbered or bool(anchors)
        # Linked headlines that follow a story with no heading in between are stories of their own.
        lines = next((lines[n:] for n, line in enumerate(lines) if n and _headline(line) and line.bold), [])
    yield from ((link, True) for link in _links_in(lines))


def _is_one_story(section: _Section, is_numbered: bool) -> bool:
    """Whether the heading is a story's headline, and not the name of a section."""
    title, lines = clean_title(section.heading.text), section.lines
    if not lines or _DATE.search(title) or (_LIST_HEADING.search(title) and length_in_words(title) < 8):
        return False
    linked = [line for line in lines if line.anchors]
    if len(linked) > 1 and (lines[0].starts_item or _headline(lines[0]) or all(map(_ends_with_credit, linked))):
        return False
    if any(_headline(line) and line.bold for line in lines):
        return False
    return length_in_words(title) >= (2 if is_numbered else MIN_HEADLINE_WORDS)


def _ends_with_credit(line: Line) -> bool:
    """Whether it ends with a short link, as in "… (Reuters)"."""
    last = line.anchors[-1].text
    ending = _TRAILING_MARKS.sub("", line.text.rstrip(")）]】.。"))
    return not clean_title(last) or (ending.endswith(last.rstrip(")）]】")) and bool(_credit(line)))


def _credit(line: Line) -> re.Match[str] | None:
    name = re.escape(line.anchors[-1].text.strip("()（）[]【】"))
    return re.search(
        rf"(?:[(（\[【]|(?<=[.。!！?？|｜—])\s?|(?:来源|via|source)[:：]?\s?){name}[)）\]】]?\.?$", line.text
    )


def _links_in(lines: list[Line]) -> Iterator[NewsletterLink]:
    """Lines under a headline or a list item describe it, so their links are not stories."""
    owner: Line | None = None
    for line, following in zip(lines, [*lines[1:], Line()], strict=False):
        headline = _headline(line)
        if owner and _continues(owner, line, bool(headline)):
            continue
        if is_advert(line.text):
            owner = line
        elif headline:
            owner, rest = line, line.text.partition(headline.text)[2].strip(" -–—:：")
            below = "" if following.starts_item or _headline(following) or is_advert(following.text) else following.text
            text = rest if clean_title(rest) else below
            title, is_marked = clean_title(headline.text), _is_marked(headline, line)
            yield NewsletterLink(title, headline.href, text, headline.tracker, is_set_as_news=is_marked)
        elif link := _from_sentence(line):
            owner = line if line.starts_item else None
            yield link


def _continues(owner: Line, line: Line, is_headline: bool) -> bool:
    if owner.depth:
        return line.depth > owner.depth or (line.depth == owner.depth and not line.starts_item)
    return not is_advert(line.text) and (not is_headline or bool(line.depth))


def _best(anchors: list[Anchor]) -> Anchor:
    """The first link to an article. A link to a home page only names a company."""
    return next((anchor for anchor in anchors if not (anchor.href and is_home_page(anchor.href))), Anchor("", ""))


def _from_sentence(line: Line) -> NewsletterLink | None:
    """A story whose headline is the sentence with its link, or the first sentence if the link only credits a source."""
    if not (anchor := _best(line.anchors)).text:
        return None
    text, is_credited = line.text, _ends_with_credit(line) or bool(_BARE_URL.match(anchor.text))
    if is_credited:
        anchor = _best(line.anchors[-1:] + line.anchors)
        text = text[: credit.start()] if (credit := _credit(line)) else _BARE_URL.sub("", text)
    parts = sentences(_NUMBER.sub("", text)) or [""]
    title = clean_title(next((part for part in parts if anchor.text in part and not is_credited), parts[0]))
    if length_in_words(title) < (MIN_HEADLINE_WORDS if line.starts_item else MIN_SENTENCE_WORDS):
        return None
    text = text if len(parts) > 1 else ""
    return NewsletterLink(
        title.rstrip("。"), anchor.href, text, anchor.tracker, line.starts_item or is_credited, is_credited
    )
