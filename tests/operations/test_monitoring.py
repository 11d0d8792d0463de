import logging
import subprocess
import sys

import pytest
from django.core.management import CommandError
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from aggregator.config.logs import RedactingFormatter, redact_secrets
from aggregator.config.mail import parse_route
from aggregator.jobs.alerts import raise_alert
from aggregator.jobs.models import Heartbeat
from aggregator.text.messages import stored_message
from digest.models import Delivery, Subscriber
from digest.operations.doctor import run_checks
from sources.models import Item, Source, Stage
from tests.support.chat import FakeLLM, error
from tests.support.collection import ago, follow
from tests.support.operations import run
from tests.support.product import free_port
from tests.support.readers import make_readers
from tests.support.rows import make_issue, make_item, make_source
from tests.support.web import FakeResponse

TOKEN = "a-token-for-the-metrics"


@pytest.fixture
def busy(db):
    """Two items wait to be grouped and one is set aside; a source and a delivery have failed."""
    source = make_source(failures=2, next_poll_at=ago(hours=-1))
    for fields in ({"first_seen_at": ago(hours=2)}, {}, {"attempts": 3}):
        make_item(source=source, stage=Stage.ASSESSED, **fields)
    make_readers(1)
    Delivery.objects.create(digest=make_issue([]), subscriber=Subscriber.objects.get(), state="failed")


def test_the_status_page_shows_each_backlog_and_retries_what_failed(desk, busy):
    raise_alert("mail", stored_message("%(why)s", why="<b>No</b>"))
    page = desk.get("/admin/status/")
    rows = {row["backlog"].step: (row["backlog"].waiting, row["backlog"].failed) for row in page.context["stages"]}
    assert rows == {
        "collect": (0, 1),
        "read": (0, 0),
        "assess": (0, 0),
        "group": (2, 1),
        "model": (0, 0),
        "deliver": (0, 1),
    }
    assert "2\xa0hours" in page.text and "&lt;b&gt;No" in page.text and "The io workers are not running" in page.text
    for step in rows:
        desk.post("/admin/status/retry/", {"step": step})
    assert list(Item.objects.values_list("stage", "attempts").distinct()) == [(Stage.ASSESSED, 0)]
    assert Source.objects.get().next_poll_at <= timezone.now()
    assert Delivery.objects.get().state == "waiting"


def test_only_an_administrator_sees_the_log_and_only_a_publisher_sends_again(desk, busy, editor, tmp_path):
    (tmp_path / "logs").mkdir()
    (tmp_path / "logs/copydesk.log").write_text("the first line\n" + "filler\n" * 9000 + "the last line\n")
    page = desk.get("/admin/status/").text
    assert "the last line" in page and "the first line" not in page
    desk.force_login(editor)
    assert "the last line" not in desk.get("/admin/status/").text
    assert desk.post("/admin/status/retry/", {"step": "deliver"}).status_code == 403


def test_metrics_need_the_token(client, busy, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = TOKEN
    assert client.get("/metrics", headers={"Authorization": "Bearer wröng"}).status_code == 401
    text = client.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
    values = {(s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(text) for s in f.samples}
    assert (values["copydesk_waiting", "group"], values["copydesk_failed", "deliver"]) == (2, 1)
    assert 7200 <= values["copydesk_oldest_waiting_seconds", "group"] < 7300
    assert (values["copydesk_subscribers", "active"], values["copydesk_cluster_timestamp_seconds", "io"]) == (1, 0)


def test_the_doctor_passes_a_sound_installation_and_sends_no_mail(workers, mail, web, settings):
    settings.LLM_PROVIDERS = (FakeLLM(web).provider,)
    follow(web, [], last_success_at=timezone.now())
    lines = run("doctor").splitlines()
    assert {line[0] for line in lines} == {"✓"} and mail.raw == [] and mail.peers
    assert {line[2:].partition(":")[0] for line in lines} == {
        *("Database", "Disk", "Workers", "Mail", "Embedding model", "Language model", "Clock")
    }


def test_the_doctor_names_each_fix(workers, web, settings, tmp_path):
    settings.EMAIL_ROUTE = parse_route(f"smtp://127.0.0.1:{free_port()}")
    settings.BACKUP_DIR = tmp_path / "unmounted" / "backups"
    settings.LLM_PROVIDERS = ((chat := FakeLLM(web)).provider,)
    chat.whole = lambda call, answers: error(401)
    Heartbeat.objects.filter(process="io").delete()
    # The test's server writes the true date itself, so the gap is put into the age of the copy.
    follow(web, FakeResponse(headers={"Age": 630}), last_success_at=timezone.now())
    bad = {subject: finding.text for subject, finding in run_checks() if finding.verdict == "bad"}
    fixes = {
        "Disk": "COPYDESK_BACKUP_DIR",
        "Workers": "copydesk serve",
        "Mail": "EMAIL_URL",
        "Language model": "LLM_API_KEY",
        "Clock": "by 10 minutes. Turn on time synchronisation",
    }
    assert {subject: fixes[subject] in text for subject, text in bad.items()} == dict.fromkeys(fixes, True)
    with pytest.raises(CommandError, match="Problems to fix: 6"):
        run("doctor")


@pytest.mark.parametrize(
    ("line", "logged"),
    [
        ("POST https://chat.example/hook/abc?sign=1 failed", "POST https://chat.example/*** failed"),
        ("postgres://me:p@ss@db:5432/news", "postgres://db:5432/***"),
        ("Internal Server Error: /unsubscribe/ab.cd/", "Internal Server Error: /unsubscribe/***"),
        ("{'Authorization': 'Bearer abcdefgh', 'api_key': 'abc'}", "{'Authorization': 'Bearer ***', 'api_key': '***'}"),
        ("550 <reader@home.example> unknown", "550 <***@home.example> unknown"),
        ("bad key sk-a1b2c3d4e5f6a7b8c9d0e1f2", "bad key ***"),
        ("login with hunter/two failed for opaquekey", "login with *** failed for ***"),
        ('File "/opt/lib/python3.11/convert_datetimefield_value.py", line 3', None),
        ("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2 is missing", None),
    ],
)
def test_secrets_stay_out_of_the_log(monkeypatch, line, logged):
    monkeypatch.setenv("EMAIL_URL", "smtp://me:hunter%2Ftwo@host")
    monkeypatch.setenv("LLM_API_KEY", "opaquekey")
    assert RedactingFormatter().format(logging.makeLogRecord({"msg": "%s", "args": (line,)})) == (logged or line)


@given(st.text("abcXYZ019:@%-_!", min_size=1), st.text())
def test_no_password_in_an_address_is_logged(password, before):
    assert redact_secrets(f"{before} smtp://me:<{password}>@host").endswith(" smtp://host")


def test_uncaught_errors_reach_the_console_and_the_file(product):
    code = (
        "import django, os, threading; os.environ['DJANGO_SETTINGS_MODULE'] = 'aggregator.settings'; django.setup();"
        "thread = threading.Thread(target=lambda: 1 / 0); thread.start(); thread.join();"
        "raise ValueError(os.environ['SECRET_KEY'])"
    )
    env = product.env | {"SECRET_KEY": "do-not-show"}
    console = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True).stderr
    for text in (console, (product.folder / "data/logs/copydesk.log").read_text()):
        assert "ZeroDivisionError" in text and "ValueError: ***" in text and "do-not-show" not in text
