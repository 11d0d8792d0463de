"""Exact checks of a text against its sources, in Chinese and English: figures and quotations. All are pure."""

from digest.llm.grounding.disagreements import find_disagreements
from digest.llm.grounding.evidence import SourcePassages
from digest.llm.grounding.figures import find_unsupported_figures

__all__ = ["SourcePassages", "find_disagreements", "find_unsupported_figures"]
