"""The LLM tasks that write a story's headline and summary, and translate the headline of a minor story."""

from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import ClassVar

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Least
from django.utils import timezone
from pydantic import BaseModel, Field

from aggregator.text.messages import StoredMessage
from digest.llm.grounding import SourcePassages, find_disagreements
from digest.llm.grounding.disagreements import is_disagreement
from digest.llm.prompt_input import MAX_INPUT_CHARS, OPENING_CHARS, prompt_input_for
from digest.llm.queue import RECENT, list_drafted_entries, original_items, unasked_items
from digest.llm.scoring import threshold_expression
from digest.llm.sources import (
    ARCHIVE_ID,
    OTHER_SOURCE_CHARS,
    TextSource,
    build_archive_sources,
    build_item_source,
    build_item_sources,
    load_linked_items,
    serialize_source,
)
from digest.llm.writing_base import WritingTask
from digest.models import URGENT_PRIORITY, Digest, Edition, Entry, Membership, Origin, Purpose, Question, Story, Writeup
from sources.models import MENTION_GENRES, Item

NEAR_THRESHOLD_POINTS = 5
MAX_ITEMS_COMPARED = 8
# The length of the longest source of a story that is not a top story.
MINOR_STORY_CHARS = 1500
PLAN_LIMIT = 300
WRITING_PURPOSES = (Purpose.WRITE, Purpose.BRIEF, Purpose.VERIFY)


class SummaryAnswer(BaseModel):
    headline: str = Field(description="the headline")
    summary: str = Field(description="the summary")
    reason: str | None = Field(
        description='"" unless "top_story" is true. It is printed after "Why it matters:", so it is one sentence on '
        "what the news changes and for whom, and never a description of the report"
    )


class TranslationAnswer(BaseModel):
    headline: str = Field(description="the translated headline")
    line: str | None = Field(description='one sentence, or ""')


def load_draft_entries(language: str) -> dict[int, Entry]:
    """Return, by story, an entry for each story that a draft in `language` needs a text for.

    A story that the LLM picked but that is in another language may not fit until it is written. Its entry is unsaved.
    """
    rows = list_drafted_entries().filter(digest__edition__language=language).order_by("-digest", "-position")
    entries = {entry.story_id or 0: entry for entry in rows.select_related("digest__edition")}
    for digest in Digest.objects.filter(pk__in=rows.values("digest")).select_related("edition"):
        picks = {each["item"]: each for each in digest.model_selection.get("verdicts", ()) if "rank" in each}
        for member in Membership.objects.filter(item__in=picks).select_related("story"):
            pick = picks[member.pk]
            if language not in member.story.leads and pick["rank"] < digest.edition.max_size:
                entry = entries.setdefault(member.story_id, Entry(digest=digest, lead_id=member.pk))
                entry.section = Entry.Section.TOP if pick["is_top"] else entry.section
    return entries


def _is_untouched_top_story(entry: Entry) -> bool:
    """Whether `entry` is a top story whose text may be replaced, because no editor has changed or checked it."""
    return entry.section == Entry.Section.TOP and not (entry.edited or entry.checked)


def items_to_summarise(story: Story, language: str) -> list[Item]:
    """The story's main report in this language first, then the item with the most text from each other source.

    Duplicates, mentions and articles that are only related are left out.
    """
    leads = [*story.leads.get(language, ())[:1], story.lead_id or 0]
    items = Item.objects.filter(membership__story=story, assessment__rejected=False)
    items = items.exclude(membership__credit__in=Membership.REMOVED_CREDITS)
    items = items.select_related("source", "body", "assessment")
    if credits := story.credits.get(str(leads[0])):
        items = items.filter(pk__in=credits["items"])
    others = items.filter(membership__duplicate_of=None).exclude(assessment__genre__in=MENTION_GENRES)
    others = others.order_by(Least("text_length", OTHER_SOURCE_CHARS).desc(), "-assessment__score", "id")
    by_source: dict[int, Item] = {}
    for item in [*(item for pk in leads for item in items.filter(pk=pk)), *others[:MAX_ITEMS_COMPARED]]:
        by_source.setdefault(item.source_id, item)
    return list(by_source.values())


def disagreement_flags(reports: Sequence[Item]) -> list[StoredMessage]:
    evidence = SourcePassages({item.pk: prompt_input_for(item).whole for item in reports})
    return find_disagreements(evidence, {item.pk: str(item.source) for item in reports})


def refresh_disagreement_flags() -> None:
    """Checks again whether sources disagree.

    A story is written only once, but later articles may give different numbers.
    """
    rows = Writeup.objects.filter(origin=Origin.MODEL, story__changed_at__gte=timezone.now() - RECENT)
    for row in rows.filter(story__size__gt=1, story__changed_at__gt=F("written_at")).select_related("story"):
        flags = [flag for flag in row.flags if not is_disagreement(flag)] + disagreement_flags(
            items_to_summarise(row.story, row.language)
        )
        Writeup.objects.filter(pk=row.pk).update(flags=flags, written_at=timezone.now())


class SummaryTask(WritingTask):
    """Writes a story's headline and summary, and for a top story why it matters."""

    purpose = Purpose.WRITE.value
    form: ClassVar[type[BaseModel]] = SummaryAnswer
    tokens_each = 450
    batch_size = 6
    patience = timedelta(minutes=5)
    optional: ClassVar[tuple[str, ...]] = ("reason",)
    # False while scoring is halted. Stories are then written using their current scores.
    awaits_judging = True

    def likely(self) -> Q:
        return Q(selected=True) | Q(
            score__gte=threshold_expression(self.desk.standard, "lead__source__tier") - NEAR_THRESHOLD_POINTS
        )

    def due(self, stories: QuerySet[Story], language: str, drafted: Mapping[int, Entry]) -> QuerySet[Story]:
        top_ids = [pk for pk, entry in drafted.items() if _is_untouched_top_story(entry)]
        written = Writeup.objects.filter(story=OuterRef("pk"), language=language)
        written = written.exclude(story__in=top_ids, is_reason_requested=False).filter(
            Q(origin=Origin.MODEL, is_brief=False) | (Q(origin=Origin.EDITOR) & ~Q(headline="") & ~Q(summary=""))
        )
        likely = self.likely() & self.settled() & Q(is_roundup=False, lead__assessment__is_promotion=False)
        has_text = Exists(Item.objects.filter(membership__story=OuterRef("pk"), text_length__gt=0))
        return stories.filter(self._with_drafted(likely, drafted), has_text).exclude(Exists(written))

    def _with_drafted(self, likely: Q, drafted: Collection[int]) -> Q:
        is_drafted = Q(pk__in=list(drafted))
        return likely | is_drafted if self.desk.practice.every_article else is_drafted

    def settled(self) -> Q:
        """Matches recent stories whose score is not about to change."""
        recent = Q(news_at__gte=timezone.now() - RECENT, back_catalogue=False)
        if not self.awaits_judging:
            return recent
        # Uncorrelated subqueries, because with one for each story SQLite would read every recent item again.
        asking = Membership.objects.filter(item__in=Question.objects.filter(done=False, batch=None).values("item"))
        new = Membership.objects.filter(item__in=unasked_items(Purpose.SCREEN, original_items()))
        return recent & ~Q(pk__in=asking.values("story")) & ~Q(pk__in=new.values("story"))

    def plan(self) -> None:
        # A merged story has no items, so filter on size. Given `merged_into`, SQLite would read every story through
        # that index.
        stories = Story.objects.filter(withdrawn_at=None, is_sample=False, size__gt=0, lead__isnull=False)
        asked, wanted = (
            set(Question.objects.filter(purpose__in=WRITING_PURPOSES).values_list("subject", flat=True)),
            set(),
        )
        editions = Edition.objects.filter(is_sample=False).order_by("enabled", "-id")
        for language, edition in sorted({each.language: each for each in editions}.items()):
            if not (drafted := load_draft_entries(language)) and not edition.enabled:
                continue
            ids = self.due(stories, language, drafted).order_by("-score", "id").values_list("pk", flat=True)
            subjects = {pk: f"story {pk} {language}" for pk in sorted(ids, key=lambda pk: pk not in drafted)}
            wanted |= set(subjects.values())
            new = [pk for pk, subject in subjects.items() if subject not in asked][:PLAN_LIMIT]
            questions = [
                self.about(one, edition, drafted.get(one.pk)) for one in stories.filter(pk__in=new).order_by("id")
            ]
            self.add(question for question in questions if question and not question.done)
            urgent = Question.objects.filter(
                purpose__in=WRITING_PURPOSES, subject__in=[f"story {pk} {language}" for pk in drafted]
            )
            urgent.update(priority=URGENT_PRIORITY)
        waiting = Question.objects.filter(purpose=self.purpose, batch=None).values_list("pk", "subject")
        Question.objects.filter(pk__in=[pk for pk, subject in waiting if subject not in wanted]).delete()

    def about(self, story: Story, edition: Edition, entry: Entry | None) -> Question | None:
        """An `entry` is written from the articles that are linked under it, in its own edition's style."""
        edition = entry.digest.edition if entry else edition
        if not (reports := (entry and load_linked_items(entry)) or items_to_summarise(story, edition.language)):
            return None
        question = self._build(reports, edition, story, entry)
        # A story just below the threshold is written in case an editor wants it, but is not worth the strong LLM.
        question.strong &= story.selected or bool(entry)
        return question

    def example(self, item: Item) -> Question:
        return self._build([item], Edition.main(), Story(), None)

    def _build(self, reports: Sequence[Item], edition: Edition, story: Story, entry: Entry | None) -> Question:
        # A story that is in no draft yet may become a top story.
        is_top = not entry or entry.section == Entry.Section.TOP
        sources = [each for each in self.build_sources(reports, is_top) if each["headline"] or each["text"]]
        is_usable = any(map(self.is_usable, sources))
        sources += build_archive_sources(entry) if entry else []
        return self.build_question(
            f"story {story.pk} {edition.language}",
            reports[0].source.tier,
            edition,
            sources,
            story_id=story.pk,
            shown=self.serialize(sources, is_top) if is_usable else {},
            material={"omit": [] if is_top else ["reason"]},
            priority=story.score,
            done=not is_usable,
        )

    def is_usable(self, source: TextSource) -> bool:
        return bool(source["text"])

    def build_sources(self, reports: Sequence[Item], is_top: bool) -> list[TextSource]:
        return build_item_sources(reports, MAX_INPUT_CHARS if is_top else MINOR_STORY_CHARS)

    def serialize(self, sources: Sequence[TextSource], is_top: bool) -> dict[str, object]:
        return {"top_story": is_top, "reports": list(map(serialize_source, sources))}

    def store(self, questions: Sequence[Question]) -> None:
        for question in questions:
            fields, language, sources = question.answer, question.material["language"], question.material["sources"]
            text = {kind: field["text"] for kind, field in fields.items()}
            grounds = {tuple(ground) for field in fields.values() for ground in field["grounds"]}
            assert question.story
            row = {
                "headline": text.get("headline", ""),
                "summary": text.get("summary") or text.get("line", ""),
                "reason": text.get("reason", ""),
                "support": [link for field in fields.values() for link in field["support"]],
                "flags": question.faults
                + (disagreement_flags(items_to_summarise(question.story, language)) if question.story.size > 1 else []),
                # Every item in the prompt is recorded, because the LLM may have taken a name from any of them.
                "grounds": sorted(grounds | {(each["id"], "") for each in sources if each["id"] != ARCHIVE_ID}),
                "is_brief": self.purpose == Purpose.BRIEF,
                "is_reason_requested": "reason" not in question.material.get("omit", ()),
            }
            key = {"story": question.story, "language": language, "origin": Origin.MODEL}
            earlier = Writeup.objects.filter(**key, is_brief=False, is_reason_requested=False).first()
            if earlier and any(getattr(earlier, name) and not row[name] for name in ("headline", "summary")):
                # The rewrite for a new top story was refused, so the earlier verified text is kept.
                Writeup.objects.filter(pk=earlier.pk).update(is_reason_requested=row["is_reason_requested"])
            else:
                Writeup.objects.update_or_create(**key, defaults=row)
        Question.objects.filter(pk__in=[question.pk for question in questions if question.pk]).delete()
        if stories := {question.story_id for question in questions if question.story_id}:
            Writeup.objects.drop_stale(stories)
            self.desk.effects.rewritten(stories)


class TranslationTask(SummaryTask):
    """Translates the headline, and writes one line, for a story in another language that `SummaryTask` skipped."""

    purpose = Purpose.BRIEF.value
    form = TranslationAnswer
    tokens_each = 220
    batch_size = 8
    patience = timedelta(minutes=45)
    optional = ("line",)

    def due(self, stories: QuerySet[Story], language: str, drafted: Mapping[int, Entry]) -> QuerySet[Story]:
        written = Writeup.objects.filter(story=OuterRef("pk"), language=language)
        written = written.filter(Q(origin=Origin.MODEL) | ~Q(headline=""))
        ours = Q(lead__assessment__model_relevant=True, lead__assessment__is_promotion=False)
        wanted = self._with_drafted(self.settled() & (ours | self.likely()), drafted)
        return stories.filter(wanted).exclude(leads__has_key=language).exclude(Exists(written))

    def is_usable(self, source: TextSource) -> bool:
        return bool(source["headline"])

    def build_sources(self, reports: Sequence[Item], is_top: bool) -> list[TextSource]:
        return [build_item_source(reports[0], OPENING_CHARS)]

    def serialize(self, sources: Sequence[TextSource], is_top: bool) -> dict[str, object]:
        return serialize_source(sources[0])
