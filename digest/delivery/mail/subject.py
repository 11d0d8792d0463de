"""The subject and preheader of an issue's e-mail, where an editor has not written them."""

import unicodedata
from itertools import accumulate

from aggregator.text.normalize import one_line
from digest.models import MAIN_EDITION
from digest.publication.issues import EntryRecord, IssueRecord

# In columns, of which a Chinese character takes two. Inboxes show about this much on a wide screen.
SUBJECT_WIDTH, PREHEADER_WIDTH = 72, 140


def _widths(text: str) -> list[int]:
    return [2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text]


def shorten(text: str, width: int) -> str:
    """Cuts the text to `width` columns and an ellipsis, never inside a Latin word or a number."""
    text = one_line(text)
    fitting = sum(total <= width for total in accumulate(_widths(text)))
    if fitting == len(text):
        return text
    breaks = [at for at in range(fitting // 2, fitting + 1) if text[at] == " " or 2 in _widths(text[at - 1 : at])]
    return text[: max(breaks, default=fitting)].rstrip(" ,;:-–—，、；：·") + "…"


def most_important_first(issue: IssueRecord) -> list[EntryRecord]:
    """An issue without top stories may be in category order, so its most covered entries come first."""
    if issue.top:
        return list(issue.entries)
    return sorted(issue.entries, key=lambda entry: (entry.language != issue.language, -entry.voices))


def default_subject(issue: IssueRecord) -> str:
    """An LLM's subject, or the first headline. Another edition's name goes first, as the sender's does not have it."""
    if not (entries := most_important_first(issue)):
        return issue.name
    prefix = "" if issue.edition_slug == MAIN_EDITION else f"{issue.name} | "
    return prefix + shorten(issue.model_subject or entries[0].title, SUBJECT_WIDTH)


def default_preheader(issue: IssueRecord) -> str:
    """An LLM's preheader, or the headlines that follow the subject's."""
    headlines = " · ".join(entry.title for entry in most_important_first(issue)[1:4])
    return shorten(issue.model_preheader or headlines, PREHEADER_WIDTH)
