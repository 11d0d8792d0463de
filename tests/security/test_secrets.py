import re

from django.contrib.auth.models import User

from aggregator.config.llm import read_provider
from aggregator.config.mail import parse_route
from digest.models import Decision
from sources.models import Source
from tests.support.routes import A, routes

INLINE = re.compile(r"<style|<script(?![^>]*\b(?:src=|type=.application/))|<[^<>]*\s(?:style|on[a-z]+)=[\"']")


def filled_in(desk, path, **changes):
    form = desk.get(path).context["adminform"].form
    return {field.name: field.value() for field in form if field.value() not in (None, False)} | changes


def test_no_screen_shows_a_secret_or_needs_inline_code(rows, desk, settings, monkeypatch):
    settings.EMAIL_ROUTE = parse_route("smtp+tls://me:canary@127.0.0.1:1")
    settings.EMAIL_WEBHOOK_SECRET, settings.METRICS_TOKEN = "canary:canary", "canary" * 4
    for name, value in {"BASE_URL": "http://127.0.0.1:1/v1", "API_KEY": "canary", "MODEL": "small"}.items():
        monkeypatch.setenv(f"LLM_{name}", value)
    settings.LLM_PROVIDERS = [read_provider("LLM")]
    User.objects.filter(username="reader").update(password="md5$salted-canary$hashed-canary")
    source, channel = (
        f"/admin/sources/source/{rows.source.pk}/change/",
        f"/admin/digest/channel/{rows.channel.pk}/change/",
    )
    new = {"new_secret": "new-canary", "proxy": rows.source.proxy.replace("me:", "you:")}
    assert desk.post(source, filled_in(desk, source, **new)).status_code == 302
    assert desk.post(channel, filled_in(desk, channel, secret="canary" * 4)).status_code == 302
    assert "canary" not in str(list(Decision.objects.values()))
    paths = [path for name, path, role, _ in routes(rows) if role <= A and name and not name.endswith("_history")]
    pages = {path: desk.get(path).getvalue().decode(errors="replace") for path in paths}
    assert [path for path, page in pages.items() if "canary" in page] == []
    inline = {
        path: INLINE.findall(page)
        for path, page in pages.items()
        if not path.endswith(("/mail/", "/wechat/", "jsi18n/"))
    }
    assert {path: found for path, found in inline.items() if found} == {}


def test_a_masked_proxy_password_survives_saving(rows, desk):
    path = f"/admin/sources/source/{rows.source.pk}/change/"
    assert desk.post(path, filled_in(desk, path, name="Renamed")).status_code == 302
    assert Source.objects.values_list("name", "proxy").get(pk=rows.source.pk) == ("Renamed", rows.source.proxy)
