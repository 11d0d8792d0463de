"""The LLM task that writes a draft's subject, preheader and introduction from its first entries."""

import math
from collections.abc import Sequence

from django.db.models import Q
from pydantic import BaseModel, Field

from digest.llm.sources import TextSource, build_item_source, build_source, serialize_source
from digest.llm.writing_base import WritingTask
from digest.models import (
    URGENT_PRIORITY,
    Digest,
    Edition,
    Entry,
    Membership,
    Origin,
    Purpose,
    Question,
    hash_entry_texts,
)
from sources.models import Item, Tier

MIN_ENTRIES, MAX_ENTRIES = 2, 5


class IntroductionAnswer(BaseModel):
    subject: str | None = Field(description="the e-mail's subject, about the first entry, in ten words at most")
    preheader: str | None = Field(description="the line after the subject in an inbox, about the next entries")
    introduction: str = Field(description="the introduction")


def _list_first_entries(digest: Digest) -> list[Entry]:
    """Return the first entry, the other top stories, and then the LLM's next picks in its order."""
    ranks = {each["item"]: each["rank"] for each in digest.model_selection.get("verdicts", ()) if "rank" in each}
    rank_by_story = {member.story_id: ranks[member.pk] for member in Membership.objects.filter(item__in=ranks)}

    def get_sort_key(entry: Entry) -> float:
        return -1 if entry.section == Entry.Section.TOP else rank_by_story.get(entry.story_id or 0, math.inf)

    entries = list(digest.entries.exclude(section=Entry.Section.OTHER_LANGUAGE))
    return [*entries[:1], *sorted(entries[1:], key=get_sort_key)][:MAX_ENTRIES]


class IntroductionTask(WritingTask):
    purpose = Purpose.INTRODUCE.value
    form = IntroductionAnswer
    tokens_each = 600
    batch_size = 1
    optional = ("subject", "preheader")

    def plan(self) -> None:
        drafts = Digest.objects.filter(state=Digest.State.DRAFT, edition__is_sample=False).select_related("edition")
        waiting = Question.objects.filter(purpose=self.purpose, done=False, batch=None)
        waiting.exclude(subject__in=[f"issue {digest.pk}" for digest in drafts]).delete()
        for digest in drafts:
            entries, subject = _list_first_entries(digest), f"issue {digest.pk}"
            mark = hash_entry_texts(entries)
            past = Question.objects.filter(purpose__in=[self.purpose, Purpose.VERIFY], subject=subject, mark=mark)
            is_by_editor = digest.introduction_origin == Origin.EDITOR
            if len(entries) < MIN_ENTRIES or past.filter(done=False).exists() or (is_by_editor and digest.subject):
                continue
            if answered := past.first():
                self._apply(answered)
            else:
                sources = [
                    build_source(entry.pk, entry.title, entry.summary, date=str(digest.date)) for entry in entries
                ]
                question = self._build(subject, mark, sources, digest.edition)
                question.material |= {"omit": ["introduction"] * is_by_editor}
                self.add([question])

    def example(self, item: Item) -> Question:
        return self._build(f"item {item.pk}", "", [build_item_source(item)], Edition.main())

    def _build(self, subject: str, mark: str, sources: Sequence[TextSource], edition: Edition) -> Question:
        shown = {"entries": list(map(serialize_source, sources))}
        return self.build_question(
            subject, Tier.CORE, edition, sources, mark=mark, shown=shown, priority=URGENT_PRIORITY, alone=True
        )

    def store(self, questions: Sequence[Question]) -> None:
        for question in questions:
            kept = {"mark": question.mark, "answer": question.answer, "faults": question.faults, "done": True}
            Question.objects.update_or_create(purpose=self.purpose, subject=question.subject, defaults=kept)
            self._apply(question)

    def _apply(self, question: Question) -> None:
        """Saves the texts only if the draft's first entries are unchanged.

        If an editor's save wins the race, `plan` tries again later.
        """
        drafts = Digest.objects.filter(pk=question.subject.removeprefix("issue "), state=Digest.State.DRAFT)
        if not (digest := drafts.first()) or hash_entry_texts(entries := _list_first_entries(digest)) != question.mark:
            return
        texts = {kind: field["text"] for kind, field in question.answer.items()}
        introduction, ids = texts.pop("introduction", ""), [entry.pk for entry in entries]
        drafts = drafts.filter(version=digest.version)
        if (envelope := texts | {"entries": ids, "hash": question.mark}) != digest.model_envelope:
            drafts.update(model_envelope=envelope)
        if introduction and (introduction, ids) != (digest.introduction, digest.introduction_entries):
            # One that an editor accepted from the assistant names no entries.
            is_accepted = Q(introduction_origin=Origin.MODEL, introduction_entries=[])
            drafts.exclude(Q(introduction_origin=Origin.EDITOR) | is_accepted).update(
                introduction=introduction, introduction_origin=Origin.MODEL, introduction_entries=ids
            )
