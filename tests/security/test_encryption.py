"""Secrets are encrypted in the database and in backups, and losing the key loses nothing else."""

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone
from django_otp.oath import totp
from hypothesis import given
from hypothesis import strategies as st

from aggregator.encryption import decrypt, encrypt
from aggregator.text.messages import render_message
from digest.delivery.send_test import send_test_to_channel
from digest.editorial import two_factor
from digest.models import Authenticator, Channel, Decision, Edition
from digest.operations.monitor import check_and_alert
from sources.models import Source
from tests.security.test_secrets import filled_in
from tests.support.collection import entry, error_of, follow
from tests.support.operations import delete_all_rows, every_row, run


@pytest.fixture
def source(db, web):
    return follow(web, [entry("ferries")], name="Members' feed", secret="X-Key: sesame-header")


@pytest.fixture
def channel(db, web):
    hook = {"url": web.url("/hook/sesame-hook"), "secret": "sesame-signing"}
    return Channel.objects.create(name="Newsroom", service="feishu", edition=Edition.main(), **hook)


@pytest.fixture
def recovery_codes(editor):
    editor.set_password("an invented password")
    editor.save()
    device = two_factor.pending_device(editor, afresh=True)
    return two_factor.turn_on(editor, device, f"{totp(device.bin_key):06}")


def whole_database():
    with connection.cursor() as cursor:
        rows = []
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            rows += cursor.fetchall()
    return str(rows)


@given(st.text())
def test_any_text_decrypts_to_itself(text):
    assert decrypt(encrypt(text)) == text


def test_neither_the_database_nor_a_backup_holds_a_secret(source, channel, recovery_codes, tmp_path):
    Source.objects.update(proxy="http://relay:sesame-proxy@proxy.example:3128")
    run("backup", file := tmp_path / "copy.jsonl")
    stored = whole_database() + file.read_text("utf-8")
    secrets = ["sesame", Authenticator.objects.get().bin_key.hex(), *recovery_codes]
    assert "Newsroom" in stored and [secret for secret in secrets if secret in stored] == []


def test_accepting_a_new_address_keeps_the_secret_out_of_the_history(desk, source):
    Source.objects.update(suggested_url="http://new.example/feed")
    desk.post(f"/admin/sources/source/{source.pk}/do/", {"do": "move"})
    assert Source.objects.get().secret == "" and "sesame" not in whole_database()
    desk.post("/admin/undo/", {"decisions": Decision.objects.first().pk})
    assert Source.objects.get().url == source.url


def test_a_backup_restores_without_its_key_and_the_secrets_return_with_it(source, channel, settings, tmp_path):
    settings.BACKUP_DIR, key, before = tmp_path, settings.SECRET_KEY, every_row()
    run("backup", file := tmp_path / "copy.jsonl")
    delete_all_rows()
    settings.SECRET_KEY = "a new installation's key"
    said = run("restore", file)
    assert "sources again: Members' feed" in said and "channels again: Newsroom" in said
    assert every_row()["digest.channel"] == [before["digest.channel"][0] | {"url": "••••", "secret": "••••"}]
    Channel.objects.get().save()
    settings.PREVIOUS_SECRET_KEY = key
    assert "SECRET_KEY" not in run("migrate")
    settings.PREVIOUS_SECRET_KEY = ""
    assert (Source.objects.get().secret, Channel.objects.get().url) == (source.secret, channel.url)


def test_without_the_key_nothing_is_sent_and_the_desk_asks_for_the_secrets(
    client, administrator, source, channel, web, settings
):
    settings.SECRET_KEY = "another key"
    client.force_login(administrator)
    assert "Type it again" in error_of(source)
    assert "Type it again" in render_message(send_test_to_channel(Channel.objects.get()).detail)
    assert web.visits == []
    check_and_alert(timezone.now())
    today = client.get("/admin/").text
    assert "sources again: Members" in today and "channels again: Newsroom" in today

    path = f"/admin/digest/channel/{channel.pk}/change/"
    assert client.post(path, filled_in(client, path, url=channel.url, secret="")).status_code == 200
    assert client.post(path, filled_in(client, path, url=channel.url, secret="", forget_secret="on")).status_code == 302
    path = f"/admin/sources/source/{source.pk}/change/"
    assert client.post(path, filled_in(client, path, new_secret="X-Key: typed again")).status_code == 302
    assert error_of(source) == "" and web.visits[-1].headers["X-Key"] == "typed again"
    check_and_alert(timezone.now())
    assert "SECRET_KEY" not in client.get("/admin/").text


def test_without_the_key_a_recovery_code_still_logs_in(recovery_codes, settings):
    settings.SECRET_KEY, client = "another key", Client()
    page = client.post("/login/", {"username": "editor", "password": "an invented password"}, follow=True)
    assert "Use a recovery code" in page.text and "_auth_user_id" not in client.session
    client.post("/login/code/", {"code": recovery_codes[0]})
    assert client.get("/admin/").status_code == 200
    client.post("/admin/two-step/", {"code": recovery_codes[1], "password": "an invented password"})
    assert not Authenticator.objects.exists()
