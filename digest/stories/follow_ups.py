"""Maintains the links between stories: merge redirects and follow-ups."""

from django.db.models import Q
from django.utils import timezone

from digest.models import Relation, Story


def redirect_merged_story(story: int, into: int) -> None:
    """Redirects a story with no members left to another, which takes over its URL and its follow-up links."""
    now, gone = timezone.now(), Story.objects.get(pk=story)
    Story.objects.filter(Q(pk=story) | Q(merged_into=story)).update(merged_into=into, follows=None, changed_at=now)
    for later in Story.objects.filter(follows=story).values_list("pk", flat=True):
        if not set_follow_up(later, into):
            set_follow_up(later, None)
    if gone.follows_id and Story.objects.filter(pk=into, follows=None).exists():
        set_follow_up(into, gone.follows_id)
    Relation.objects.filter(Q(story=story) | Q(other=story)).delete()


def set_follow_up(later: int, earlier: int | None) -> bool:
    """Marks `later` as a follow-up to `earlier`. Returns False, and changes nothing, if that would make a cycle."""
    step = earlier
    while step is not None:
        if step == later:
            return False
        step = Story.objects.values_list("follows", flat=True).get(pk=step)
    Story.objects.filter(pk=later).exclude(follows=earlier).update(follows=earlier, changed_at=timezone.now())
    return True
