"""Splitting Chinese and English prose into sentences."""

import re

_END = re.compile(
    r"""[。！？]+[”’」』）]*|(?<![.!?…])[.!?…]++["”’')\]]*+(?=\s++(?:["“‘'(\[]?[^\sa-z]|xAI|[ie][A-Z]))|\n"""
)
# Abbreviations that stand before a name or a number, and so never end a sentence.
_TITLE = re.compile(
    r"""\b(?:Mrs?|Ms|Mx|Mme|Messrs|(?:Dr|Prof|Sen|Rep|Gov|Gen|Lt|Col|Sgt|Capt|Adm|Rev|Fig|Vol|Amb|Sec|Atty|St|Mt)s?
        |Maj|Brig|Cmdr|Cdr|Cpl|Pvt|Pfc|Spc|Det|Insp|Supt|Pres|Hon|Fr|Msgr|Asst|Dist|Ft|vs?|approx|cf|e\.g|i\.e)\.$""",
    re.VERBOSE,
)
# Abbreviations and initials that may end a sentence. They do if a word follows that typically starts one.
_ABBREVIATION = re.compile(
    r"""(?:\b(?:Jr|Sr|Esq|Inc|Corp|Cos?|Ltd|Bros|Mfg|Intl|Assn|Dept|Univ|Ave|Blvd|Rd|Nos?|al|etc|est|pp|Ph\.D
        |Jan|Feb|Mar|Apr|Jun|Jul|Aug|Sept?|Oct|Nov|Dec
        |Ala|Ariz|Ark|Calif|Colo|Conn|Del|Fla|Ga|Ill|Ind|Kan|Ky|La|Md|Mass|Mich|Minn|Miss|Mo|Mont|Neb|Nev|Okla|Ore|Pa
        |Tenn|Tex|Va|Vt|Wash|Wisc?|Wyo)
      | (?<![\w'’-])[A-Z] | \b[A-Za-z]\.[A-Za-z])\.$""",
    re.VERBOSE,
)
_SENTENCE_START = re.compile(
    r"""\s+["“]?(?:The|An?|It|Its|He|She|They|We|His|Her|Their|This|That|These|Those|There|But|However|In|On|At|As|If
        |When|While|After|Now|According)[\s,'’]""",
    re.VERBOSE,
)
_LONGEST_QUOTE = 300


def sentences(text: str) -> list[str]:
    """A line break always ends a sentence; a full stop inside a short curly quotation never does."""
    found, start = [], 0
    for end in _END.finditer(text):
        if end[0] != "\n":
            recent = text[max(start, end.end() - _LONGEST_QUOTE) : end.end()]
            quoted = recent.rfind("“") > recent.rfind("”") and "”" in text[end.end() : end.end() + _LONGEST_QUOTE]
            abbreviated = _ABBREVIATION.search(recent[-12:]) and not _SENTENCE_START.match(text, end.end())
            if quoted or abbreviated or _TITLE.search(recent[-12:]):
                continue
        found.append(text[start : end.end()].strip())
        start = end.end()
    return [sentence for sentence in (*found, text[start:].strip()) if sentence]
