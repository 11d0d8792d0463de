import socket
from ipaddress import ip_network

import pytest

from aggregator import http
from aggregator.config.network import AllowedNetworks, parse_networks
from aggregator.config.proxy import OperatorProxy
from aggregator.http.network_guard import pin_proxied_host
from sources.discovery import follow
from sources.discovery.candidates import RETRY_DELAY
from sources.discovery.follow import follow_links
from sources.models import Item, LinkedPage, OutboundLink, Source
from tests.support.collection import ago, entry, ingest_entries
from tests.support.links import HEADLINE, add_linking_item, build_page, run_pipeline
from tests.support.stories import story_of
from tests.support.web import FakeResponse


def list_requested_paths(site):
    return [visit.path for visit in site.visits if visit.path != "/robots.txt"]


def list_collected():
    return list(Item.objects.filter(source__kind="links"))


def redirect_to(url):
    return FakeResponse(status=301, headers={"Location": url})


def test_page_behind_two_short_links_is_collected_once_with_its_mentions(sites):
    published = ago(hours=4)
    url = sites[0].put("/news/kestrel-2", build_page(published))
    short_urls = [sites[1].put("/x7Qp", redirect_to(f"{url}?utm_source=a")), sites[2].put("/Zz9", redirect_to(url))]
    posts = [add_linking_item(short_url) for short_url in short_urls]
    run_pipeline()
    run_pipeline()
    (article,) = list_collected()
    assert (article.url, article.title, article.news_at, article.back_catalogue) == (url, HEADLINE, published, False)
    assert [story_of(post).lead for post in posts] == [article, article]
    assert [list_requested_paths(site) for site in sites] == [["/news/kestrel-2"], ["/x7Qp"], ["/Zz9"]]


@pytest.mark.parametrize(
    ("sources", "expected_count"),
    [
        ([{}], 0),
        ([{"tier": "core"}], 1),
        ([{}, {}], 1),
        ([{"owner": "Acme"}, {"owner": "acme"}], 0),
        ([{"tier": "core", "full_text": "never"}, {"full_text": "never"}, {}], 0),
    ],
)
def test_page_needs_independent_sources_or_a_core_source(sites, sources, expected_count):
    url = sites[0].put("/news/kestrel-2", build_page(ago(hours=4)))
    for fields in sources:
        add_linking_item(url, **fields)
    follow_links()
    assert len(list_collected()) == len(list_requested_paths(sites[0])) == expected_count


def test_old_page_is_not_news(sites):
    add_linking_item(sites[0].put("/news/kestrel-2", build_page(ago(days=40))), tier="core")
    add_linking_item(sites[0].put("/2021/03/04/kestrel", build_page()), tier="core")
    follow_links()
    assert [item.back_catalogue for item in list_collected()] == [True, True]


def test_undated_page_is_collected_only_as_the_subject_of_a_new_post(sites):
    url, known_url = sites[0].put("/kestrel-two", build_page()), sites[0].put("/kestrel-one", build_page())
    add_linking_item(known_url, date=ago(days=9))
    add_linking_item(url, text="A long report. " * 100, tier="core")
    follow_links()
    assert list_collected() == []
    add_linking_item(url, known_url, tier="core")
    follow_links()
    assert [item.url for item in list_collected()] == [url]


def test_robots_txt_products_and_redirect_loops_give_no_article(sites):
    sites[0].put("/robots.txt", FakeResponse("User-agent: *\nDisallow: /private", type="text/plain"))
    sites[2].put("/Bb2", redirect_to(sites[1].put("/Aa1", redirect_to(sites[2].url("/Bb2")))))
    product_url = sites[0].put("/kestrel-mug", build_page(ago(hours=1), "<meta property=og:type content=product>"))
    private_url = sites[0].put("/private/kestrel", build_page(ago(hours=1)))
    add_linking_item(private_url, product_url, sites[1].url("/Aa1"), tier="core")
    follow_links()
    follow_links()
    assert list_collected() == []
    assert [list_requested_paths(site) for site in sites] == [["/kestrel-mug"], ["/Aa1"], ["/Bb2"]]


def test_busy_host_is_retried_after_a_delay(sites):
    add_linking_item(sites[0].put("/news/kestrel-2", FakeResponse(status=503)), tier="core")
    follow_links()
    sites[0].put("/news/kestrel-2", build_page(ago(hours=1)))
    follow_links()
    assert list_collected() == []
    LinkedPage.objects.update(attempted_at=ago(seconds=1) - RETRY_DELAY)
    follow_links()
    assert len(list_collected()) == 1


def test_round_with_5000_links_stays_within_its_limits(sites, monkeypatch):
    monkeypatch.setattr(follow, "MAX_PAGES_PER_ROUND", 12)
    source = Source.objects.create(url="http://outlet.example/feed", tier="core")
    anchors = [f'<a href="{sites[n % 3].url(f"/news/page-{n}")}">page</a>' for n in range(5000)]
    ingest_entries(source, *(entry(n, description=" ".join(anchors[n::100]), pubDate=ago(hours=1)) for n in range(100)))
    popular_url = sites[0].put("/news/page-4998", build_page(ago(hours=1)))
    add_linking_item(popular_url)
    assert OutboundLink.objects.count() == 5001
    follow_links()
    request_counts = [len(list_requested_paths(site)) for site in sites]
    assert sum(request_counts) == 12
    assert max(request_counts) <= follow.MAX_PAGES_PER_HOST
    assert [item.url for item in list_collected()] == [popular_url]


def test_no_request_starts_after_the_round_timeout(sites, monkeypatch):
    monkeypatch.setattr(follow, "ROUND_TIMEOUT_SECONDS", 0)
    add_linking_item(sites[0].put("/news/kestrel-2", build_page(ago(hours=1))), tier="core")
    follow_links()
    assert sites[0].visits == []


@pytest.fixture
def fake_dns(monkeypatch):
    addresses, getaddrinfo = {"lab.example": "127.0.0.2", "intranet.example": "127.0.0.200"}, socket.getaddrinfo

    def resolve(host, *args, **kwargs):
        if host.endswith(".example") and host not in addresses:
            raise socket.gaierror
        return getaddrinfo(addresses.get(host, host), *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", resolve)


def test_pinned_host_is_an_allowed_address_or_a_listed_name(fake_dns):
    networks = parse_networks("public,127.0.0.2/32,wiki.example")
    assert pin_proxied_host("lab.example", networks) == "127.0.0.2"
    assert pin_proxied_host("wiki.example", networks) == "wiki.example"
    for host in ("intranet.example", "unknown.example", "127.0.0.200"):
        with pytest.raises(http.HttpError):
            pin_proxied_host(host, networks)


def test_proxy_is_asked_only_for_checked_addresses(sites, fake_dns, settings):
    proxy = sites[1]
    settings.PROXY = OperatorProxy(proxy.url(), proxy.url())
    settings.NETWORKS = AllowedNetworks(True, (ip_network("127.0.0.2/32"),))
    proxy.put("http://127.0.0.2/news/kestrel-2", build_page(ago(hours=1)))
    proxy.put("http://127.0.0.2/Aa1", redirect_to("http://intranet.example/news/moved"))
    urls = [f"http://{name}.example/news/kestrel-2" for name in ("lab", "intranet", "unknown")]
    add_linking_item(*urls, "http://lab.example/Aa1", tier="core")
    follow_links()
    assert [item.url for item in list_collected()] == urls[:1]
    assert {(http.host_of(visit.path), visit.headers["Host"]) for visit in proxy.visits} == {
        ("127.0.0.2", "lab.example")
    }
