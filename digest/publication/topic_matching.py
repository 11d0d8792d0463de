"""Maintains the TopicMatch rows, which record the stories that match each topic."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Max
from django.utils import timezone

from aggregator.db.locks import editorial_transaction
from aggregator.text.keywords import KeywordMatcher
from digest.models import Membership, Story, Tagging, Topic, TopicMatch
from digest.models.taxonomy import lines_of
from digest.publication.changes import LATE_COMMITS

BATCH = 1000


def match_topics() -> bool:
    """Match the stories that changed, and a batch of older ones for new or edited topics.

    Returns True if any are left.
    """
    started, topics = timezone.now(), _topics()
    if not topics:
        return False
    since = min(topic.matched_at for topic in topics) - LATE_COMMITS
    changed = list(Story.objects.filter(changed_at__gte=since).values_list("id", flat=True))
    for start in range(0, len(changed), BATCH):
        _match(topics, changed[start : start + BATCH])
    Topic.objects.filter(pk__in=[topic.pk for topic in topics]).update(matched_at=started)
    return backfill_topics()


def _topics() -> list[Topic]:
    topics = list(Topic.objects.prefetch_related("tags"))
    for topic in topics:
        _restart_if_edited(topic)
    return topics


def _restart_if_edited(topic: Topic) -> None:
    definition = hashlib.sha256(
        ascii((topic.keywords, sorted(tag.pk for tag in topic.tags.all()))).encode()
    ).hexdigest()
    if definition != topic.matched_as:
        topic.matched_as, topic.matched_at = definition, timezone.now()
        topic.unread_below = (Story.objects.aggregate(last=Max("id"))["last"] or -1) + 1
        with editorial_transaction():
            topic.matches.all().delete()
            topic.save(update_fields=["matched_as", "matched_at", "unread_below"])


def backfill_topics() -> bool:
    """Match one batch of older stories for new or edited topics, newest first. Returns True if any are left."""
    topics = _topics()
    if not (top := max((topic.unread_below for topic in topics), default=0)):
        return False
    ids = list(Story.objects.filter(pk__lt=top).order_by("-id").values_list("id", flat=True)[:BATCH])
    reached = ids[-1] if len(ids) == BATCH else 0
    behind = [topic for topic in topics if topic.unread_below > reached]
    _match(behind, ids)
    for topic in behind:
        Topic.objects.filter(pk=topic.pk, matched_as=topic.matched_as).update(unread_below=reached)
    return bool(reached)


def _match(topics: Sequence[Topic], ids: Sequence[int]) -> None:
    keywords = KeywordMatcher((phrase, topic.pk) for topic in topics for phrase in lines_of(topic.keywords))
    by_tag = defaultdict(list)
    for topic in topics:
        for tag in topic.tags.all():
            by_tag[tag.pk].append(topic.pk)
    reports = Membership.objects.filter(story__in=ids, item__assessment__rejected=False)
    texts = reports.values_list("story", "item__title", "item__assessment__summary")
    found = {(story, topic) for story, *parts in texts for part in parts for topic in keywords.find(part)}
    taggings = Tagging.objects.filter(item__in=reports.values("item"), removed=False)
    found |= {(story, t) for story, tag in taggings.values_list("item__membership__story", "tag") for t in by_tag[tag]}
    with editorial_transaction():
        # A story or topic may have been deleted while the text was being matched.
        times = dict(Story.objects.filter(pk__in=ids).values_list("id", "news_at"))
        alive = set(Topic.objects.filter(pk__in=[topic.pk for topic in topics]).values_list("id", flat=True))
        TopicMatch.objects.filter(story__in=ids, topic__in=alive).delete()
        TopicMatch.objects.bulk_create(
            TopicMatch(story_id=story, topic_id=topic, news_at=times[story])
            for story, topic in found
            if story in times and topic in alive
        )
