import pytest
from django.core.management import CommandError

from aggregator.jobs.models import Pause
from digest import llm_tasks
from digest.delivery import sending
from digest.models import Decision
from sources.tasks import fetch_sweep
from tests.support.chat import FakeLLM, news, score_every_article
from tests.support.collection import entry, follow
from tests.support.operations import run
from tests.support.readers import make_readers
from tests.support.rows import make_issue


def turn(client, **switch):
    return client.post("/admin/status/switch/", switch).status_code


def test_paused_collection_asks_no_source(desk, web):
    follow(web, [entry("ferries")])
    turn(desk, pause="collection")
    fetch_sweep()
    with pytest.raises(CommandError, match="Collection is paused"):
        run("fetch", "--all")
    assert web.visits == [] and "Collection" in desk.get("/admin/").text
    turn(desk, resume="collection")
    fetch_sweep()
    assert len(web.visits) == 1
    assert list(Decision.objects.values_list("verb", flat=True)) == ["resume-switch", "pause-switch"]


def test_paused_model_calls_spend_nothing(desk, web, settings):
    settings.LLM_PROVIDERS = ((chat := FakeLLM(web)).provider,)
    score_every_article()
    news()
    turn(desk, pause="model")
    llm_tasks.sweep()
    run("process")
    assert chat.calls == []
    turn(desk, resume="model")
    run("process")
    assert len(chat.of("screen")) >= 1


def test_paused_sending_holds_an_issue_until_it_is_resumed(desk, mail):
    make_readers(2)
    make_issue()
    turn(desk, pause="sending")
    sending.sweep()
    with pytest.raises(CommandError, match="Sending is paused"):
        run("issue", "send")
    assert mail.raw == []
    turn(desk, resume="sending")
    sending.sweep()
    assert len(mail.raw) == 2


def test_only_a_publisher_turns_a_switch(client, editor, publisher):
    client.force_login(editor)
    assert turn(client, pause="sending") == 403 and not Pause.objects.exists()
    client.force_login(publisher)
    assert (turn(client, pause="everything"), turn(client, pause="sending")) == (404, 302)
