"""Language detection and language codes. Rows store "en" or "zh"; Django's locale for the latter is "zh-hans"."""

import re

from django.utils.translation import get_language

from aggregator.text.normalize import HAN

LANGUAGES = [("en", "English"), ("zh", "简体中文")]
_WORD = re.compile(r"[^\W_][\w'’.,-]*")
_HAN = re.compile(f"[{HAN}]")
_KANA = re.compile("[\u3041-\u30fa]")
_HANGUL = re.compile("[\uac00-\ud7af]")
_LATIN_WORD = re.compile("[A-Za-z]+")
_OTHER_WORD = re.compile("[\u0400-\u0eff]{2,}")


def language_of(text: str) -> str:
    """Detect the language by script: "zh", "ja", "ko", "en" for any Latin text, or "und"."""
    text = text[:600]
    if text.isascii():
        return "en"
    han, latin = len(_HAN.findall(text)), len(_LATIN_WORD.findall(text))
    if len(_KANA.findall(text)) > max(han / 4, latin / 2, 1):
        return "ja"
    if len(_HANGUL.findall(text)) > max(han, latin):
        return "ko"
    if han >= max(latin / 2, 1):
        return "zh"
    return "und" if len(_OTHER_WORD.findall(text)) > latin else "en"


def length_in_words(text: str) -> float:
    """A length that is comparable across both languages: 80 Chinese characters count as 50 English words."""
    rest, han_count = (text, 0) if text.isascii() else _HAN.subn(" ", text)
    return han_count * 50 / 80 + len(_WORD.findall(rest))


def locale_of(language: str) -> str:
    return "zh-hans" if language == "zh" else "en"


def active_language() -> str:
    return "zh" if (get_language() or "").startswith("zh") else "en"
