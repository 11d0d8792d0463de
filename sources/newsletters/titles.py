"""Recognises a roundup by its title."""

import re
import unicodedata

from aggregator.text.normalize import HAN, simplified

MAX_TITLE_LENGTH = 400

# When only a colon follows, 日报 or 周刊 is the name of a newspaper being quoted, not a roundup.
_ROUNDUP = re.compile(
    r"""(?:早报|午报|早餐|早知道|速览|要闻|\d点\d氪)[\s\d./·\-月日第期\#]*(?:[|丨:(】\]]|$)
      | (?:晚报|晨报|日报|周报|月报|周刊|速递|简报)\s*(?:[|丨】\]]|[(:\#]?[\s第]*\d+\s*(?:[月期./):|丨-]|$)|:.*;)
      | (?:一周|本周|今日|每日|昨夜今晨).{0,8}(?:要闻|热点|大事|回顾|盘点|汇总|精选|速览)
      | \b(?:round-?up(?=:|$|\ [-–—|])|(?:news|daily|weekly)\ round-?up|weekly\ (?:recap|review|digest|wrap)
            |week\ in\ review|(?:daily|morning|evening)\ (?:brief(?:ing)?|digest|recap)(?=:|$|\ [-–—|])
            |(?:newsletter|podcast)\ \#\d+)(?!\w)
      | ^(?:the\ download:|the\ morning\ after:|(?:this|last)\ week\ in\b)
      | [,;]\ and\ (?:more|other)(?:\ \w+)?\ (?:news|stories|headlines)\b""",
    re.VERBOSE | re.IGNORECASE,
)


def has_roundup_title(title: str) -> bool:
    title = simplified(unicodedata.normalize("NFKC", title[:MAX_TITLE_LENGTH]))
    clauses = [part for part in title.split(";") if len(re.findall(f"[{HAN}]", part)) >= 5]
    return bool(_ROUNDUP.search(title)) or len(clauses) >= 3
