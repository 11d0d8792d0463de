"""Verifies text against its sources in a separate LLM call, which must quote the support for each claim."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from aggregator.llm.gateway import LLMAnswer, ask_all
from aggregator.text.messages import StoredMessage, stored_message
from aggregator.text.sentences import sentences
from digest.llm.base import NO_CALLBACKS, CheckedAnswer, LLMTask, TaskContext
from digest.llm.grounding.evidence import Passage, SourcePassages, strip_punctuation
from digest.llm.output_checks import SINGLE_LINE_KINDS, find_figure_errors, normalize_remark
from digest.llm.sources import (
    ARCHIVE_ID,
    TextSource,
    build_item_source,
    serialize_source,
    split_passages,
)
from digest.models import Purpose, Question
from sources.models import Item

ELLIPSIS = re.compile(r"\[?(?:\.{3}|…+)\]?")
# The purpose on the receipts of calls that somebody waits for. The sweep treats its own purposes' open calls as lost.
ON_REQUEST_PURPOSE = "verify"
NO_ANSWER = stored_message("The reviewing model gave no usable answer.")


class QuotedClaim(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})
    claim: str
    quote: str | None


class SentenceVerdict(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})
    number: int
    claims: list[QuotedClaim]
    error: str | None


class VerificationAnswer(BaseModel):
    verdicts: list[SentenceVerdict] = Field(
        description='for every numbered sentence, {"number", "claims" (a list with a {"claim", "quote"} for each fact '
        "that it states: the sentence's own words for that fact, and the shortest passage that supports it, of four "
        """words or more, copied exactly from a source's headline or text, or "" if there is none), "error" (one """
        'short sentence on what is wrong or unsupported, in the language of the sentence, or "" if nothing is)}'
    )


@dataclass(frozen=True)
class Verification:
    # Empty if the text is supported.
    errors: list[StoredMessage]
    # In the form of `Writeup.support`.
    support: list[dict[str, Any]]
    # False if the LLM gave no verdict, so that the text is neither supported nor refuted.
    is_complete: bool = True


class VerificationTask(LLMTask):
    """A question's material has the "sources", and the "sentences" as [kind of text, sentence].

    Its answer has, for each kind of text, the "errors", the "support" and the "grounds".
    """

    purpose = Purpose.VERIFY.value
    form = VerificationAnswer
    tokens_each = 1400
    batch_size = 6
    patience = timedelta(minutes=5)

    def build_question(self, subject: str, texts: Mapping[str, str], sources: Sequence[TextSource]) -> Question:
        split = [
            [kind, sentence]
            for kind, text in texts.items()
            for sentence in ([text] if kind in SINGLE_LINE_KINDS else sentences(text))
        ]
        return Question(
            purpose=self.purpose,
            subject=subject,
            shown={
                "sources": list(map(serialize_source, sources)),
                "sentences": {str(number): f"[{kind}] {text}" for number, (kind, text) in enumerate(split, 1)},
            },
            material={"sources": list(sources), "sentences": split},
            strong=True,
            alone=any(source["has_injection"] for source in sources),
        )

    def example(self, item: Item) -> Question:
        summary = item.assessment.summary if hasattr(item, "assessment") else ""
        texts = {"headline": item.title, "summary": summary}
        return self.build_question(f"item {item.pk}", texts, [build_item_source(item)])

    def check(self, question: Question, answer: VerificationAnswer) -> CheckedAnswer:
        sources, verdicts = question.material["sources"], {each.number: each for each in answer.verdicts}
        evidence, faults = split_passages(sources), list[StoredMessage]()
        results: dict[str, Any] = {}
        for number, (kind, sentence) in enumerate(question.material["sentences"], 1):
            result = results.setdefault(kind, {"errors": [], "support": [], "grounds": []})
            verdict = verdicts.get(number) or SentenceVerdict(number=number, claims=[], error="")
            passages = _find_quoted_passages(verdict.claims, evidence)
            if objection := normalize_remark(verdict.error or ""):
                result["errors"].append(
                    stored_message(
                        "The reviewing model objected to “%(words)s”: %(why)s", words=sentence, why=objection
                    )
                )
            elif not (passages and all(_is_quoted_from(claim, sources) for claim in verdict.claims)):
                result["errors"].append(
                    stored_message("No passage of the sources supports “%(words)s”.", words=sentence)
                )
                faults.append(
                    stored_message("Sentence %(number)s needs an exact quotation or an error.", number=number)
                )
            for passage in passages:
                is_archive = passage.item == ARCHIVE_ID
                item = sources[0]["id"] if is_archive else passage.item
                result["support"].append({"sentence": sentence, "item": item, "passage": passage.text})
                result["grounds"] += [] if is_archive else [[item, passage.text]]
        return results, faults

    def finish(self, questions: Sequence[Question]) -> None:
        """Does nothing. `PendingTextVerificationTask` stores the texts that wait for a verdict."""


def _split_quotation(claim: QuotedClaim) -> list[str]:
    """Return the fragments of `claim.quote` between ellipses, with which models shorten a passage."""
    return [fragment for fragment in ELLIPSIS.split(claim.quote or "") if strip_punctuation(fragment)]


def _is_quoted_from(claim: QuotedClaim, sources: Sequence[TextSource]) -> bool:
    """Whether one source has every fragment of `claim.quote`. An attribution may quote an outlet, date or kind."""
    fragments = list(map(strip_punctuation, _split_quotation(claim)))
    texts = (strip_punctuation("\n".join(serialize_source(source).values())) for source in sources)
    return bool(fragments) and any(all(fragment in text for fragment in fragments) for text in texts)


def _find_quoted_passages(claims: Iterable[QuotedClaim], evidence: SourcePassages) -> list[Passage]:
    """Return the distinct passages that `claims` quote at sufficient length to identify them."""
    fragments = (fragment for claim in claims for fragment in _split_quotation(claim))
    return list(dict.fromkeys(passage for fragment in fragments for passage in evidence.find_quotation(fragment)))


def verify_texts(cases: Sequence[tuple[str, Sequence[TextSource]]]) -> list[Verification]:
    """Verify each (text, sources) pair now, with an LLM that must be configured. Call it outside any transaction."""
    task = VerificationTask(TaskContext(NO_CALLBACKS))
    questions = [task.build_question(f"text {n}", {"text": text}, sources) for n, (text, sources) in enumerate(cases)]
    batches = task.build_requests(questions, ON_REQUEST_PURPOSE)
    for request, result in ask_all(batches):
        batch = batches[request]
        checked = task.read(request, result.text, batch) if isinstance(result, LLMAnswer) else []
        for question, (answer, _faults) in zip(batch, checked, strict=False):
            question.answer = answer
        for question in batch:
            question.faults = [NO_ANSWER if isinstance(result, LLMAnswer) else result.why]
    verifications = []
    for (text, sources), question in zip(cases, questions, strict=True):
        verdict = question.answer.get("text", {"errors": question.faults, "support": []})
        errors = find_figure_errors(text, sources) + verdict["errors"]
        verifications.append(Verification(errors, verdict["support"], bool(question.answer)))
    return verifications
