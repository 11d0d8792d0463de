"""Applies an edition's format: decides which of a draft's picks are stories and which are quick links."""

from collections.abc import Sequence

from digest.compose.types import Pick
from digest.models import Edition, Entry


def size_limits(edition: Edition) -> dict[str, int]:
    """The limits that the format lowers, because its stories and quick links are fewer than the most entries."""
    places = sum(edition.places)
    return {"max_size": places, "min_size": min(edition.min_size, places)} if places < edition.max_size else {}


def choose_quick_links(edition: Edition, picks: Sequence[Pick], kept: Sequence[Entry]) -> set[int]:
    """Return the stories of `picks`, which has the most important first, to print as quick links.

    The places for stories that `kept` leaves free go to the top stories, and then to those that have a summary. In a
    format with no places for quick links, a story with no summary is one all the same, unless it is among the biggest.
    """
    most_stories, most_links = edition.places
    if not most_links:
        return {pick.candidate.story for pick in picks if _lacks_text(pick)}
    ordered = sorted(picks, key=lambda pick: (not pick.candidate.native, not pick.top, not pick.candidate.has_summary))
    free_count = max(most_stories - sum(entry.section != Entry.Section.QUICK for entry in kept), 0)
    return {pick.candidate.story for pick in ordered[free_count:]}


def _lacks_text(pick: Pick) -> bool:
    candidate = pick.candidate
    has_summary = candidate.has_summary and not pick.lead.loses_summary
    return candidate.native and not (has_summary or pick.top or pick.is_big)
