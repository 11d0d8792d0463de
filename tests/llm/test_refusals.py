"""What happens when a chat service refuses a request's form, the account or an article, or cuts an answer off."""

import json
from dataclasses import replace

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.urls import reverse

from aggregator.config.llm import read_providers
from aggregator.jobs.models import Alert
from aggregator.llm.gateway import LLMAnswer, LLMRequest, ask
from aggregator.spending.models import Breaker, Receipt
from aggregator.text.messages import render_message
from digest.llm.prompt_preview import check_llm_connections
from digest.llm_tasks import run_llm_tasks
from digest.models import Assessment, Question, Writeup
from tests.support.chat import completion, error, news
from tests.support.web import FakeResponse


def request(number=1, **fields):
    return LLMRequest("screen", f"item {number}", 1, "Answer in JSON.", '{"k": {}}', {}, 50, **fields)


def reply(status, body):
    return FakeResponse(json.dumps(body), status, "application/json")


def refuse(chat, text, refusal, model="cheap"):
    """The server refuses every request for this model that has the text in it."""
    chat.whole = lambda call, _: call.model == model and text in json.dumps(call.body) and refusal


@pytest.mark.parametrize(
    ("profile", "text", "refusal", "kept"),
    [
        ("generic", "json_object", reply(400, {"error": "response_format.type is not allowed"}), "json_schema"),
        ("generic", "response_format", error(400, "JSON mode is not available"), "temperature"),
        ("generic", "temperature", error(400, "`temperature` is deprecated for this model."), "json_object"),
        ("generic", "temperature", reply(400, {"error": {"message": "No.", "param": "temperature"}}), "json_object"),
        ("generic", "max_tokens", error(400, "Unsupported parameter: max_tokens"), "max_completion_tokens"),
        ("deepseek", "thinking", error(400, "invalid thinking: only type=enabled is allowed"), '"max_tokens": 4050'),
        ("qwen", "enable_thinking", reply(422, {"detail": [{"loc": ["body", "enable_thinking"]}]}), "json_object"),
        ("llama.cpp", "json_schema", error(500, "JSON schema conversion failed"), "json_object"),
        ("ollama", "reasoning_effort", error(400, 'invalid think value: "none"'), "json_schema"),
    ],
)
def test_a_refused_field_is_given_up_for_that_model_and_not_sent_again(chat, settings, profile, text, refusal, kept):
    settings.LLM_PROVIDERS = (replace(chat.provider, profile=profile),)
    refuse(chat, text, refusal)
    assert isinstance(ask(request()), LLMAnswer)
    chat.calls.clear()
    assert isinstance(ask(request(2)), LLMAnswer) and isinstance(ask(request(3, strong=True)), LLMAnswer)
    cheap, strong = (json.dumps(call.body) for call in chat.calls)
    assert kept in cheap and text in strong


def test_fields_that_no_error_names_are_omitted_after_three_refusals(chat):
    refuse(chat, "response_format", error(400, "参数有误"))
    assert all(isinstance(ask(request(number)), LLMAnswer) for number in range(5))
    assert ["response_format" in call.body for call in chat.calls] == [True, False] * 3 + [False] * 2


@pytest.mark.parametrize(
    ("refusal", "is_recognised"),
    [
        (reply(400, {"error": {"message": "Refused.", "code": "data_inspection_failed"}}), True),
        (error(400, "Content Exists Risk"), True),
        (error(400, "输入可能包含敏感内容"), True),
        (error(403, 'The model requires moderation. Your input was flagged for "violence".'), True),
        (reply(200, {"base_resp": {"status_code": 1026, "status_msg": "input new_sensitive"}}), True),
        (error(400, "We decline this text."), False),
    ],
)
def test_one_moderation_refusal_changes_no_later_request(chat, settings, refusal, is_recognised):
    settings.LLM_PROVIDERS = (replace(chat.provider, profile="qwen"),)
    chat.whole = lambda *_: len(chat.calls) == 1 and refusal
    assert getattr(ask(request()), "rejected", False) == is_recognised
    assert isinstance(ask(request(2)), LLMAnswer)
    assert chat.calls[-1].body == chat.calls[0].body and not Alert.objects.exists()


def test_thinking_tokens_reported_only_in_the_total_are_counted(chat):
    usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 920}
    chat.whole = lambda *_: reply(200, {"choices": [{"message": {"content": "{}"}}], "usage": usage})
    receipt = ask(request()).receipt
    assert (receipt.input_tokens, receipt.output_tokens) == (100, 820)


def test_a_server_that_refuses_every_optional_field_scores_all_articles_with_no_alert(chat, settings):
    settings.LLM_PROVIDERS = (replace(chat.provider, profile="deepseek"),)

    def strict(call, answers):
        extra = sorted(set(call.body) - {"model", "messages", "max_tokens"})
        return extra and error(400, f"Unknown field {extra[0]}")

    chat.whole, chat.on["screen"] = strict, lambda _: {"score": 30}
    for _ in range(20):
        news()
    run_llm_tasks()
    assert list(Assessment.objects.values_list("model_score", flat=True)) == [30] * 20
    assert not Alert.objects.exists() and Receipt.objects.count() == len(chat.calls)


def test_a_refused_article_changes_no_later_request(chat):
    chat.whole = lambda *_: error(400, "This text about temperature is not allowed")
    ask(request())
    chat.whole = lambda *_: None
    ask(request(2))
    assert chat.calls[-1].body == chat.calls[0].body


def test_the_desk_shows_refused_fields_and_a_connection_test_tries_them_again(chat, desk):
    refuse(chat, "temperature", error(400, "No temperature"))
    ask(request())
    assert "temperature" in desk.get(reverse("admin:model")).text
    chat.whole = lambda *_: None
    check_llm_connections(), ask(request(2))
    assert "temperature" in chat.calls[-1].body and "temperature" not in desk.get(reverse("admin:model")).text


def test_no_article_is_given_up_while_every_call_is_refused(chat):
    chat.on["screen"] = lambda _: {"score": 30}
    news(), run_llm_tasks()
    chat.whole = lambda *_: error(400)
    news(), news(), run_llm_tasks(), run_llm_tasks()
    assert Question.objects.filter(done=False).count() == 2
    chat.whole = lambda *_: None
    run_llm_tasks()
    assert list(Assessment.objects.values_list("model_score", flat=True)) == [30] * 3


QUOTA = {"error": {"message": "You exceeded your current quota.", "code": "insufficient_quota"}}


@pytest.mark.parametrize(
    ("profile", "refusal", "said", "alert"),
    [
        ("qwen", reply(400, {"error": {"message": "Access denied.", "code": "Arrearage"}}), "out of credit", True),
        ("qwen", reply(429, QUOTA), "slow down", False),
        ("openai", reply(429, QUOTA), "out of credit", True),
        ("generic", reply(400, [{"error": {"code": 400, "message": "API key not valid."}}]), "the API key", True),
        ("generic", reply(400, [{"error": {"message": "Please pass a valid API key"}}]), "the API key", True),
        ("generic", error(400, "Your credit balance is too low."), "out of credit", True),
        ("generic", error(400, "You have reached your specified API usage limits."), "out of credit", True),
        ("generic", error(403, "Budget limit exceeded"), "out of credit", True),
        ("generic", error(403, "Forbidden"), "the API key", True),
        ("generic", error(402, "Insufficient credits"), "out of credit", True),
        ("generic", FakeResponse("{}", 402, headers={"Retry-After": "5"}), "slow down", False),
        ("generic", error(429, "余额不足，请充值。"), "out of credit", True),
    ],
)
def test_account_faults_are_told_from_throttling_whatever_their_status(chat, profile, refusal, said, alert):
    chat.whole = lambda *_: refusal
    assert said in render_message(ask(request(), [replace(chat.provider, profile=profile)]).why)
    assert (len(chat.calls), Alert.objects.exists(), bool(Breaker.objects.get().open_until)) == (1, alert, True)


def provider_from(monkeypatch, url="http://llm.example/v1", model="m", **env):
    for name, value in ({"LLM_BASE_URL": url, "LLM_MODEL": model} | env).items():
        monkeypatch.setenv(name, value)
    return read_providers()[0]


@pytest.mark.parametrize(
    ("url", "model", "fields"),
    [
        ("https://api.anthropic.com/v1", "any", {"response_format": None, "temperature": None}),
        ("https://api.minimax.cn/v1", "any", {"reasoning_split": True}),
        ("https://api.moonshot.cn/v1", "kimi-k2.6", {"thinking": {"type": "disabled"}}),
        ("https://api.moonshot.cn/v1", "kimi-k2.7-code", {"thinking": None}),
        ("https://api.moonshot.ai/v1", "kimi-k3", {"thinking": None, "reasoning_effort": "low"}),
        ("https://open.bigmodel.cn/api/paas/v4", "glm-4.7", {"thinking": {"type": "disabled"}}),
        ("https://api.z.ai/api/paas/v4", "GLM-5.3", {"thinking": None, "reasoning_effort": "low"}),
    ],
)
def test_known_services_get_no_field_that_they_refuse(monkeypatch, url, model, fields):
    body = provider_from(monkeypatch, url, model).body(False, "", "", {}, 50)
    assert {name: body.get(name) for name in fields} == fields


def test_lm_studio_is_known_by_its_port(monkeypatch):
    body = provider_from(monkeypatch, "http://localhost:1234/v1").body(False, "", "", {}, 50)
    assert body["response_format"]["type"] == "json_schema"


def test_a_setting_adds_replaces_and_removes_request_fields(chat, monkeypatch):
    extra = '{"top_k": 20, "temperature": null, "max_tokens": 9000}'
    chat.whole = lambda *_: FakeResponse(status=0)
    ask(request(), [provider_from(monkeypatch, chat.url, LLM_EXTRA_BODY=extra)])
    body = chat.calls[0].body
    assert (body["top_k"], "temperature" in body, body["max_tokens"]) == (20, False, 9000)
    assert Receipt.objects.get().output_tokens == 9000, "the budget reserves the raised limit"


@pytest.mark.parametrize("extra", ["top_k=20", "[1]", '{"messages": null}', '{"stream": true}', '{"max_tokens": "x"}'])
def test_bad_extra_fields_stop_start_up_with_the_settings_name(monkeypatch, extra):
    with pytest.raises(ImproperlyConfigured, match="LLM_EXTRA_BODY"):
        provider_from(monkeypatch, LLM_EXTRA_BODY=extra)


def test_an_answer_cut_off_by_its_length_is_reported_as_such(chat, desk):
    cut_off = completion("<think>First I should", finish_reason="length")
    chat.whole = lambda call, _: call.purpose not in ("screen", "read") and cut_off
    news(), run_llm_tasks()
    assert "cut off" in render_message(Writeup.objects.get().flags[0])
    assert "cut off" in render_message(Receipt.objects.first().error)
    assert "3 answers were cut off" in desk.get(reverse("admin:model")).text
    assert all("cut off" in render_message(probe.fault) for probe in check_llm_connections())
