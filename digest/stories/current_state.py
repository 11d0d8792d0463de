"""Loads the current stories of some items, and marks those that grouping must not split."""

from collections import defaultdict
from collections.abc import Collection

from django.utils import timezone

from digest.models import Apart, Membership, Story
from digest.stories.clustering.plan import ExistingStory, GroupingState
from digest.stories.locked import REGROUP_WINDOW, locked_story_ids
from sources.models import UNCLUSTERED_GENRES


def load_grouping_state(item_ids: Collection[int]) -> GroupingState:
    """Return the stories of these items, without their papers and mentions."""
    stories = set(Membership.objects.filter(item__in=item_ids).values_list("story", flat=True))
    members = defaultdict(set)
    clustered = Membership.objects.filter(story__in=stories).exclude(item__assessment__genre__in=UNCLUSTERED_GENRES)
    for story, item in clustered.values_list("story", "item"):
        members[story].add(item)
    old = Story.objects.filter(pk__in=stories, first_seen_at__lt=timezone.now() - REGROUP_WINDOW)
    fixed = locked_story_ids(stories).union(old.exclude(members__provisional=True).values_list("pk", flat=True))
    apart = Apart.objects.filter(first__membership__story__in=stories).values_list("first", "second")
    return GroupingState(
        {story: ExistingStory(frozenset(ids), story in fixed) for story, ids in members.items()}, frozenset(apart)
    )
