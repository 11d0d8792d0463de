"""The "Same story?" review queue: lists uncertain pairs, and applies editors' and the LLM's answers."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from aggregator.db.locks import editorial_transaction
from aggregator.text.messages import StoredMessage, stored_message
from digest.models import Apart, Doubt, Membership, Story
from digest.stories.locked import locked_story_ids
from digest.stories.manual_moves import GroupingSnapshot, ManualRegrouping

REVIEW_WINDOW = timedelta(days=3)


def open_reviews() -> QuerySet[Doubt]:
    """The recent unanswered reviews, the most important first."""
    recent = Doubt.objects.filter(answer="", raised_at__gte=timezone.now() - REVIEW_WINDOW)
    return recent.order_by("-weight", "-chance", "pk")


def story_to_keep(stories: list[Story]) -> Story:
    """The story whose URL survives a merge: one that is in an issue if there is one, and then the first seen."""
    printed = set(Story.objects.filter(pk__in=[each.pk for each in stories], entries__isnull=False))
    return min(stories, key=lambda story: (story not in printed, story.first_seen_at, story.pk))


def apply_review_answer(doubt: Doubt, answer: str, why: StoredMessage) -> tuple[GroupingSnapshot, GroupingSnapshot]:
    """Call in a transaction. Returns what changed, before and after."""
    earlier, later = (Story.objects.get(members__item=item) for item in (doubt.first_id, doubt.second_id))
    change = ManualRegrouping([earlier.pk, later.pk])
    Doubt.objects.filter(pk=doubt.pk).update(answer=answer)
    if answer == Doubt.Answer.SAME:
        members = Membership.objects.filter(story__in=[earlier, later]).values_list("item", flat=True)
        change.move(list(members), story_to_keep([earlier, later]), why)
        return change.finish()
    if earlier == later:
        later = change.found(beside=earlier)
        change.move(_with_duplicates(doubt.second_id, but=doubt.first_id), later, why)
    change.keep_apart(earlier.pk, later.pk)
    if answer == Doubt.Answer.FOLLOW_UP:
        earlier, later = sorted(Story.objects.filter(pk__in=[earlier.pk, later.pk]), key=lambda story: story.news_at)
        change.follow(later.pk, earlier.pk)
    return change.finish()


def _with_duplicates(item: int, but: int) -> list[int]:
    members = Membership.objects.filter(story__members__item=item).values_list("item", "duplicate_of")
    stands_for = {member: copy_of or member for member, copy_of in members}
    copies = [member for member, head in stands_for.items() if head == stands_for[item]]
    return [item] if but in copies else copies


def apply_llm_answers() -> None:
    """Applies the LLM's answers. An answer that would undo an editor's work is only shown as advice, and its review
    stays open.
    """
    for pk in open_reviews().exclude(model_answer="").values_list("pk", flat=True):
        with editorial_transaction():
            doubt = Doubt.objects.filter(pk=pk, answer="").first()
            if doubt and _llm_may_decide(doubt):
                apply_review_answer(
                    doubt,
                    doubt.model_answer,
                    stored_message("The language model decided that it belongs to this story."),
                )


def _llm_may_decide(doubt: Doubt) -> bool:
    stories = set(Membership.objects.filter(item__in=[doubt.first_id, doubt.second_id]).values_list("story", flat=True))
    if Story.objects.filter(pk__in=stories).exclude(withdrawn_at=None, follows_locked=False).exists():
        return False
    if doubt.model_answer != Doubt.Answer.SAME:
        return len(stories) == 2 or not locked_story_ids(stories)
    apart = Apart.objects.filter(first__membership__story__in=stories, second__membership__story__in=stories)
    return len(locked_story_ids(stories)) < 2 and not apart.exists()
