"""The sources of a text as a writing or verifying LLM sees them: each with its outlet, date and kind."""

from collections.abc import Sequence
from typing import Any, TypedDict

from django.utils import timezone

from digest.llm.grounding import SourcePassages
from digest.llm.prompt_input import MAX_INPUT_CHARS, build_prompt_input, prompt_input_for
from digest.models import Digest, Entry, Publication
from sources.models import Item, Source

MAX_SOURCES, OTHER_SOURCE_CHARS, OTHER_SOURCE_SHARE = 3, 600, 0.4
# The id of the source that is one of our own earlier entries.
ARCHIVE_ID = 0


class TextSource(TypedDict):
    id: int
    outlet: str
    date: str
    kind: str
    headline: str
    text: str
    has_injection: bool


def build_source(source_id: int, headline: str, text: str, kind: str = "", date: str = "") -> TextSource:
    """Return a source with no outlet, such as one of our entries."""
    found = build_prompt_input(headline, text)
    return TextSource(
        id=source_id,
        outlet="",
        date=date,
        kind=kind,
        headline=found.headline,
        text=found.text,
        has_injection=found.suspect,
    )


def build_item_source(item: Item, max_chars: int = MAX_INPUT_CHARS) -> TextSource:
    found = prompt_input_for(item, max_chars)
    genre = item.assessment.genre if hasattr(item, "assessment") else ""
    return TextSource(
        id=item.pk,
        outlet=build_prompt_input(str(item.source), "").headline,
        date=str(timezone.localdate(item.news_at, Publication.current().zone)),
        kind=f"first-hand {genre}" if item.source.standing == Source.Standing.FIRST_HAND else genre,
        headline=found.headline,
        text=found.text,
        has_injection=found.suspect,
    )


def build_item_sources(items: Sequence[Item], max_chars: int = MAX_INPUT_CHARS) -> list[TextSource]:
    """Return the main report, `items[0]`, and the others with the most text. Only one gets `max_chars` of text."""

    def get_length(item: Item) -> int:
        return min(item.text_length, OTHER_SOURCE_CHARS)

    chosen = [*items[:1], *sorted(items[1:], key=get_length, reverse=True)][:MAX_SOURCES]
    longest = max(chosen, key=get_length, default=None)
    other_chars = max(OTHER_SOURCE_CHARS, round(OTHER_SOURCE_SHARE * max_chars))
    return [build_item_source(item, max_chars if item == longest else other_chars) for item in chosen]


def load_linked_items(entry: Entry) -> list[Item]:
    """Return the articles that are linked under `entry`, the main report first."""
    ids = dict.fromkeys([entry.lead_id, *(link.get("item") for link in entry.links)])
    items = Item.objects.filter(assessment__rejected=False).select_related("source", "body", "assessment")
    found = items.in_bulk([pk for pk in ids if pk])
    return [found[pk] for pk in ids if pk in found]


def build_archive_sources(entry: Entry) -> list[TextSource]:
    """Return the public entry that `entry` follows up and links to, if there is one."""
    earlier = entry.follows
    if not earlier or earlier.withdrawn_at or earlier.digest.state != Digest.State.PUBLISHED:
        return []
    # The text is also shown on the story's public page.
    if earlier.digest.edition.reserved_for:
        return []
    return [build_source(ARCHIVE_ID, earlier.title, earlier.summary, "our earlier entry", str(earlier.digest.date))]


def serialize_source(source: TextSource) -> dict[str, Any]:
    """Return the fields that the LLM sees."""
    return {name: value for name, value in source.items() if value and name not in ("id", "has_injection")}


def split_passages(sources: Sequence[TextSource]) -> SourcePassages:
    return SourcePassages({source["id"]: f"{source['headline']}\n{source['text']}".strip() for source in sources})
