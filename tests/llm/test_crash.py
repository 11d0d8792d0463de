import subprocess
import threading
from collections import Counter

import pytest
from django.db import IntegrityError, connection

from aggregator.spending.models import Receipt
from digest.llm_tasks import run_llm_tasks
from digest.models import Assessment, Batch, Question
from tests.support.chat import news
from tests.support.databases import own_url
from tests.support.product import MANAGE


@pytest.mark.django_db(transaction=True)
def test_a_worker_killed_mid_call_buys_nothing_twice(chat, product):
    for _ in range(24):
        news()
    hanging, killed = threading.Event(), threading.Event()

    def hang_on_the_second(*_):
        if len(chat.calls) == 2:
            hanging.set()
            killed.wait(60)

    chat.on["screen"], chat.whole = lambda _: {"score": 30}, hang_on_the_second
    env = {"LLM_BASE_URL": chat.url, "LLM_MODEL": "cheap", "LLM_CONCURRENCY": "1"}
    env["DATABASE_URL"] = own_url()
    script = "from digest.llm_tasks import run_llm_tasks; run_llm_tasks()"
    with subprocess.Popen([*MANAGE, "shell", "-v0", "-c", script], env=product.env | env) as worker:
        reached = hanging.wait(90)
        worker.kill()
    killed.set()
    assert reached
    run_llm_tasks()
    asked = Counter(part["headline"] for call in chat.calls for part in call.parts.values())
    assert (len(asked), set(asked.values())) == (24, {1})
    assert list(Receipt.objects.order_by("id").values_list("state", flat=True)) == ["answered", "unknown", "answered"]
    assert Assessment.objects.filter(model_score=30).count() == 16


def test_a_reply_that_was_stored_but_never_used_is_used_after_a_restart(chat):
    chat.on["screen"] = lambda _: {"score": 30}
    news(), news()

    def refuse_scores(execute, sql, *rest):
        if sql.startswith('UPDATE "digest_assessment"'):
            raise IntegrityError("refused")
        return execute(sql, *rest)

    with connection.execute_wrapper(refuse_scores):
        run_llm_tasks()
    assert (Batch.objects.count(), Question.objects.filter(done=False).count()) == (1, 2)
    news()
    run_llm_tasks()
    assert [len(call.parts) for call in chat.calls] == [2, 1]
    assert Assessment.objects.filter(model_score=30).count() == 3
