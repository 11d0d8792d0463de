import json

import pytest
from django.utils import timezone
from lxml import etree

from sources.adapters.base import FeedEntry
from sources.discovery.extract import extract_entry_links, extract_page_links
from sources.discovery.urls import normalize_link
from sources.ingest.store import ingest_response
from sources.models import Source
from sources.parsing.html_text import parse_html
from sources.tasks import read_waiting
from tests.support.collection import entry, ingest_entries
from tests.support.links import HEADLINE, build_page

URL = "https://lab.example/news/kestrel-2"


def extract_from_html(html):
    return extract_entry_links(FeedEntry("https://blog.example/1", text=parse_html(html).text, html=html))


@pytest.mark.parametrize(
    "url",
    [
        "https://lab.example/",
        "https://lab.example/zh-cn/about",
        "https://lab.example/category/models",
        "https://social.example/@ada",
        "https://github.com/ada",
        "https://shop.lab.example/mug",
        "https://www.amazon.co.uk/Some-Book/dp/B000000000",
        "https://vendor.example/offer?aff_id=7",
        "https://vendor.example/offer?utm_medium=sponsored",
        "https://lab.example/chart.png",
        "javascript:alert(1)",
        "http://[broken/",
    ],
)
def test_navigation_profiles_shops_and_advertisements_are_dropped(url):
    assert normalize_link(url) == ""


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (f'<p>See <a href="{URL}?utm_source=x#top">this</a> and <a href="{URL}">this</a>.</p>', [URL]),
        (f"<p>See it ({URL}).</p>", [URL]),
        (f"<p>发布了：{URL}，快看</p>", [URL]),
        (f'<a href="{URL}">https://lab.example/news/kes</a>', [URL]),
        ('<a href="/2">Earlier</a> <a href="https://www.blog.example/3">post</a>', []),
        (f'<a href="{URL}" rel="sponsored">Try it</a>', []),
        (f'<p>Sponsored by <a href="{URL}">Lab</a></p>', []),
        (f'<div class="ad-slot"><p><a href="{URL}">Try it</a></p></div>', []),
        (f'<footer><a href="{URL}">Partner</a></footer>', []),
        (f'<a href="{URL}"><img src="/banner"></a>', []),
    ],
)
def test_entry_links(html, expected):
    assert extract_from_html(html) == expected


def test_page_links_come_only_from_the_extracted_text():
    page = f'<p>It was <a href="{URL}">announced</a> today.</p><p><a href="https://other.example/a-b">More</a></p>'
    assert extract_page_links(etree.HTML(page), "https://blog.example/1", "It was announced today.") == [URL]


def test_link_with_the_feed_key_is_not_stored(db):
    source = Source.objects.create(url="http://feeds.example/feed?u=a1b2c3d4e5f6a7b8c9")
    description = f'<a href="http://cdn.example/a1b2c3d4e5f6a7b8c9/post">one</a> <a href="{URL}">two</a>'
    ingest_entries(source, entry("a", description=description))
    ingest_entries(source, entry("a", description=f'{description} <a href="{URL}-card">three</a>'))
    assert [link.url for link in source.items.get().outbound_links.order_by("pk")] == [URL, f"{URL}-card"]


def test_full_text_of_a_teaser_keeps_its_links(sites):
    page = build_page(body=f'<p>Borealis <a href="{URL}?utm_source=a">announced</a> Kestrel 2 on its own site.</p>')
    source = Source.objects.create(url=sites[0].url("/feed"))
    ingest_entries(source, {"title": HEADLINE, "link": sites[0].put("/report", page)})
    read_waiting(10)
    assert [link.url for link in source.items.get().outbound_links.all()] == [URL]


def test_bluesky_card_is_an_outbound_link(db):
    source = Source.objects.create(url="http://api.example/xrpc/app.bsky.feed.getAuthorFeed", kind="bluesky")
    post = {
        "uri": "at://a/post/1",
        "author": {"did": "a"},
        "record": {"text": "wow"},
        "embed": {"external": {"uri": URL}},
    }
    ingest_response(source, json.dumps({"feed": [{"post": post}]}).encode(), timezone.now())
    assert [link.url for link in source.items.get().outbound_links.all()] == [URL]
