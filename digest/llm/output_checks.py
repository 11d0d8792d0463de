"""The exact checks on text that an LLM wrote for readers: length, language, links, refusals and figures."""

import re
from collections.abc import Sequence

from aggregator.text.language import language_of, length_in_words
from aggregator.text.messages import StoredMessage, stored_message
from aggregator.text.normalize import fold, simplified
from aggregator.text.sentences import sentences
from digest.llm.grounding import SourcePassages, find_unsupported_figures
from digest.llm.prompt_input import is_prompt_injection
from digest.llm.sources import TextSource

LANGUAGE_NAMES = {"en": "English", "zh": "Simplified Chinese"}
# In English words; 50 are 80 Chinese characters.
WORD_LIMITS = {
    "headline": (2, 30),
    "summary": (5, 70),
    "line": (4, 45),
    "reason": (3, 45),
    "introduction": (8, 110),
    "subject": (2, 16),
    "preheader": (3, 32),
}
# These need not be sentences.
SINGLE_LINE_KINDS = ("headline", "subject", "preheader")
MAX_CHARS_PER_WORD, MAX_REMARK_CHARS, MAX_FIGURE_ERRORS = 20, 300, 4
_REFUSAL = re.compile(
    r"""^\W*(?:sorry|here\ (?:is|are)|sure\b|certainly|as\ an?\ (?:ai|language)|(?:summary|headline|reason)\s*:)
    | \bi(?:.m|\ am)?\ (?:can.?t|cannot|can\ not|won.?t|unable|not\ able|sorry|apologi[sz]e|do(?:n.?t|\ not)\ have)
    | \b(?:provided|given|supplied)\ (?:text|article|content|reports?)\b | \bno\ (?:text|content|article)\ (?:was|is)\b
    | 抱歉 | 对不起 | 我(?:无法|不能) | 作为(?:一个|一名)?\s?(?:ai|人工智能|语言模型)
    | 无法(?:提供|生成|总结).{0,4}摘要 | ^以下是""",
    re.X,
)
_MARKUP = re.compile(
    r"://|\bwww\b|mailto:|\]\(|</?[a-z!|]|[`{}]|\*\*|@\w|\d(?:\.\d++){3}|[\x00-\x1f\u200b-\u200f\u202a-\u202e]"
)
# Mail and chat clients turn a bare host name into a link.
_HOST = re.compile(r"[a-z0-9-]{1,63}\.(?!(?:js|cpp|json|txt|toml|yaml)\b)[a-z]{2,}")
_SENTENCE_END = re.compile(r"""(?:(?<!\.)[.!?]|[。！？])["”’'」』）)]*$""")


def normalize_output(text: str) -> str:
    return simplified(" ".join(text.split()))


def adds_link(text: str, headlines: str) -> bool:
    """Whether the text has a link or markup.

    A host name that is in a headline, as in "Character.AI sued", is allowed.
    """
    text = fold(text)
    return bool(_MARKUP.search(text)) or any(host not in fold(headlines) for host in _HOST.findall(text))


def normalize_remark(text: str) -> str:
    """Bound a remark that only editors see."""
    return "".join(filter(str.isprintable, normalize_output(text)))[:MAX_REMARK_CHARS]


def find_output_errors(kind: str, text: str, language: str, sources: Sequence[TextSource]) -> list[StoredMessage]:
    """`kind` is a key of WORD_LIMITS, and `text` has been through `normalize_output`."""
    error = _find_format_error(kind, text, language, sources)
    return [error] if error else find_figure_errors(text, sources)


def find_figure_errors(text: str, sources: Sequence[TextSource]) -> list[StoredMessage]:
    """The figures in a source's date and in its outlet's name, as in "404 Media", count as supported."""
    texts = {s["id"]: "\n".join((s["headline"], s["text"], s["outlet"], s["date"])) for s in sources}
    year = next((int(source["date"][:4]) for source in sources if source["date"]), None)
    return find_unsupported_figures(text, SourcePassages(texts, year))[:MAX_FIGURE_ERRORS]


def _find_format_error(kind: str, text: str, language: str, sources: Sequence[TextSource]) -> StoredMessage | None:
    (fewest, most), length = WORD_LIMITS[kind], length_in_words(text)
    if _REFUSAL.search(fold(text)) or is_prompt_injection(text):
        return stored_message("It was a refusal or a remark, not news.")
    if length < fewest:
        return stored_message("It was empty or too short.")
    if length > most or len(text) > most * MAX_CHARS_PER_WORD:
        return stored_message(
            "It was longer than %(words)s English words or %(han)s Chinese characters.", words=most, han=most * 8 // 5
        )
    if language_of(text) != language:
        return stored_message("It was in the wrong language.")
    if adds_link(text, "\n".join(f"{source['headline']} {source['outlet']}" for source in sources)):
        return stored_message("It held a link, an address or markup.")
    if kind not in SINGLE_LINE_KINDS and not _SENTENCE_END.search(text):
        return stored_message("It did not end with a whole sentence.")
    if len(set(sentences(text))) < len(sentences(text)):
        return stored_message("It repeated itself.")
    return None
