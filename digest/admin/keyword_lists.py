"""The form field for a list of keywords or aliases."""

from typing import Any

from django import forms

from aggregator.text.keywords import split_keywords


class KeywordListField(forms.CharField):
    """Accepts line breaks, commas or semicolons between phrases, and returns one phrase on each line."""

    def to_python(self, value: Any) -> str:
        return "\n".join(split_keywords(super().to_python(value) or ""))
