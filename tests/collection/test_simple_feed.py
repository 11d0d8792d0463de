"""The quick reader gives what feedparser gives, or declines."""

from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sources.adapters import feed
from sources.adapters.base import FetchedDocument
from sources.adapters.simple_feed import read_simple_feed
from tests.support.collection import NOW, entry
from tests.support.web import rss

NAMESPACES = (
    'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:content="http://purl.org/rss/1.0/modules/content/" '
    'xmlns:media="http://search.yahoo.com/mrss/" xmlns:slash="http://purl.org/rss/1.0/modules/slash/"'
)
FEEDS = (
    f'<rss version="2.0" {NAMESPACES}><channel>{{}}<item>{{}}</item><item>{{}}</item></channel></rss>',
    f'<feed xmlns="http://www.w3.org/2005/Atom" {NAMESPACES}>{{}}<entry>{{}}</entry><entry>{{}}</entry></feed>',
)
VALUES = (
    *("", " A ferry ", "渡轮 café", "<p>One.</p><p>Two &amp; three.</p>", "a <b>bold</b> move", "1 < 2 & 3", "12"),
    *("http://outlet.example/a?b=1&c=2", "https://outlet.example/b", "/c", "http:///outlet.example/d?e&amp;f"),
    *("Tue, 22 Sep 2026 07:12:00 GMT", "2026-09-21T00:00:00Z", "desk@outlet.example (The desk)", "caf\xc3\xa9 \x93"),
)
ELEMENTS = (
    *("title", 'title type="html"', "link", "guid", 'guid isPermaLink="false"', "id", "description", "summary"),
    *('summary type="html"', "content", 'content type="html"', "content:encoded", "pubDate", "published", "updated"),
    *("dc:date", "dc:creator", "author", "category", "slash:comments"),
)
FIXED = (
    '<link href="https://outlet.example/page"/>',
    '<link rel="self" href="https://outlet.example/self"/>',
    '<link rel="alternate" type="application/pdf" href="https://outlet.example/paper.pdf"/>',
    '<link rel="enclosure" type="image/PNG" href="/picture.png"/>',
    '<enclosure url="https://outlet.example/talk.mp3" type="audio/mpeg"/>',
    '<media:content url="https://outlet.example/photo.jpg" medium="image"/>',
    '<media:thumbnail url="https://outlet.example/small.jpg"/>',
    "<author><name>The desk</name><email>desk@outlet.example</email></author>",
    "<image><title>Logo</title><link>https://logo.example/</link></image>",
)


def element(start, value):
    return f"<{start}>{escape(value)}</{start.split()[0]}>"


child = st.builds(element, st.sampled_from(ELEMENTS), st.sampled_from(VALUES)) | st.sampled_from(FIXED)
children = st.lists(child, max_size=5, unique_by=lambda xml: xml.partition(">")[0]).map("".join)
heads = st.sampled_from(("<title>Notes</title><link>https://outlet.example/</link>", "<title>Notes</title>")) | children


def assert_same(body):
    document = FetchedDocument(body, "http://outlet.example/feed", NOW)
    assert feed.read(document) == feed.read_with_feedparser(feed.repaired(document.text().encode()), document)


@settings(max_examples=400)
@given(st.sampled_from(FEEDS), heads, children, children)
def test_generated_feeds_give_the_same_entries(template, head, first, second):
    assert_same(template.format(head, first, second).encode())


def test_real_feeds_give_the_same_entries(shared):
    texts = {path: FetchedDocument(path.read_bytes(), "", NOW).text() for path in (shared / "feeds").iterdir()}
    simple = [path for path, text in texts.items() if read_simple_feed(feed.repaired(text.encode()))]
    assert len(simple) > 20
    for path in simple:
        assert_same(path.read_bytes())


def test_an_ordinary_feed_is_not_left_to_feedparser():
    assert read_simple_feed(rss([entry("a"), entry("b")]))


@pytest.mark.parametrize("start", ["<!DOCTYPE rss SYSTEM 'file:///etc/passwd'><rss>", "<rss xml:base='/a/'>", "<rss><"])
def test_unusual_and_malformed_feeds_are_declined(start):
    assert read_simple_feed(f"{start}<channel><item><title>A</title></item></channel></rss>".encode()) is None
