"""Fake external services on loopback: feeds, an LLM and a mail server, each of which can be made to fail."""

import random
import threading
import time
from collections import Counter, deque
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from invented_news import invent_article

from tests.support.smtp import MailServer
from tests.support.web import FakeResponse, FakeWebServer, rss

FEEDS = 8
MODEL_DEADLINE = 6
SERVICE_FAULTS = {
    "feed": ["hangs", "answers 500", "answers 429", "hangs up", "breaks off"],
    "model": ["hangs", "answers 500", "answers 429", "hangs up", "answers 401"],
    "mail": ["hangs", "answers 421", "answers 450", "hangs up", "answers 451"],
}
# Longer than the product waits for each.
LONG_HANG = {"feed": 35, "model": MODEL_DEADLINE + 1, "mail": 122}


@dataclass
class ServiceFault:
    kind: str
    requests: int
    met: bool = False


@dataclass
class Call:
    body: bytes
    at: float
    answered: bool = False
    # A process was killed while the answer was on its way to the database.
    interrupted: bool = False


class FakeServices(ExitStack):
    def __init__(self, machine, seed, long_hangs):
        super().__init__()
        self.machine, self.rng, self.lock = machine, random.Random(seed), threading.Lock()
        self.long_hangs = dict(LONG_HANG) if long_hangs else {}
        self.mishaps, self.met = {service: deque() for service in SERVICE_FAULTS}, Counter()
        self.entries, self.served, self.calls, self.events = [[] for _ in range(FEEDS)], set(), [], 0
        self.sites = [self.enter_context(FakeWebServer(f"127.0.1.{number + 1}")) for number in range(FEEDS)]
        self.feeds = [site.put("/feed", partial(self._feed, number)) for number, site in enumerate(self.sites)]
        self.model_site, self.mail = self.enter_context(FakeWebServer()), self.enter_context(MailServer())
        self.mail.at_data = self._message
        self.awaited, self.arrived, self.go_on = "", threading.Event(), threading.Event()
        self.env = {
            "EMAIL_URL": self.mail.url,
            "EMAIL_FROM": "desk@news.example",
            "LLM_BASE_URL": self.model_site.url("/v1"),
            "LLM_MODEL": "scripted",
            "LLM_DEADLINE": str(MODEL_DEADLINE),
        }

    def open_model(self):
        """Starts the fake LLM. Call it after Django is set up."""
        from tests.support.chat import FakeLLM

        self.chat = FakeLLM(self.model_site)
        self.model_site.put("/v1/chat/completions", self._model)

    def publish(self, count, mark=""):
        """One entry in five is in two feeds, and the first feed gives only teasers."""
        for event in range(self.events, self.events + count):
            home, other = self.rng.sample(range(FEEDS), 2)
            title, paragraphs = invent_article(event, paragraphs=3)
            text = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
            page = FakeResponse(
                f"<html><title>{title}</title><body><article>{text}</article></body></html>", type="text/html"
            )
            entry = {
                "title": f"{title} {mark}".strip(),
                "link": self.sites[home].put(f"/news/{event}", page),
                "description": text if home else paragraphs[0],
                "pubDate": self.machine.now(),
            }
            for feed in [home, other][: 1 + (event % 5 == 0)]:
                self.entries[feed].insert(0, entry)
        self.events += count

    def await_request(self, service):
        """The next request to this service sets `arrived`, and is held until `go_on`."""
        self.arrived.clear()
        self.go_on.clear()
        self.awaited = service

    def note_kill(self):
        for call in self.calls[-20:]:
            call.interrupted |= time.monotonic() - call.at < MODEL_DEADLINE

    def _meet(self, service):
        """What goes wrong with this request, if anything."""
        if self.awaited == service:
            self.arrived.set()
            self.go_on.wait(2)
        with self.lock:
            if not (waiting := self.mishaps[service]):
                return ""
            mishap = waiting[0]
            self.met[f"{service} {'hangs' if mishap.kind == 'hangs' else 'fails'}"] += not mishap.met
            mishap.met, mishap.requests = True, mishap.requests - 1
            if not mishap.requests or mishap.kind == "hangs":
                waiting.popleft()
        if mishap.kind == "hangs":
            time.sleep(self.long_hangs.pop(service, 1.5))
        return mishap.kind

    def _feed(self, number, visit):
        entries = list(self.entries[number])
        body = rss(entries, f"Outlet {number}")
        if (mishap := self._meet("feed")) == "breaks off":
            return FakeResponse(body[: len(body) // 2], headers={"Content-Length": len(body)})
        if mishap:
            return _error_reply(mishap)
        self.served.update((entry["link"], self.feeds[number]) for entry in entries)
        return FakeResponse(body)

    def _model(self, visit):
        self.calls.append(call := Call(visit.body, time.monotonic()))
        if mishap := self._meet("model"):
            return _error_reply(mishap)
        reply = self.chat.reply(visit)
        call.answered = True
        return reply

    def _message(self, address):
        if mishap := self._meet("mail"):
            return f"{mishap[-3:]} 4.3.0 Try again later" if mishap.startswith("answers") else "drop"
        return None


def _error_reply(mishap):
    return FakeResponse(status=int(mishap[-3:]) if mishap.startswith("answers") else 0, headers={"Retry-After": 60})
