"""News for tests of grouping. Its companies and outlets are invented."""

from datetime import timedelta

from django.utils import timezone

from digest.models import Membership, Story
from digest.stories.denormalize import refresh_stories
from digest.stories.grouping import group_waiting, regroup_recent
from tests.support.rows import make_assessed, make_story

LAUNCH = [
    "Borealis launches Kestrel 2, an open source coding model",
    "Borealis releases Kestrel 2 coding model under an open source licence",
    "Borealis 发布开源编程模型 Kestrel 2",
]
FUNDING = [
    "Quillon Robotics raises $250M to build warehouse humanoids",
    "Quillon Robotics 完成 2.5 亿美元融资，用于仓库人形机器人",
]
OTHERS = [
    "Harbour council delays its vote on the new bridge",
    "Wheat harvest falls short after a dry summer",
    "多地图书馆延长夜间开放时间",
]


def report(title, text="", hours_ago=1, **fields):
    at = timezone.now() - timedelta(hours=hours_ago)
    return make_assessed(title, text, **{"news_at": at, "first_seen_at": at} | fields)


def group():
    handled = group_waiting(1000)
    regroup_recent()
    return handled


def grouped(*titles, **fields):
    items = [report(title, **fields) for title in titles]
    group()
    return items


def place(item):
    return Membership.objects.get(item=item)


def story_of(item):
    return Story.objects.get(members__item=item)


def partition(items):
    """The items' positions, a list for each story."""
    stories = {}
    for position, item in enumerate(items):
        stories.setdefault(place(item).story_id, []).append(position)
    return sorted(stories.values())


def story_with_matches(items, probabilities):
    """A story in which the items at each pair of positions have that probability, and all other pairs have 0.1."""
    story = make_story(*items)
    for at, item in enumerate(items):
        matches = {
            str(other.pk): probabilities.get((min(at, to), max(at, to)), 0.1)
            for to, other in enumerate(items)
            if to != at
        }
        story.members.filter(item=item).update(matches=matches)
    refresh_stories([story.pk])
    story.refresh_from_db()
    return story
