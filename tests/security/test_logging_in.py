import re
from datetime import timedelta

import pytest
import time_machine
from axes.models import AccessAttempt
from django.core.management import call_command
from django.test import Client
from django.utils import timezone
from django_otp.oath import totp

from aggregator.config.mail import parse_route
from digest.delivery.notifications import mail_notifications
from digest.models import Authenticator, Memo
from tests.support.smtp import MailServer

PASSWORD, NEW = "correct horse", {"new_password1": "battery staple", "new_password2": "battery staple"}
DOORS = ["/admin/login/", "/login/"]


@pytest.fixture(autouse=True)
def clock(editor):
    editor.set_password(PASSWORD)
    editor.save()
    with time_machine.travel(timezone.now().replace(minute=1), tick=False) as clock:
        yield clock


def log_in(client, door="/login/", password=PASSWORD, username="editor", **more):
    return client.post(door, {"username": username, "password": password}, **more)


def is_in(client):
    return "_auth_user_id" in client.session


def code_now():
    return f"{totp(Authenticator.objects.get().bin_key):06}"


@pytest.fixture
def recovery(editor, clock):
    """Turns two-step login on as its user would."""
    client = Client()
    log_in(client)
    client.get("/admin/two-step/")
    codes = client.post("/admin/two-step/", {"code": code_now(), "password": PASSWORD}).context["codes"]
    assert client.get("/admin/").status_code == 200
    clock.shift(30)
    return codes


@pytest.mark.parametrize("door", DOORS)
def test_five_failures_at_either_door_close_both_for_a_while(client, clock, door):
    assert [log_in(client, door, "wrong").status_code for _ in range(5)] == [200] * 4 + [429]
    clock.shift(timedelta(minutes=14))
    assert [log_in(client, each).status_code for each in DOORS] == [429, 429]
    assert log_in(Client(REMOTE_ADDR="127.0.0.2"), door).status_code == 302
    assert not is_in(client)
    clock.shift(timedelta(minutes=2))
    assert log_in(client, door).url == ("/" if door == "/login/" else "/admin/")
    assert "wrong" not in str(list(AccessAttempt.objects.values()))


def test_the_client_is_whom_our_proxy_saw(client, settings):
    settings.TRUSTED_PROXIES = 1
    for n in range(5):
        log_in(client, password="wrong", HTTP_X_FORWARDED_FOR=f"127.0.1.{n}, 2001:db8::{n}")
    assert log_in(client, HTTP_X_FORWARDED_FOR="2001:db8::ff").status_code == 429
    assert log_in(client, password="wrong", username="x" * 999, HTTP_X_FORWARDED_FOR="unknown").status_code == 200
    assert log_in(client, HTTP_X_FORWARDED_FOR="127.0.0.9").status_code == 302


def test_one_client_cannot_try_many_names(client):
    answers = [log_in(client, DOORS[n % 2], username=f"name{n}").status_code for n in range(21)]
    assert answers == [200] * 20 + [429]


@pytest.mark.parametrize("door", DOORS)
def test_neither_door_opens_without_the_code(client, recovery, door):
    assert log_in(client, f"{door}?next=/admin/status/").url == "/login/code/"
    assert not is_in(client)
    code = code_now()
    assert client.post("/login/code/", {"code": f"{code[:3]} {code[3:]}"}).url == "/admin/status/"
    assert is_in(client)
    log_in(again := Client(), door)
    assert again.post("/login/code/", {"code": code}).status_code == 200


def test_a_recovery_code_works_once(recovery):
    for works in (True, False):
        log_in(client := Client())
        client.post("/login/code/", {"code": recovery[0].upper()})
        assert is_in(client) == works


def test_wrong_codes_count_as_failures_and_the_password_does_not_clear_them(client, recovery):
    for _ in range(5):
        log_in(client)
        answer = client.post("/login/code/", {"code": "wrong"})
    assert answer.status_code == client.post("/login/code/", {"code": code_now()}).status_code == 429
    call_command("unlock", "editor", "--two-step-off")
    assert log_in(client).url == "/"


def test_a_code_alone_or_too_late_is_nothing(client, recovery, clock):
    assert client.post("/login/code/", {"code": code_now()}).url == "/login/"
    log_in(client, "/admin/login/")
    clock.shift(301)
    assert client.post("/login/code/", {"code": code_now()}).url == "/admin/login/"


def test_turning_two_step_on_ends_other_sessions(client, request):
    log_in(client)
    request.getfixturevalue("recovery")
    assert client.get("/admin/").status_code == 302


def test_turning_it_off_takes_the_password_and_a_code(client, recovery, editor, clock):
    editor.refresh_from_db()
    client.force_login(editor)
    assert "key" not in client.get("/admin/two-step/").context
    for password, code, left in (("wrong", recovery[0], 1), (PASSWORD, "0", 1), (PASSWORD, recovery[0], 0)):
        clock.shift(5)
        client.post("/admin/two-step/", {"code": code, "password": password})
        assert Authenticator.objects.count() == left


def test_a_mailed_link_sets_a_password_once_and_skips_no_code(client, settings, recovery):
    with MailServer() as server:
        settings.EMAIL_ROUTE = parse_route(server.url)
        pages = {client.post("/reset/", {"email": f"{name}@news.example"}).content for name in ("Editor", "nobody")}
        mail_notifications()
    assert len(pages) == 1
    assert server.recipients == ["editor@news.example"]
    link = re.search(r"http://news.example(/reset/\S+)", server.messages[0].get_body("plain").get_content())[1]
    assert "Your password is changed" in client.post(client.get(link).url, NEW).text
    assert not is_in(client)
    assert "does not work" in Client().get(link).text
    assert log_in(client, password="battery staple").url == "/login/code/"


def test_reset_links_are_few_and_short_lived(client, settings, clock):
    assert "cannot send mail" in client.post("/reset/", {"email": "editor@news.example"}).text
    settings.EMAIL_ROUTE = parse_route("smtp://127.0.0.1:1")
    answers = [client.post("/reset/", {"email": "editor@news.example"}).status_code for _ in range(11)]
    assert (answers, Memo.objects.count()) == ([200] * 10 + [429], 3)
    clock.shift(3601)
    assert "does not work" in client.get(Memo.objects.first().url).text
