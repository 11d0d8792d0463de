"""The operator's proxy, through real HTTP and SOCKS proxies on loopback."""

import re
import shutil
import socket
import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
import trustme
from django.core.exceptions import ImproperlyConfigured
from huggingface_hub import get_session

from aggregator import http
from aggregator.config import proxy as proxy_config
from aggregator.config.network import parse_networks
from aggregator.config.proxy import read_proxy
from aggregator.http.network_guard import permitted_addresses
from aggregator.llm.embeddings import download
from aggregator.llm.profiles import LLMProvider
from aggregator.llm.transport import CallStatus, send
from tests.support.chat import completion
from tests.support.product import free_port, until
from tests.support.web import FakeResponse, FakeWebServer

PROXY = "socks5://127.0.0.1:7890"


def is_listening(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True


@pytest.fixture(params=["http", "socks5"])
def proxy(request, tmp_path, settings, monkeypatch):
    """Starts a proxy that wants a password. The name localhost stands for a public one, which only it looks up."""
    port = free_port()
    (tmp_path / "conf").write_text(f"Port {port}\nListen 127.0.0.1\nBasicAuth relay sesame\nLogLevel Critical\n")
    command = {
        "http": ["tinyproxy", "-d", "-c", tmp_path / "conf"],
        "socks5": ["microsocks", "-i", "127.0.0.1", "-p", str(port), "-u", "relay", "-P", "sesame"],
    }[request.param]
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    monkeypatch.setattr(proxy_config, "_LOCAL_NAME", re.compile("no name"))
    settings.NETWORKS = parse_networks("localhost")
    settings.PROXY = read_proxy({"all_proxy": f"{request.param}://relay:sesame@127.0.0.1:{port}"})
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        until(lambda: is_listening(port))
        yield process
        process.kill()


def ask(provider):
    """On a thread, as in the product, since a browser test may have left an event loop on this one."""
    with ThreadPoolExecutor() as threads:
        return threads.submit(send, provider, {"model": "any", "messages": []}, 10).result().fate


def by_name(url):
    return url.replace("127.0.0.1", "localhost")


def test_sources_chat_and_the_model_go_through_the_proxy(proxy, web):
    feed = by_name(web.put("/feed", FakeResponse("news")))
    web.put("/v1/chat/completions", completion("Hello"))
    provider = LLMProvider(by_name(web.url("/v1")), "any", "any")
    assert http.get(feed).body == http.post(feed, json={}).body == b"news"
    assert ask(provider) == CallStatus.ANSWERED

    proxy.kill(), proxy.wait()
    with pytest.raises(http.HttpError, match="Is the proxy running"):
        http.get(feed)
    assert ask(provider) == CallStatus.FAILED


def test_a_host_outside_the_networks_is_not_asked_of_the_proxy(proxy, web, settings):
    settings.NETWORKS = parse_networks("127.0.0.2")
    with pytest.raises(http.HttpError, match="outside the networks"):
        http.get(by_name(web.put("/feed", FakeResponse("news"))))
    assert not web.visits


def test_untrusted_request_to_a_pinned_address_verifies_the_host_name(proxy, settings, monkeypatch):
    settings.NETWORKS = parse_networks("public,127.0.0.0/8")
    site, authority = FakeWebServer(), trustme.CA()
    server_context, client_context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.issue_cert("localhost").configure_cert(server_context)
    authority.configure_trust(client_context)
    monkeypatch.setattr("aggregator.http.client._tls", lambda: client_context)
    site.server.socket = server_context.wrap_socket(site.server.socket, server_side=True)
    with site:
        url = by_name(site.put("/page", FakeResponse("news"))).replace("http:", "https:")
        response = http.get(url, is_untrusted=True)
    assert (response.url, response.body) == (url, b"news")


def test_loopback_goes_directly_while_the_proxy_is_down(web, settings):
    settings.PROXY = read_proxy({"all_proxy": f"socks5://127.0.0.1:{free_port()}"})
    web.put("/v1/chat/completions", completion("Hello"))
    assert http.get(web.put("/feed", FakeResponse("news"))).body == b"news"
    assert ask(LLMProvider(web.url("/v1"), "any", "any")) == CallStatus.ANSWERED


def test_the_download_uses_the_proxy(web, settings, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.delenv("HF_ENDPOINT", raising=False)
    monkeypatch.setenv("HF_HUB_DISABLE_XET", "1")
    # The test server acts as the proxy.
    settings.PROXY = read_proxy({"COPYDESK_PROXY": web.url()})
    monkeypatch.setattr(download, "FILES", ())
    download._download("any/model", tmp_path, lambda done, total: None)
    web.put("http://models.example/file", FakeResponse("weights"))
    assert get_session().get("http://models.example/file").text == "weights"


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        *((f"https://{host}/", PROXY) for host in ("outlet.example", "8.8.8.8", "notcorp.example")),
        *((f"http://{host}:11434/", "") for host in ("127.0.0.1", "[::1]", "localhost", "a.localhost.", "127.1")),
        *((f"http://{host}/", "") for host in ("ollama", "192.168.1.5", "host.docker.internal", "wiki.corp.example")),
    ],
)
def test_which_hosts_go_directly(url, expected):
    assert (
        read_proxy({"ALL_PROXY": "socks://127.0.0.1:7890", "no_proxy": "a.example, .corp.example"}).for_url(url)
        == expected
    )


def test_our_own_setting_wins_and_must_be_usable():
    others = {"https_proxy": "proxy.example:3128", "all_proxy": "socks4://proxy.example:1"}
    assert (read_proxy(others).for_https, read_proxy(others).for_http) == ("http://proxy.example:3128", "")
    assert read_proxy(others | {"COPYDESK_PROXY": PROXY}).for_https == PROXY
    with pytest.raises(ImproperlyConfigured):
        read_proxy({"COPYDESK_PROXY": "socks4://proxy.example:1"})


def test_a_look_up_that_a_local_proxy_answered_names_the_cause(monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", ("198.18.0.7", 0))])
    with pytest.raises(http.HttpError, match=r"Clash.*COPYDESK_PROXY"):
        permitted_addresses("outlet.example", parse_networks("public"))
