import gzip
import socket
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from datetime import timedelta
from ipaddress import ip_address

import pytest
import trustme
from django.core.exceptions import ImproperlyConfigured

from aggregator import http
from aggregator.config.network import parse_networks
from tests.support.collection import NOW
from tests.support.product import free_port
from tests.support.web import FakeResponse, FakeWebServer


def failure(call, *args, **kwargs):
    with pytest.raises(http.HttpError) as caught:
        call(*args, **kwargs)
    return caught.value


def redirect(target, status=302, **headers):
    return FakeResponse(status=status, headers={"Location": target, **headers})


@pytest.mark.parametrize(
    "address",
    [
        *(
            "127.0.0.1",
            "10.1.2.3",
            "192.168.0.9",
            "169.254.1.1",
            "100.64.0.1",
            "224.0.0.1",
            "0.0.0.0",
            "::1",
            "fe80::1",
        ),
        *("::ffff:10.0.0.1", "::ffff:100.64.0.1", "64:ff9b::a00:1", "2002:7f00:1::", "ff02::1", "::7f00:1"),
    ],
)
def test_an_address_that_is_not_public_is_not_allowed_by_default(address):
    assert not parse_networks("").allows(ip_address(address))


def test_networks_hold_public_ranges_and_names():
    networks = parse_networks(" Public, 10.1.0.0/16 ,rsshub, 192.168.0.9")
    assert [networks.allows(ip_address(a)) for a in ("93.184.0.1", "10.1.2.3", "10.2.0.1", "192.168.0.9")] == [
        True,
        True,
        False,
        True,
    ]
    assert networks.lists("RSSHub.")
    assert not parse_networks("10.0.0.0/8").allows(ip_address("93.184.0.1"))


@pytest.mark.parametrize("text", ["10.0.0.0/99", "10.0.0.300"])
def test_a_bad_setting_names_the_fix(text):
    with pytest.raises(ImproperlyConfigured, match="as in"):
        parse_networks(text)


def test_a_redirect_cannot_leave_the_networks(web, other_web, settings):
    settings.NETWORKS = parse_networks("127.0.0.1")
    error = failure(http.get, web.put("/out", redirect(other_web.put("/in", FakeResponse("inside")))))
    assert error.refused and "127.0.0.2 is outside" in str(error)
    assert other_web.visits == []


def test_a_name_is_judged_by_what_it_resolves_to_unless_it_is_listed(web, settings):
    url = web.put("/", FakeResponse("hello")).replace("127.0.0.1", "localhost")
    for networks in ("public", "127.0.0.0/8"):
        settings.NETWORKS = parse_networks(networks)
        assert failure(http.get, url).refused
    assert web.visits == []
    settings.NETWORKS = parse_networks("localhost")
    assert http.get(url).body == b"hello"


@pytest.mark.parametrize("url", ["file:///feed.xml", "ftp://127.0.0.1/", "http://", "http://127.0.0.1:99999/", "feed"])
def test_only_web_addresses_are_fetched(url):
    assert "not a web address" in str(failure(http.get, url))


def test_five_redirects_are_followed_and_six_are_not(web):
    web.put("/0", FakeResponse("there"))
    for step in range(1, 7):
        web.put(f"/{step}", redirect(f"/{step - 1}"))
    assert http.get(web.url("/5")).body == b"there"
    assert "more than 5 times" in str(failure(http.get, web.url("/6")))


def test_only_an_unbroken_run_of_permanent_redirects_is_a_move(web):
    web.put("/d", FakeResponse("there"))
    for path, target, status in (("/a", "/b", 301), ("/b", "/c", 302), ("/c", "/d", 308)):
        web.put(path, redirect(target, status))
    assert [http.get(web.url(path)).moved_to for path in ("/a", "/b", "/c")] == [web.url("/b"), "", web.url("/d")]


def test_secrets_stay_at_their_origin_and_cookies_last_one_exchange(web, other_web):
    web.put("/a", redirect("/b", **{"Set-Cookie": "seen=1"}))
    web.put("/b", redirect(other_web.put("/c", FakeResponse())))
    http.get(web.url("/a").replace("//", "//me:pw@"), secret_headers={"X-Key": "k"})
    sent = [
        (v.headers["X-Key"], v.headers["Authorization"], v.headers["Cookie"]) for v in web.visits + other_web.visits
    ]
    assert sent == [("k", "Basic bWU6cHc=", None), ("k", "Basic bWU6cHc=", "seen=1"), (None, None, None)]
    assert web.visits[0].headers["User-Agent"].endswith("(+http://news.example)")


def test_the_size_limit_counts_decoded_bytes(web):
    def packed(size):
        return web.put("/", FakeResponse(gzip.compress(b" " * size, 1), headers={"Content-Encoding": "gzip"}))

    assert len(http.get(packed(20_000_000)).body) == 20_000_000
    assert "larger than 20 MB" in str(failure(http.get, packed(20_000_001)))


@contextmanager
def dripping():
    with socket.create_server(("127.0.0.1", 0)) as server:

        def drip():
            with suppress(OSError), server.accept()[0] as client:
                client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                while True:
                    client.sendall(b"x")
                    time.sleep(0.02)

        threading.Thread(target=drip, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}/"


def test_the_deadline_is_for_the_whole_reply():
    with dripping() as url:
        assert "more than 0.2 seconds" in str(failure(http.get, url, seconds=0.2))


def test_an_error_tells_not_sent_from_may_have_arrived_and_hides_the_path(web):
    unsent = failure(http.post, f"http://127.0.0.1:{free_port()}/hook/secret", json={})
    dropped = failure(http.post, web.put("/hook/secret", FakeResponse(status=0)), json={"text": "你好"})
    assert (unsent.may_have_arrived, dropped.may_have_arrived) == (False, True)
    assert "secret" not in f"{unsent} {dropped}"
    assert [visit.body.decode() for visit in web.visits] == ['{"text":"你好"}']


def test_a_post_is_not_redirected(web):
    assert http.post(web.put("/a", redirect("/b", 307)), body=b"x").status == 307
    assert len(web.visits) == 1


def test_an_untrusted_certificate_is_refused():
    site, context = FakeWebServer(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    site.server.socket = context.wrap_socket(site.server.socket, server_side=True)
    with site:
        assert "certificate" in str(failure(http.get, site.url("/").replace("http:", "https:")))


def test_a_proxy_carries_the_request_but_does_not_widen_the_networks(web, other_web, settings):
    target = other_web.url("/feed")
    web.put(target, FakeResponse("by proxy"))
    assert http.get(target, proxy=web.url()).body == b"by proxy"
    settings.NETWORKS = parse_networks("127.0.0.2")
    assert failure(http.get, target, proxy=web.url()).refused
    assert (len(web.visits), other_web.visits) == (1, [])


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("120", 120), ("Wed, 23 Sep 2026 13:00:00 GMT", 3600), ("9" * 30, 172_800), ("soon", None), ("-5", None)],
)
def test_retry_after(text, seconds):
    assert http.Response("", 429, {"retry-after": text}, b"").retry_after(NOW) == (
        seconds and NOW + timedelta(seconds=seconds)
    )
