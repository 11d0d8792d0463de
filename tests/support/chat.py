"""A fake LLM service on loopback, with scripted answers."""

import json

from rapidfuzz import process

from aggregator.llm.profiles import LLMProvider
from aggregator.text.sentences import sentences
from digest.models import Practice
from tests.support.rows import make_assessed, make_story
from tests.support.web import FakeResponse

# Each purpose is recognized by a key that its prompt asks for.
PURPOSE_BY_KEY = {
    "facts": "read",
    "relevant": "screen",
    "relation": "pair",
    "reason": "write",
    "line": "brief",
    "introduction": "introduce",
    "verdicts": "review",
    "picks": "check",
}


def completion(text, input_tokens=100, output_tokens=20, finish_reason="stop"):
    body = {
        "choices": [{"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", "content": text}}],
        "usage": {"prompt_tokens": input_tokens, "completion_tokens": output_tokens},
    }
    return FakeResponse(json.dumps(body), type="application/json")


def error(status, message="No.", **headers):
    return FakeResponse(json.dumps({"error": {"message": message}}), status, "application/json", headers)


class Call:
    def __init__(self, visit):
        self.body = json.loads(visit.body)
        self.model = self.body["model"]
        self.system, self.user = (message["content"] for message in self.body["messages"])
        self.purpose = next((purpose for key, purpose in PURPOSE_BY_KEY.items() if f'\n"{key}":' in self.system), "")
        self.parts = json.loads(self.user)


def build_verdict(number, quotes, error=""):
    return {"number": number, "claims": [{"claim": "A claim", "quote": quote} for quote in quotes], "error": error}


def build_verdicts(part, find_error=lambda sentence: ""):
    """A verifier's answer. It quotes the passage closest to each sentence, and objects where `find_error` does."""
    texts = [text for source in part["sources"] for text in (source.get("headline", ""), source.get("text", ""))]
    passages = [passage for text in texts for passage in sentences(text)]
    verdicts = [
        build_verdict(int(number), [process.extractOne(sentence, passages)[0]], find_error(sentence))
        for number, sentence in part["sentences"].items()
    ]
    return {"verdicts": verdicts}


def build_picks(numbers, same_event=None, top_count=3):
    """A selection of the stories with these numbers. `same_event` has the other numbers for each of them."""
    picks = [
        {"story": n, "same_event": (same_event or {}).get(n, []), "top": i < top_count, "category": "", "why": "Big."}
        for i, n in enumerate(numbers)
    ]
    return {"picks": picks, "cuts": [], "other_events": []}


def score_every_article():
    Practice.objects.update(every_article=True)


def default_answer(purpose, part):
    """The answer of an LLM that only copies from its input."""
    if not isinstance(part, dict):
        return {}
    judgement = {"relevant": "yes", "score": 80, "category": "models"}
    if purpose == "read":
        return judgement | {"tags": [], "companies": [], "facts": []}
    if purpose == "write":
        report = next(report for report in part["reports"] if "text" in report)
        return {"headline": report["headline"], "summary": sentences(report["text"])[0], "reason": ""}
    if purpose == "introduce":
        introduction = " ".join(entry["headline"].rstrip(".") + "." for entry in part["entries"])
        return {"subject": "", "preheader": "", "introduction": introduction}
    if purpose == "review":
        return build_verdicts(part)
    if purpose == "check":
        return build_picks([story["story"] for story in part["stories"]][:30])
    return {
        "screen": judgement,
        "pair": {"relation": "different", "sure": True},
        "brief": {"headline": part.get("headline"), "line": ""},
    }.get(purpose, {"ok": True})


class FakeLLM:
    """`on[purpose](part)` overrides keys in the answer to one question.

    `whole(call, answers)` may return any FakeResponse instead.
    """

    def __init__(self, web, path="/v1"):
        self.calls, self.on, self.whole = [], {}, lambda call, answers: None
        self.url = web.put(f"{path}/chat/completions", self.reply).removesuffix("/chat/completions")
        self.provider = LLMProvider(self.url, "cheap", "strong", "generic", "secret-key")

    def reply(self, visit):
        call = Call(visit)
        self.calls.append(call)
        change = self.on.get(call.purpose, lambda part: {})
        answers = {key: default_answer(call.purpose, part) | change(part) for key, part in call.parts.items()}
        return self.whole(call, answers) or completion(json.dumps(answers, ensure_ascii=False))

    def of(self, purpose):
        return [call for call in self.calls if call.purpose == purpose]


def news(title=None, text="Norvale opened a chip plant in Oslo on Monday. It will employ 300 people.", **fields):
    """An item that is a story of its own, with a middling heuristic score."""
    item = make_assessed(title, text, **{"score": 50, "summary": "The extract."} | fields)
    make_story(item)
    return item
