"""Finds the stories that automatic grouping must not split, because an issue or an editor depends on them."""

from collections.abc import Collection
from datetime import timedelta

from aggregator.llm.embeddings import download
from digest.models import Digest, Entry, Exclusion, Membership, Origin, Saved, Story, Writeup

# Held by the process that is grouping.
GROUPING_LEASE = "grouping"
# Older stories are never split either.
REGROUP_WINDOW = timedelta(hours=72)


def locked_story_ids(stories: Collection[int]) -> set[int]:
    """The stories that are in an issue, or that an editor has regrouped, rewritten, saved, excluded or withdrawn."""
    entries = Entry.objects.all()
    if download.is_ready():
        # A draft that was made without the embedding model is about to be rebuilt, so its stories are regrouped first.
        waiting = Digest.objects.filter(awaits_embeddings=True, state=Digest.State.DRAFT)
        untouched = [digest for digest in waiting if not digest.is_shaped_by_hand()]
        entries = entries.exclude(digest__in=untouched, pinned=False)
    claims = (
        (Membership.objects.filter(locked=True), "story"),
        (entries, "story"),
        (Writeup.objects.filter(origin=Origin.EDITOR), "story"),
        (Saved.objects.all(), "story"),
        (Exclusion.objects.all(), "item__membership__story"),
        (Story.objects.exclude(withdrawn_at=None, follows_locked=False), "pk"),
    )
    return {pk for rows, key in claims for pk in rows.filter(**{f"{key}__in": stories}).values_list(key, flat=True)}
