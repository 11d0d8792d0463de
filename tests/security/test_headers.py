import os
import runpy
import subprocess
import sys

import pytest

from aggregator.config import security
from tests.support.rows import make_issue


def test_the_deployment_check_is_clean_behind_https():
    env = os.environ | {"COPYDESK_SITE_URL": "https://news.example", "DJANGO_SETTINGS_MODULE": "aggregator.settings"}
    del env["DJANGO_ALLOW_ASYNC_UNSAFE"]
    checked = subprocess.run(
        [sys.executable, "manage.py", "check", "--deploy"], env=env, capture_output=True, text=True
    )
    assert checked.stdout + checked.stderr == "System check identified no issues (2 silenced).\n"


def test_plain_http_is_redirected_except_for_probes(db, client, settings, monkeypatch):
    monkeypatch.setenv("COPYDESK_SITE_URL", "https://news.example")
    for name, value in runpy.run_path(security.__file__).items():
        if name.startswith(("SECURE_", "ALLOWED_")):
            setattr(settings, name, value)
    assert client.get("/healthz", HTTP_HOST="127.0.0.1:8000").status_code == 200
    assert client.get("/all/", HTTP_HOST="127.0.0.1:8000").url == "https://news.example/all/"
    proxied = client.get("/all/", HTTP_HOST="news.example", HTTP_X_FORWARDED_PROTO="https")
    assert proxied["Strict-Transport-Security"] == f"max-age={180 * 86400}"


@pytest.mark.parametrize("path", ["/", "/login/", "/subscribe/", "/nothing", "/feeds/all.xml", "/administer/"])
def test_readers_pages_may_run_no_script(db, client, path):
    policy = client.get(path)["Content-Security-Policy"]
    assert policy.startswith("default-src 'none';")
    assert "script" not in policy and "unsafe" not in policy


def test_admin_and_its_login_page_may_run_only_own_scripts(client, administrator):
    login_policy = client.get("/admin/login/")["Content-Security-Policy"]
    assert "script-src 'self' 'unsafe-eval';" in login_policy
    client.force_login(administrator)
    for path in ("/admin/", "/admin/sources/item/", "/admin/password_change/"):
        assert client.get(path)["Content-Security-Policy"] == login_policy
    preview_policy = client.get("/admin/appearance/")["Content-Security-Policy"]
    assert "frame-ancestors 'self'" in preview_policy and "script" not in preview_policy


@pytest.mark.slow
def test_a_browser_finds_nothing_to_refuse(transactional_db, desk_page, live_server):
    issue, refusals = make_issue(), []
    desk_page.on("console", lambda message: "Content Security" in message.text and refusals.append(message.text))
    for path in ("", "subscribe/", "admin/sources/item/", "admin/digest/topic/add/", f"admin/issues/{issue.pk}/"):
        desk_page.goto(f"{live_server.url}/{path}")
    assert "oklch" in desk_page.evaluate("getComputedStyle(document.body).getPropertyValue('--color-primary-600')")
    desk_page.goto(f"{live_server.url}/admin/delivery/{issue.pk}/mail/")
    assert desk_page.evaluate("getComputedStyle(document.body).margin") == "0px"
    assert refusals == []
