"""Picks an article's usable sentences: complete ones that are not boilerplate such as bylines or subscription
appeals.
"""

import re
from collections.abc import Iterator

from aggregator.text.sentences import sentences

MAX_TEXT_CHARS = 4000

# Some feeds strip their paragraph tags and leave nothing in their place: "the end.The next" and "a standfirstIn May".
_OPENERS = "The|A|An|In|It|On|As|At|We|When|This|For|If|Follow|Sign|Get|Continue"
_LOST_BREAK = re.compile(
    rf"""(?<=[a-z0-9%’”)][.!?])(?=[A-Z](?:[a-z]\w*[\s,’']|\s)|[A-Z]{{2,}}\s[A-Za-z]|“[A-Z])(?!Net\b|AI\b|Press\b)
    | (?<=[.!?][”’])(?=[A-Z“])
    | (?<=[a-z0-9’”A-Z]{{2}})(?=(?:{_OPENERS})\s[a-zA-Z])(?<![A-Z]{{2}}(?=As?\s))(?<![A-Z0-9](?=A\s))
    | (?<=[0-9]{{4}})(?=[A-Z]{{2,}}\s) | (?<=[a-z]\))(?=[A-Z][a-z])
    | (?<=\w)[^\S\n]++(?=(?:The|An)\s[a-z]{{3,}}\s)""",
    re.VERBOSE,
)
_LOWER_THEN_UPPER = re.compile(
    r"(?<![\w/.@#-])((?:[a-z]+-)*(?:[a-z]{3,}|it|up|do|us)[’”]?)"
    r"(?=[A-Z](?![A-Z]|xiv)|(?:AI|U[SK])\b|“)"
)
_DATELINE = re.compile(
    r"""^(?:
      [A-Z][A-Z .,/'-]{2,40}(?:,\s[A-Z][a-z.]+)*(?:\s?\d{1,2})?(?:,\s\d{4})?\s?(?:\([\w .]+\)|/\w+/)?\s(?:[-–—]+)\s
    | (?:[A-Z][a-z.]+,?\s){1,3}(?:—|--)\s(?=[A-Z])
    | [\w ,.]{0,40}\((?:Reuters|AP|AFP|Bloomberg|CNN|Xinhua|UPI)\)\s*[-–—:]+\s*
    | (?:Exclusive|Update|Updated|Breaking|TL;?DR|Abstract|Summary):\s*
    | [-*•]\s+(?=[A-Z])
    | arXiv:\S+\s+Announce\ Type:\s*\S+\s*(?:Abstract:\s*)?
    | [^，。！？]{0,16}?\d{1,2}\s*月\s*\d{1,2}\s*日\s*(?:[早午晚][间上]?|[上下]午)?
      (?:消息|电|讯|报道|快讯)\s*[，,：:]?\s*(?:[（(][^）)]{1,20}[）)])?
    | [^，。！？]{1,10}(?:讯|获悉)\s*(?:[（(][^）)]{1,20}[）)]\s*[，,：:]?|[，,：:])\s*
    | 【[^】]{1,20}】\s*
    )""",
    re.VERBOSE,
)
_BOILERPLATE = re.compile(
    r"""^(?:by|written\ by|posted|published|photo|image|credit|source|illustration|related|read|see\ also|watch|listen
        |follow|share|click|subscribe|sign\ up|get\ (?:our|the)|join|register|thanks?|welcome|hello|hi|hey|note
        |as\ a\ reminder|guest\ post|figure\ \d
        |editor.s\ note|disclosure|advertisement|sponsored|copyright\ \d|submitted\ by|article\ url|comments)\b
        (?!\ (?:the\ (?:end|time)|\d|next|contrast|code|prices?|generat\w+))
    | appeared\ first\ on | continue\ reading | read\ (?:the\ )?(?:more|full|whole|rest) | all\ rights\ reserved
    | (?:our|this|my)\ (?:free\ |daily\ |weekly\ )*(?:newsletter|podcast|website|episode) | getty\ images | photo\ by
    | [a-z]\.-\s | we\ use\ cookies | enable\ javascript | reading\ time | \bmin\ read | affiliate\ (?:link|commission)
    | this\ (?:story|article|post)\ (?:was\ )?(?:originally|first) | https?:// | www\. | \w@\w | © | \ufffd | [{}<>|]
    | \s=\s | \d,\ 20\d\d,?\ in\ [\w .]{3,25},\ [\w .]{2,20}$
    | ^(?:作者|编辑|责编|责任编辑|记者|来源|图源|图片|题图|头图|撰文|编译|整理|出品|声明|原标题|文|图)\s*[:：|｜丨/]
    | 点击.{0,8}(?:查看|阅读|关注|下载) | 欢迎关注 | 扫码 | 未经.{0,6}(?:授权|许可)
    | 本文.{0,6}(?:来自|转载|首发|仅代表)
    | 版权所有 | 阅读(?:原文|全文) | 感谢.{0,20}投递 | 发自.{0,6}$ | 不构成.{0,4}建议""",
    re.VERBOSE | re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"""(?:(?<![.…])[.!?]|[。！？])["”’'」』）)]*$""")
_BRACKET_PAIRS = (("“", "”"), ("「", "」"), ("(", ")"), ("（", "）"))


def usable_sentences(text: str) -> Iterator[tuple[int, str]]:
    """Yields each sentence with its index among all the sentences, so that a caller can tell which are adjacent."""
    opening = _LOWER_THEN_UPPER.sub("\\1\n", _LOST_BREAK.sub("\n", text[:MAX_TEXT_CHARS]))
    found = sentences(opening)
    if len(text) > MAX_TEXT_CHARS:
        del found[-1:]
    for place, sentence in enumerate(found):
        sentence = " ".join(_DATELINE.sub("", sentence).split())
        if _is_complete_sentence(sentence) and not _BOILERPLATE.search(sentence):
            yield place, sentence


def _is_complete_sentence(sentence: str) -> bool:
    closed = (
        all(sentence.count(left) == sentence.count(right) for left, right in _BRACKET_PAIRS)
        and not sentence.count('"') % 2
    )
    begins = not re.match(r"[a-z]+\b(?![-.]\w)\s[a-z]|[,;:.，。、•*#-]", sentence)
    return bool(_SENTENCE_END.search(sentence)) and closed and begins
