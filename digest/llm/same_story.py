"""The LLM tasks that decide whether two articles are about the same event."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Annotated, Literal

from django.db.models import Q
from django.utils import timezone
from pydantic import BaseModel, BeforeValidator, Field

from digest.llm.base import CheckedAnswer, LLMTask
from digest.llm.prompt_input import OPENING_CHARS, prompt_input_for
from digest.llm.queue import RECENT, list_drafted_entries
from digest.llm.scoring import normalize_choice
from digest.models import Doubt, Purpose, Question
from sources.models import Item, Tier

PLAN_LIMIT = 500


class SameStoryAnswer(BaseModel):
    relation: Annotated[Literal["same", "follow-up", "different"], BeforeValidator(normalize_choice)] = Field(
        description='"same", "follow-up" or "different"'
    )
    sure: bool = Field(description="true or false")


class SameStoryTask(LLMTask):
    purpose = Purpose.PAIR.value
    form = SameStoryAnswer
    tokens_each = 60
    patience = timedelta(minutes=30)

    def plan(self) -> None:
        doubts = Doubt.objects.filter(answer="", model_answer="", raised_at__gte=timezone.now() - RECENT)
        doubts = doubts.filter(second__source__is_sample=False, second__back_catalogue=False)
        doubts = doubts.exclude(first__assessment__rejected=True).exclude(second__assessment__rejected=True)
        if not self.desk.practice.every_article:
            drafted = list_drafted_entries().values("story")
            doubts = doubts.filter(Q(first__membership__story__in=drafted) | Q(second__membership__story__in=drafted))
        wanted = {f"pair {first} {second}": pk for pk, first, second in doubts.values_list("pk", "first", "second")}
        asked = Question.objects.filter(purpose__in=[Purpose.PAIR, Purpose.CONFIRM])
        moot = [
            pk for pk, name in asked.filter(done=False, batch=None).values_list("pk", "subject") if name not in wanted
        ]
        Question.objects.filter(pk__in=moot).delete()
        known = set(asked.values_list("subject", flat=True))
        new = [pk for subject, pk in wanted.items() if subject not in known][:PLAN_LIMIT]
        rows = doubts.filter(pk__in=new).select_related("first__body", "second__body", "second__source").order_by("id")
        self.add(self._about(doubt.first, doubt.second, doubt.weight) for doubt in rows)

    def _about(self, first: Item, second: Item, priority: int = 0) -> Question:
        one, other = prompt_input_for(first, OPENING_CHARS), prompt_input_for(second, OPENING_CHARS)
        hours = round((second.news_at - first.news_at) / timedelta(hours=1))
        return self.question(
            f"pair {first.pk} {second.pk}",
            min(first.source.tier, second.source.tier, key=Tier.values.index),
            shown={**one.shown(), "second_report": other.shown(), "hours_later": hours},
            material={"first": first.pk, "second": second.pk},
            priority=priority,
            # An article with a prompt injection could get itself merged into another story, so editors decide that
            # pair.
            done=one.suspect or other.suspect or not (one.whole and other.whole),
        )

    def example(self, item: Item) -> Question:
        others = Item.objects.exclude(pk=item.pk).filter(news_at__lte=item.news_at).order_by("-news_at")
        doubt = Doubt.objects.filter(second=item).first()
        return self._about(doubt.first if doubt else others.first() or item, item)

    def check(self, question: Question, answer: SameStoryAnswer) -> CheckedAnswer:
        return answer.model_dump(), []

    def finish(self, questions: Sequence[Question]) -> None:
        for question in questions:
            pair = {name: question.material[name] for name in ("first", "second")}
            if not question.answer or not (doubt := Doubt.objects.filter(**pair, answer="").first()):
                continue
            if question.answer["sure"] or question.answer["relation"] != Doubt.Answer.SAME:
                Doubt.objects.filter(pk=doubt.pk).update(model_answer=question.answer["relation"])
            elif self.purpose == Purpose.PAIR:
                confirm = ConfirmSameStoryTask(self.desk)
                confirm.add([confirm._about(doubt.first, doubt.second, doubt.weight)])
        self.desk.effects.ruled()


class ConfirmSameStoryTask(SameStoryTask):
    """Asks the strong LLM about a merge that the cheap one was unsure of. If it is unsure too, editors decide."""

    purpose = Purpose.CONFIRM.value

    def plan(self) -> None:
        """Does nothing, because `SameStoryTask` creates this task's questions."""
