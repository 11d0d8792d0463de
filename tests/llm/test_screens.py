import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse

from aggregator.jobs.models import Alert
from aggregator.spending.models import Budget, Price, Receipt
from digest.admin.llm.spending import spending_card, unknown_card
from digest.llm_tasks import run_llm_tasks
from digest.models import Assessment, Practice, Prompt, Writeup
from tests.support.chat import build_picks, build_verdicts, error, news
from tests.support.rows import make_issue

WRITE = "/admin/model/prompts/write/"


def output(*words):
    call_command(*words, stdout=(out := StringIO()))
    return out.getvalue()


def test_with_no_model_the_pages_say_what_to_do(desk):
    assert "LLM_BASE_URL" in desk.get(reverse("admin:model")).text
    assert "Nothing has been spent" in desk.get(reverse("admin:spending")).text
    assert "A test needs a language model" in desk.get(WRITE).text
    assert spending_card(None) is None


def test_the_connection_test_names_a_bad_key_and_closes_the_breaker_once_it_is_mended(desk, chat):
    chat.whole = lambda *_: error(401, "<b>Bad key</b>")
    page = desk.post(reverse("admin:model_test"), follow=True).text
    assert "refused the API key (401). &lt;b&gt;" in page and "secret-key" not in page
    assert spending_card(None).tone == "bad"
    chat.whole = lambda *_: None
    assert desk.post(reverse("admin:model_test"), follow=True).text.count("answered in") == 2
    assert not Alert.objects.filter(resolved_at=None).exists()


def test_process_tests_the_connection_until_the_model_has_answered(chat, capsys):
    chat.whole = lambda *_: error(401, "Bad key")
    call_command("process")
    assert "refused the API key (401)" in capsys.readouterr().err
    chat.whole = lambda *_: None
    call_command("process")
    call_count = len(chat.calls)
    call_command("process")
    assert len(chat.calls) == call_count and Receipt.objects.filter(state=Receipt.State.ANSWERED).exists()
    assert "401" not in capsys.readouterr().err


def test_a_trial_uses_the_unsaved_prompt_and_changes_nothing(desk, chat):
    item = news("Norvale opens a chip plant")
    page = desk.post(WRITE, {"text": "Be brief on {field}.", "version": 1, "item": item.pk, "try": ""}).text
    assert chat.calls[0].system.startswith("Be brief on Artificial intelligence")
    assert "passed every check" in page and "<br>Norvale opened a chip plant in Oslo on Monday.</p>" in page
    assert (Prompt.current("write").version, Writeup.objects.count(), Receipt.objects.get().purpose) == (1, 0, "trial")


def test_selection_trial_lists_the_picks_by_headline(desk, chat):
    first, second = news("Norvale opens a chip plant"), news("A court fines Halden")
    chat.on["check"] = lambda _: build_picks([2, 1])
    form = {"text": "Pick.", "version": 1, "item": first.pk, "try": ""}
    page = desk.post(reverse("admin:prompt", args=["check"]), form)
    assert [pick["title"] for pick in page.context["picks"]] == [second.title, first.title]
    assert f'{second.title}<div class="desk-muted">Big.' in page.text


def test_every_prompt_can_be_tried(desk, chat):
    item = news("Norvale opens a chip plant in Oslo on Monday")
    for prompt in Prompt.objects.all():
        form = {"text": prompt.text, "version": 1, "item": item.pk, "try": ""}
        assert "passed every check" in desk.post(reverse("admin:prompt", args=[prompt.purpose]), form).text
    assert (len(chat.calls), Assessment.objects.get().model_score) == (Prompt.objects.count(), None)


def test_a_saved_prompt_is_a_new_version_and_a_stale_save_keeps_its_text(desk, chat):
    desk.post(WRITE, {"text": "First wording.", "version": 1})
    page = desk.post(WRITE, {"text": "Second wording.", "version": 1}).text
    assert "saved another version" in page and "Second wording." in page and 'name="version" value="2"' in page
    news()
    run_llm_tasks()
    assert chat.of("write")[0].system.startswith("First wording.")
    assert Receipt.objects.values_list("prompt_version", "model").get(purpose="write") == (2, "cheap")


def test_an_editor_may_look_but_not_change(client, editor):
    client.force_login(editor)
    assert client.get(reverse("admin:spending")).status_code == 200
    assert client.post(WRITE, {"text": "Mine.", "version": 1}).status_code == 403
    assert client.post(reverse("admin:model"), {"review": "on"}).status_code == 403
    assert client.post(reverse("admin:aggregator_budget_add")).status_code == 403


def test_cost_is_shown_by_day_purpose_and_issue_and_exported(desk, chat):
    Price.objects.create(model="strong", input=1000, output=5000)
    Practice.objects.update(review=True)
    news()
    run_llm_tasks()
    make_issue([])
    page = desk.get(reverse("admin:spending"))
    (_, purposes), (_, issues) = page.context["charts"]
    assert (page.context["days"][-1].cost, page.context["unpriced"]) == ("0.20", ["cheap"])
    assert (purposes[0].label, purposes[0].cost, purposes[0].length) == ("Write an entry", "0.20", 100)
    assert [bar.cost for bar in issues] == ["0.00", "0.20"]
    row = json.loads(output("export", "receipts").splitlines()[-2])
    assert [row[name] for name in ("purpose", "model", "state", "tokens", "cost")] == [
        "write",
        "strong",
        "answered",
        120,
        0.2,
    ]


def test_editors_see_an_unknown_call(desk, chat):
    chat.whole = lambda *_: error(504)
    news()
    run_llm_tasks()
    assert "may have been billed" in desk.get(unknown_card(None).url).text
    assert "error (504)" in desk.get(reverse("admin:aggregator_receipt_change", args=[Receipt.objects.get().pk])).text


def test_raising_an_empty_budget_ends_its_alert(desk, chat):
    budget = Budget.objects.create(limit=0, measure="calls", period="month")
    news()
    run_llm_tasks()
    assert "is spent until" in spending_card(None).text
    form = {"account": "model", "limit": 9, "measure": "calls", "period": "month", "kept": 30}
    desk.post(reverse("admin:aggregator_budget_change", args=[budget.pk]), form)
    assert spending_card(None) is None


def test_evaluate_summaries_counts_catches_and_false_alarms(db, tmp_path):
    source = "Norvale opened a plant in Oslo for 300 people."
    labelled = [(source, True), ("Norvale opened 4 plants in Oslo.", True), (source.replace("300", "900"), False)]
    rows = [{"source": source, "summary": summary, "faithful": label, "origin": "x"} for summary, label in labelled]
    (path := tmp_path / "rows.jsonl").write_text("\r\n\r\n".join(map(json.dumps, rows)), "utf-8-sig")
    result = json.loads(output("evaluate", "summaries", str(path), "--json"))
    assert (result["caught_rate"], result["origins"]["x"]["false_alarm_rate"]) == (1, 0.5)
    path.write_text(json.dumps(rows[0]) + '\n{"source": "a"}')
    with pytest.raises(CommandError, match="Line 2"):
        output("evaluate", "summaries", str(path))


def test_evaluate_summaries_verifies_with_the_model_if_asked(default_chat, tmp_path):
    source = "Norvale refused to open a plant in Oslo."
    labelled = [(source, True), (source.replace("refused", "agreed"), False)]
    rows = [{"source": source, "summary": summary, "faithful": label} for summary, label in labelled]
    (path := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)), "utf-8")
    default_chat.on["review"] = lambda part: build_verdicts(part, lambda sentence: "No." * ("agreed" in sentence))
    assert json.loads(output("evaluate", "summaries", str(path), "--json"))["caught"] == len(default_chat.calls) == 0
    result = json.loads(output("evaluate", "summaries", str(path), "--json", "--model"))
    assert (result["caught"], result["false_alarms"], len(default_chat.calls)) == (1, 0, 1)
