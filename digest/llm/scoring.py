"""The LLM tasks that score items for relevance, and extract tags and facts from the promising ones."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Annotated, Any, ClassVar, Literal

from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, When
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from aggregator.db.locks import editorial_transaction
from aggregator.text.keywords import KeywordMatcher
from aggregator.text.messages import stored_message
from aggregator.text.normalize import fold
from digest.assess.pipeline import index_tags
from digest.llm.base import CheckedAnswer, LLMTask, TaskContext
from digest.llm.grounding import SourcePassages
from digest.llm.grounding.evidence import strip_punctuation
from digest.llm.output_checks import adds_link
from digest.llm.prompt_input import MAX_INPUT_CHARS, OPENING_CHARS, prompt_input_for
from digest.llm.queue import list_drafted_entries, original_items, recent_items, unasked_items
from digest.models import Assessment, Fact, Purpose, Question, Standard, Tag, Tagging
from digest.ranking.final_score import recompute_assessments
from sources.models import Item, Tier, Verdict

# An item this many points from its threshold or closer could be changed by a second score.
SECOND_SCORE_MARGIN = 10
HIGH_HEURISTIC_MARGIN = 15
MAX_TAGS, MAX_FACTS = 5, 3
DRAFTED_ITEM_CHARS = 1500
PLAN_LIMIT = 2000


def normalize_choice(value: object) -> object:
    return {True: "yes", False: "no"}[value] if isinstance(value, bool) else fold(str(value)).strip()


class RelevanceAnswer(BaseModel):
    relevant: Annotated[Literal["yes", "unsure", "no"], BeforeValidator(normalize_choice)] = Field(
        description='"yes", "unsure" or "no": is it in our field?'
    )
    score: int = Field(ge=0, le=100, description="a whole number up to 100, and over 10 if it is in our field")
    category: Annotated[str, BeforeValidator(normalize_choice)] = Field(description="the short name of one category")


class StatedFact(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})
    who: str
    did: str
    what: str | None
    when: str | None
    sentence: str


class ExtractionAnswer(RelevanceAnswer):
    tags: list[str] = Field(description="a list of tags", json_schema_extra={"maxItems": MAX_TAGS})
    companies: list[str] = Field(description="a list of names", json_schema_extra={"maxItems": MAX_TAGS})
    facts: list[StatedFact] = Field(
        description='a list of {"who", "did", "what", "when" (or ""), "sentence" (that says so)}, '
        "all copied exactly from that sentence",
        json_schema_extra={"maxItems": MAX_FACTS},
    )


def threshold_expression(standard: Standard, tier: str) -> Case:
    """`tier` is the path from the queryset's rows to a source's tier."""
    return Case(*(When(Q(**{tier: name}), then=standard.threshold(name)) for name in Tier.values))


class RelevanceTask(LLMTask):
    purpose = Purpose.SCREEN.value
    form: ClassVar[type[BaseModel]] = RelevanceAnswer
    tokens_each = 70
    reads = OPENING_CHARS

    def due(self) -> QuerySet[Item]:
        return original_items() if self.desk.practice.every_article else Item.objects.none()

    def plan(self) -> None:
        due = self.due()
        self._inherit(due)
        open_ones = Question.objects.filter(purpose=self.purpose, done=False, batch=None)
        open_ones.exclude(Exists(due.filter(pk=OuterRef("item")))).delete()
        items = unasked_items(self.purpose, due).select_related("source", "body", "assessment", "membership__story")
        self.add(map(self.example, items.order_by("-assessment__score", "id")[:PLAN_LIMIT]))

    def _inherit(self, due: QuerySet[Item]) -> None:
        """When a better duplicate arrives later and becomes the original, it inherits the answer that was already paid
        for.
        """
        answered = Question.objects.filter(purpose=self.purpose, done=True).exclude(answer={})
        heirs = due.exclude(questions__purpose=self.purpose)
        rows = answered.filter(item__membership__duplicate_of__in=heirs).select_related(
            "item__membership__duplicate_of"
        )
        moved = {row.item.membership.duplicate_of: row for row in rows if row.item}
        for heir, row in moved.items():
            assert heir
            row.item, row.subject, row.mark = heir, f"item {heir.pk}", heir.title
            row.save()
        if moved:
            self.finish(list(moved.values()))

    def example(self, item: Item) -> Question:
        found = prompt_input_for(item, self.reads)
        # Some of an article's orders may get past our patterns, so the model can lower its score but not raise it.
        highest = item.assessment.rules_score if found.suspect and hasattr(item, "assessment") else 100
        return self.question(
            f"item {item.pk}",
            item.source.tier,
            item=item,
            mark=item.title,
            shown=found.shown(),
            material={"text": found.whole, "highest_score": highest},
            priority=item.membership.story.score if hasattr(item, "membership") else 0,
            alone=found.suspect,
            done=not found.whole,
        )

    def check(self, question: Question, answer: RelevanceAnswer) -> CheckedAnswer:
        # An LLM that scores out of ten, or gives everything 0, would otherwise empty the issue.
        if answer.relevant != "no" and answer.score <= 10:
            return {}, [
                stored_message("Scores run up to 100, and one of 10 or less is only for an article outside our field.")
            ]
        named = {fold(name): row for row in self.desk.categories.values() for name in (row.slug, row.name, row.name_zh)}
        category = named.get(answer.category) if answer.category else None
        score = min(answer.score, question.material.get("highest_score", 100))
        kept = {"relevant": answer.relevant != "no", "score": score, "category": category and category.slug}
        return kept, [] if category or answer.relevant == "no" else [
            stored_message("The category was not one of those listed.")
        ]

    def finish(self, questions: Sequence[Question]) -> None:
        ids = [question.item_id for question in questions if question.item_id and question.answer]
        opinions: dict[Any, list[dict[str, Any]]] = {}
        current = Question.objects.filter(item__in=ids, done=True, mark=F("item__title")).exclude(answer={})
        # Ordered so that the answer of ExtractionTask comes last.
        for item, answer in current.order_by("-purpose").values_list("item", "answer"):
            opinions.setdefault(item, []).append(answer)
        for item, answers in opinions.items():
            slugs = [answer["category"] for answer in answers if answer["category"]]
            Assessment.objects.filter(pk=item).update(
                model_relevant=any(answer["relevant"] for answer in answers),
                model_score=int(sum(answer["score"] for answer in answers) / len(answers) + 0.5),
                model_category=self.desk.categories.get(slugs[-1]) if slugs else None,
            )
        _rescore(self.desk, ids)


class ExtractionTask(RelevanceTask):
    """Asks for a second score, without showing the first, and for the item's tags and facts."""

    purpose = Purpose.READ.value
    form = ExtractionAnswer
    tokens_each = 600
    batch_size = 6
    patience = timedelta(minutes=30)
    reads = MAX_INPUT_CHARS

    def due(self) -> QuerySet[Item]:
        if not self.desk.practice.every_article:
            return original_items().filter(pk__in=list_drafted_entries().values("lead"), text_length__gt=0)
        screened = Question.objects.filter(
            purpose=Purpose.SCREEN, item=OuterRef("pk"), mark=OuterRef("title"), done=True
        )
        items = original_items().filter(Exists(screened), assessment__model_score__isnull=False)
        items = items.alias(line=threshold_expression(self.desk.standard, "source__tier"))
        likely = Q(assessment__score__gte=F("line") - SECOND_SCORE_MARGIN) | Q(verdict=Verdict.PINNED)
        # With no text there is nothing to extract, so only an item near its threshold is worth a second score.
        worthwhile = Q(text_length__gt=0) | Q(assessment__score__lt=F("line") + SECOND_SCORE_MARGIN)
        # Items with a high heuristic score are scored again, so that one bad LLM answer cannot hide a story.
        wanted = (likely & worthwhile) | Q(
            assessment__rules_score__gte=F("line") + HIGH_HEURISTIC_MARGIN, assessment__selected=False
        )
        if self.desk.practice.always_second_score:
            wanted |= Q(assessment__model_relevant=True)
        return items.filter(wanted)

    def example(self, item: Item) -> Question:
        question = super().example(item)
        if not self.desk.practice.every_article:
            question.shown = prompt_input_for(item, DRAFTED_ITEM_CHARS).shown()
        elif (
            hasattr(item, "assessment")
            and item.assessment.score < self.desk.standard.threshold(item.source.tier) - SECOND_SCORE_MARGIN
        ):
            question.shown = prompt_input_for(item, OPENING_CHARS).shown()
        return question

    def check(self, question: Question, answer: Any) -> CheckedAnswer:
        kept, faults = super().check(question, answer)
        if not kept:
            return kept, faults
        text = question.material["text"]
        spellings = KeywordMatcher((spelling, tag) for tag in self.desk.tags for spelling in tag.spellings)
        named = {fold(name): tag for tag in self.desk.tags for name in (*tag.spellings, tag.slug)}
        chosen = dict.fromkeys(named[key] for name in (*answer.tags, *answer.companies) if (key := fold(name)) in named)
        subjects = [tag.slug for tag in chosen if tag.kind == Tag.Kind.SUBJECT]
        companies = [tag.slug for tag in spellings.find(text) if tag in chosen and tag.kind == Tag.Kind.COMPANY]
        facts = list(_grounded_facts(answer.facts[:MAX_FACTS], SourcePassages({0: text})))
        return kept | {"tags": subjects[:MAX_TAGS] + companies[:MAX_TAGS], "facts": facts}, faults

    def finish(self, questions: Sequence[Question]) -> None:
        ids = {tag.slug: tag.pk for tag in Tag.objects.all()}
        for question in questions:
            if question.item and question.answer:
                tags = [ids[slug] for slug in question.answer["tags"] if slug in ids]
                _save_tags_and_facts(question.item, tags, question.answer["facts"])
        super().finish(questions)


def _grounded_facts(facts: Sequence[StatedFact], evidence: SourcePassages) -> Iterator[dict[str, str]]:
    """The facts whose words are all taken, in order, from one sentence of the article, which is printed beside them.

    The rest are dropped without a retry.
    """
    for fact in facts:
        passages = evidence.find_quotation(fact.sentence)
        parts = {name: " ".join((getattr(fact, name) or "").split()) for name in ("who", "did", "what", "when")}
        fits = all(len(value) <= Fact._meta.get_field(name).max_length for name, value in parts.items())  # type: ignore[union-attr,operator]
        if fits and len(passages) == 1 and parts["who"] and parts["did"]:
            sentence, words = strip_punctuation(passages[0].text), {k: strip_punctuation(v) for k, v in parts.items()}
            # Nothing may stand between the actor and the act, where "not" or "reportedly" would.
            is_copied = re.search(f"{words['who']}{words['did']}.*{words['what']}", sentence)
            has_link = adds_link(" ".join(parts.values()), evidence.passages[0].text)
            if is_copied and words["when"] in sentence and not has_link:
                yield parts | {"sentence": passages[0].text}


def _save_tags_and_facts(item: Item, tags: Sequence[int], facts: Sequence[dict[str, str]]) -> None:
    item.taggings.filter(by=Tagging.By.MODEL, removed=False).delete()
    new = [Tagging(item=item, tag_id=tag, by=Tagging.By.MODEL, news_at=item.news_at) for tag in tags]
    Tagging.objects.bulk_create(new, ignore_conflicts=True)
    item.facts.all().delete()
    Fact.objects.bulk_create(Fact(item=item, **fact) for fact in facts)
    index_tags([item.pk])


def _rescore(desk: TaskContext, item_ids: Sequence[int]) -> None:
    if item_ids:
        recompute_assessments(item_ids)
        desk.effects.rescored(item_ids)


@editorial_transaction()
def copy_results_to_duplicates(desk: TaskContext) -> None:
    """Copies each original's LLM score, category and tags to its duplicates, without an LLM call."""
    theirs = "membership__duplicate_of__assessment__"
    copies = recent_items().filter(**{f"{theirs}model_score__isnull": False}).exclude(pk__in=original_items())
    columns, changed = ("model_relevant", "model_score", "model_category"), []
    pairs = [f"{prefix}{column}" for prefix in ("assessment__", theirs) for column in columns]
    lacking = Tagging.objects.filter(item=OuterRef("membership__duplicate_of"), by=Tagging.By.MODEL, removed=False)
    lacking = lacking.exclude(Exists(Tagging.objects.filter(item=OuterRef(OuterRef("pk")), tag=OuterRef("tag"))))
    rows = copies.annotate(untagged=Exists(lacking)).values_list("pk", "membership__duplicate_of", "untagged", *pairs)
    for pk, original, untagged, *values in list(rows):
        if untagged or values[:3] != values[3:]:
            Assessment.objects.filter(pk=pk).update(**dict(zip(columns, values[3:], strict=True)))
            tags = Tagging.objects.filter(item=original, by=Tagging.By.MODEL, removed=False).values_list(
                "tag", flat=True
            )
            _save_tags_and_facts(Item.objects.get(pk=pk), list(tags), [])
            changed.append(pk)
    _rescore(desk, changed)
