import json
import socket
import threading
import time
from contextlib import suppress
from dataclasses import replace

import pytest
from django.core.exceptions import ImproperlyConfigured
from hypothesis import given
from hypothesis import strategies as st

from aggregator.config.llm import read_providers
from aggregator.jobs.models import Alert
from aggregator.llm.gateway import LLMAnswer, LLMRequest, ask, ask_all
from aggregator.llm.profiles import LLMProvider, profile_for
from aggregator.llm.responses import answers_by_id
from aggregator.llm.responses import parse_completion as read_completion
from aggregator.spending.errors import DenialCause
from aggregator.spending.models import Budget, Receipt
from aggregator.text.messages import render_message
from tests.support.chat import FakeLLM, completion, error
from tests.support.product import free_port
from tests.support.web import FakeResponse


def request(number=1, **fields):
    return LLMRequest("screen", f"item {number}", 1, "Answer in JSON.", f'{{"k{number}": {{}}}}', {}, 50, **fields)


def states():
    return list(Receipt.objects.order_by("id").values_list("state", flat=True))


def test_an_answer_is_stored_raw_and_never_bought_twice(chat):
    chat.whole = lambda *_: completion("<think>Hm.</think>\nYes", 31, 7)
    assert [ask(request()).text for _ in range(2)] == ["Yes", "Yes"]
    receipt = Receipt.objects.get()
    assert (len(chat.calls), receipt.model, receipt.input_tokens, receipt.output_tokens) == (1, "cheap", 31, 7)
    assert "<think>" in receipt.reply


def test_a_bad_key_opens_the_breaker_at_once_and_is_not_repeated_to_editors(chat):
    chat.whole = lambda *_: error(401, "Incorrect key: secret-key")
    assert render_message(ask(request()).why) == "The service refused the API key (401). Incorrect key: …"
    assert ask(request(2)).cause == DenialCause.BREAKER
    assert (len(chat.calls), states(), Alert.objects.count()) == (1, ["failed"], 1)


def test_429_pauses_for_as_long_as_asked_without_an_alert(chat):
    chat.whole = lambda *_: error(429, **{"Retry-After": "600"})
    ask(request())
    declined = ask(request(2))
    assert 595 < (declined.until - Receipt.objects.get().sent_at).total_seconds() < 660
    assert not Alert.objects.exists()


@pytest.mark.parametrize(
    ("reply", "state"),
    [
        (error(500), "failed"),
        (error(413), "failed"),
        (error(200), "failed"),
        (FakeResponse('{"choices": null, "base_resp": {"status_code": 1002, "status_msg": "Busy"}}'), "failed"),
        (error(504), "unknown"),
        (FakeResponse(status=0), "unknown"),
        (FakeResponse("<html>Gateway</html>", type="text/html"), "unknown"),
        (FakeResponse('{"choices": null}'), "unknown"),
        (FakeResponse('{"choi', headers={"Content-Length": 900}), "unknown"),
        (FakeResponse("x" * 1_100_000), "unknown"),
    ],
)
def test_a_failure_reaches_the_server_once_and_says_whether_it_may_be_billed(chat, reply, state):
    chat.whole = lambda *_: reply
    assert not isinstance(ask(request()), LLMAnswer)
    assert (len(chat.calls), states()) == (1, [state])


def test_a_refused_connection_was_not_billed(chat):
    ask(request(), [replace(chat.provider, base_url=f"http://127.0.0.1:{free_port()}/v1")])
    assert states() == ["failed"]


def test_the_deadline_is_for_the_whole_of_an_answer_that_drips(chat, settings):
    settings.LLM_DEADLINE = 0.5

    def drip():
        with listener.accept()[0] as client, suppress(OSError):
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 200\r\n\r\n")
            for _ in range(200):
                client.sendall(b" ")
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, daemon=True).start()
        slow = replace(chat.provider, base_url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        assert "No whole answer came within" in render_message(ask(request(), [slow, chat.provider]).why)
        assert ask(request(), [slow, chat.provider]).cause == DenialCause.IN_DOUBT
    assert (states(), chat.calls) == (["unknown"], [])


def test_the_fallback_answers_and_its_answer_outlasts_the_outage(chat, web, settings):
    spare = FakeLLM(web, "/spare")
    settings.LLM_PROVIDERS = (chat.provider, spare.provider)
    chat.whole = lambda *_: error(503)
    assert isinstance(ask(request()), LLMAnswer)
    chat.whole = lambda *_: error(401)
    assert all(isinstance(ask(request(number)), LLMAnswer) for number in (1, 2, 3))
    assert (len(chat.calls), len(spare.calls)) == (2, 3)


def test_three_calls_are_under_way_at_a_time(chat):
    together = threading.Barrier(3, timeout=20)
    chat.whole = lambda *_: together.wait() and None
    under_way = []

    def requests():
        for number in range(6):
            under_way.append(Receipt.objects.filter(state="sent").count())
            yield request(number)

    assert [type(result) for _, result in ask_all(requests())] == [LLMAnswer] * 6
    assert max(under_way) == 2


def test_parallel_calls_stop_at_the_budget(chat):
    Budget.objects.create(limit=4, measure="calls", period="month", kept=0)
    results = [result for _, result in ask_all(map(request, range(9)))]
    assert (len(chat.calls), sum(isinstance(result, LLMAnswer) for result in results)) == (4, 4)


def test_missing_usage_is_estimated(chat):
    chat.whole = lambda *_: FakeResponse('{"choices": [{"message": {"content": "Yes"}}]}')
    receipt = ask(request()).receipt
    assert receipt.input_tokens > 20 and receipt.output_tokens > 0


@pytest.mark.parametrize(
    ("url", "has", "lacks"),
    [
        ("https://api.openai.com/v1", {"max_completion_tokens": 4050}, {"temperature", "max_tokens"}),
        (
            "https://api.deepseek.com",
            {"thinking": {"type": "disabled"}, "response_format": {"type": "json_object"}},
            (),
        ),
        ("https://dashscope.aliyuncs.com/compatible-mode/v1", {"enable_thinking": False}, ()),
        ("https://api.moonshot.cn/v1", {"max_completion_tokens": 4050}, {"temperature"}),
        ("https://api.minimax.io/v1", {"reasoning_split": True}, {"response_format"}),
        ("http://localhost:11434/v1", {"max_tokens": 50}, {"max_completion_tokens"}),
        ("https://notopenai.com/v1", {"response_format": {"type": "json_object"}}, {"thinking"}),
    ],
)
def test_each_service_is_spoken_to_in_its_dialect(url, has, lacks):
    body = LLMProvider(url, "a", "b", profile_for(url)).body(False, "", "", {}, 50)
    assert {name: body[name] for name in has} == has
    assert not set(lacks) & set(body)


@pytest.mark.parametrize(
    ("env", "named"),
    [
        ({"LLM_BASE_URL": "api.example/v1"}, "LLM_BASE_URL"),
        ({"LLM_MODEL": ""}, "LLM_MODEL"),
        ({"LLM_PROFILE": "other"}, "llama.cpp"),
        ({"LLM_API_KEY": "钥匙"}, "LLM_API_KEY"),
        ({"LLM_FALLBACK_BASE_URL": "http://spare.example"}, "LLM_FALLBACK_MODEL"),
    ],
)
def test_a_bad_setting_names_its_fix(monkeypatch, env, named):
    for name, value in ({"LLM_BASE_URL": "http://llm.example/v1", "LLM_MODEL": "m"} | env).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=named):
        read_providers()


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ('Sure!\n```json\n{"results": {"ka": {"n": 1}, "kb": {"n": 2}}}\n```', {"ka": {"n": 1}, "kb": {"n": 2}}),
        ('{"ka": {"n": 1}, "kb": {"n": 9', {"ka": {"n": 1}}),
        ('{"ka": {"n": }, "kb": {"n": 2}}', {"kb": {"n": 2}}),
        ('{"ka": {"n": 1}, "ka": {"n": 2}, "kc": {"n": 3}}', {}),
        ('[{"n": 1}, {"n": 2}]', {}),
        (json.dumps({"ka": {"n": '"kb": {"n": 0}'}}), {"ka": {"n": '"kb": {"n": 0}'}}),
    ],
)
def test_each_member_of_a_reply_is_read_alone(text, found):
    assert answers_by_id(text, ["ka", "kb"]) == found


@given(st.dictionaries(st.sampled_from(["ka", "kb", "kc"]), st.fixed_dictionaries({"n": st.integers()})), st.data())
def test_a_truncated_reply_never_gives_a_wrong_value(answers, data):
    text = json.dumps(answers)
    found = answers_by_id(text[: data.draw(st.integers(0, len(text)))], ["ka", "kb", "kc"])
    assert all(answers[key] == value for key, value in found.items())


def test_reasoning_that_never_ends_is_no_answer():
    assert read_completion(completion('<think>Perhaps {"ka": {"n": 1}}').body).text == ""
