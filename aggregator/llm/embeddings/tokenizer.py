"""Turns text into the embedding model's token ids."""

import re
from pathlib import Path

import tokenizers

# Greek, Cyrillic, Hebrew, Arabic, the scripts of South and South-East Asia, and Hangul.
_RANGES = "\u0370-\u1dff\u1f00-\u1fff\uac00-\ud7af"
OTHER_SCRIPTS = re.compile(f"[{_RANGES}]")
# An entry of a Unigram vocabulary, ["piece", -score], up to the end of a piece that has several characters.
_OTHER_PIECE = re.compile(rf'\[\s*+"(?=[^"\\]{{2}})[^"\\{_RANGES}]*+[{_RANGES}][^"\\]*+(?=",\s*-)')
MAX_TOKENS = 64  # Time grows with tokens, and the news is in the first sentence.


class Tokenizer:
    """A tokenizer that loads the vocabulary of other scripts only once a text is written in one.

    Those words take 145 MB in the default model. Until they are loaded, they are tokenized character by character.
    """

    def __init__(self, file: Path) -> None:
        self._file, self._whole = file, False
        # Blanked, not removed: a piece's index is its id.
        definition = _OTHER_PIECE.sub(lambda _: '["\\u0000', file.read_text("utf-8"))
        self._tokenizer = tokenizers.Tokenizer.from_str(definition).compile()

    def ids(self, text: str) -> list[int]:
        if not self._whole and len(OTHER_SCRIPTS.findall(text)) > len(text) / 3:
            whole = tokenizers.Tokenizer.from_file(str(self._file))
            del self._tokenizer  # First, so that the two are never in memory together.
            self._tokenizer, self._whole = whole.compile(), True
        return list(self._tokenizer.encode(text, padding=None, truncation=tokenizers.Truncation(MAX_TOKENS)).ids)
