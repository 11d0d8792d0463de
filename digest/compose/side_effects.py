"""Describes what changed in a draft without being asked for, so that the editor can be told."""

from dataclasses import dataclass

from aggregator.text.messages import StoredMessage, stored_message
from digest.compose.draft_status import DraftStatus
from digest.models import Digest, Entry, Membership, Origin


@dataclass(frozen=True)
class DraftOutline:
    entries: list[Entry]
    has_model_introduction: bool


def outline_of(digest: Digest) -> DraftOutline:
    return DraftOutline(list(digest.entries.only("digest", "title", "lead")), has_model_introduction(digest))


def has_model_introduction(digest: Digest) -> bool:
    return digest.introduction_origin == Origin.MODEL and bool(digest.introduction)


def side_effects_since(digest: Digest, before: DraftOutline) -> list[StoredMessage]:
    """The entries that left, and the loss of the introduction."""
    remaining = set(digest.entries.values_list("pk", flat=True) if before.entries else ())
    found = _departures(digest, [entry for entry in before.entries if entry.pk not in remaining])
    if before.has_model_introduction and not digest.introduction_origin:
        found.append(
            stored_message("The language model's introduction was removed, because an entry that it mentions changed.")
        )
    return found


def _departures(digest: Digest, gone: list[Entry]) -> list[StoredMessage]:
    if not gone:
        return []
    members = Membership.objects.filter(item__in=[entry.lead_id for entry in gone]).select_related("story")
    stories = {member.item_id: member.story for member in members}
    status, found = DraftStatus(digest, list(stories.values())), []
    for entry in gone:
        if story := stories.get(entry.lead_id or 0):
            why = status.why_not(story) or stored_message("It is now one story with another entry")
        else:
            why = stored_message("Its article is no longer in a story")
        found.append(
            stored_message(
                "“%(title)s” left the draft of %(issue)s. %(why)s.", title=entry.title, issue=str(digest), why=why
            )
        )
    return found
