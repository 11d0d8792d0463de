"""The base class for LLM tasks that write text. Each field passes the exact checks, and then verification, alone."""

import json
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from pydantic import BaseModel

from aggregator.llm.gateway import LLMRequest
from aggregator.text.messages import StoredMessage, stored_message
from digest.llm.base import CheckedAnswer, LLMTask, TaskContext
from digest.llm.house_style import load_house_style
from digest.llm.output_checks import LANGUAGE_NAMES, find_output_errors, normalize_output
from digest.llm.sources import TextSource
from digest.llm.verification import NO_ANSWER, VerificationTask
from digest.models import Edition, Question

HOUSE_STYLE_HEADING = "The house style of each edition. Follow its manner, but take no facts from its examples:"


def describe_rejection(kind: str, why: StoredMessage) -> StoredMessage:
    sentences = {
        "headline": stored_message("The model's headline was refused, and is not printed. %(why)s", why=why),
        "reason": stored_message("The model's “Why it matters” was refused. %(why)s", why=why),
        "introduction": stored_message("The model's introduction was refused. %(why)s", why=why),
        "subject": stored_message("The model's subject was refused. %(why)s", why=why),
        "preheader": stored_message("The model's preheader was refused. %(why)s", why=why),
    }
    return sentences.get(kind) or stored_message(
        "The model's summary was refused, and is not printed. %(why)s", why=why
    )


class WritingTask(LLMTask):
    """A task that writes text for readers.

    Each question's `material` holds the "language", the "sources", the "edition" and the kinds of text to "omit".
    """

    # Fields that are left out, and not asked for again, when they fail.
    optional: ClassVar[tuple[str, ...]] = ()

    def build_question(
        self, subject: str, tier: str, edition: Edition, sources: Sequence[TextSource], **fields: Any
    ) -> Question:
        question = self.question(subject, tier, **fields)
        question.shown = {"edition": edition.slug, "language": LANGUAGE_NAMES[edition.language]} | question.shown
        question.material |= {"language": edition.language, "sources": list(sources), "edition": edition.pk}
        question.alone |= any(source["has_injection"] for source in sources)
        return question

    def request(self, questions: Sequence[Question]) -> LLMRequest:
        request = super().request(questions)
        editions = Edition.objects.filter(pk__in=[question.material["edition"] for question in questions])
        if not (styles := {edition.slug: style for edition in editions if (style := load_house_style(edition))}):
            return request
        described = json.dumps(styles, ensure_ascii=False)
        return replace(request, system=f"{request.system}\n\n{HOUSE_STYLE_HEADING}\n{described}")

    def check(self, question: Question, answer: BaseModel) -> CheckedAnswer:
        material, kept = question.material, dict[str, Any]()
        faults, minor = list[StoredMessage](), list[StoredMessage]()
        for kind, written in answer.model_dump().items():
            text = normalize_output(written or "")
            if kind in (*question.answer, *material.get("omit", ())) or (kind in self.optional and not text):
                continue
            errors = find_output_errors(kind, text, material["language"], material["sources"])
            kept |= {} if errors else {kind: {"text": text}}
            (minor if kind in self.optional else faults).extend(describe_rejection(kind, why) for why in errors)
        return kept | {"minor_faults": minor}, faults

    def finish(self, questions: Sequence[Question]) -> None:
        for question in questions:
            question.faults = [*question.faults, *question.answer.pop("minor_faults", ())]
        written = [question for question in questions if question.answer]
        verifier = PendingTextVerificationTask(self.desk, {})
        verifier.add(map(verifier.build_pending_question, written))
        Question.objects.filter(pk__in=[question.pk for question in written]).delete()
        self.store([question for question in questions if not question.answer])

    @abstractmethod
    def store(self, questions: Sequence[Question]) -> None:
        """Saves the results. Each `answer` holds the verified fields, each with its "text", "support" and "grounds"."""


class PendingTextVerificationTask(VerificationTask):
    """Holds a writer's text until it is verified, and then has that writer store the fields that passed."""

    def __init__(self, desk: TaskContext, writers: Mapping[str, WritingTask]) -> None:
        super().__init__(desk)
        self.writers = writers

    def build_pending_question(self, written: Question) -> Question:
        texts = {kind: field["text"] for kind, field in written.answer.items()}
        question = self.build_question(written.subject, texts, written.material["sources"])
        pending = {"purpose": written.purpose, "texts": texts, "faults": written.faults}
        question.material = written.material | question.material | {"pending": pending}
        question.story_id, question.mark, question.priority = written.story_id, written.mark, written.priority
        question.strong = written.strong != self.desk.practice.review
        return question

    def finish(self, questions: Sequence[Question]) -> None:
        for question in questions:
            pending, verdicts = question.material["pending"], question.answer
            question.answer, question.faults = {}, pending["faults"]
            for kind, text in pending["texts"].items():
                verdict = verdicts.get(kind, {"errors": [NO_ANSWER]})
                question.faults += [describe_rejection(kind, why) for why in verdict["errors"]]
                question.answer |= {} if verdict["errors"] else {kind: verdict | {"text": text}}
            self.writers[pending["purpose"]].store([question])
            Question.objects.filter(pk=question.pk).delete()
