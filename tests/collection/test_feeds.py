import gzip
import json

import pytest

from aggregator.text.messages import render_message
from sources.adapters.base import FetchedDocument, ParseError, gunzip_if_needed
from sources.ingest.parse import parse_response
from tests.support.collection import NOW, STORY, entry
from tests.support.web import rss

ATOM = """<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/blog/"><title>Notes</title><entry>
<title type="html">A &lt;em&gt;new&lt;/em&gt; ferry &amp;amp; pier</title>
<id>tag:outlet.example,2026:1</id><link href="one"/>
<updated>2026-09-23T00:00:00Z</updated><published>2026-09-22T07:12:00Z</published><author><name>The desk</name></author>
<content type="xhtml"><div xmlns="http://www.w3.org/1999/xhtml"><p>First.</p><p>Second &lt;3.</p></div></content>
</entry></feed>"""
RDF = """<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://purl.org/rss/1.0/"
xmlns:dc="http://purl.org/dc/elements/1.1/"><channel><title>Notes</title></channel><item>
<title>A new ferry &amp; pier</title><link>http://outlet.example/blog/one</link><dc:date>2026-09-22T15:12+08:00</dc:date>
<dc:creator>The desk</dc:creator><description>First.&lt;br&gt;Second &amp;lt;3.</description></item></rdf:RDF>"""
JSON_ENTRY = {"id": 1, "url": "/blog/one", "title": "A new ferry & pier", "content_text": "First.\n\nSecond <3."}
JSON = json.dumps(
    {"items": [JSON_ENTRY | {"date_published": "2026-09-22T07:12:00Z", "authors": [{"name": "The desk"}]}]}
)


def read(body, keep_html=False, **settings):
    body = gunzip_if_needed(body.encode() if isinstance(body, str) else body)
    return [
        r.entry
        for r in parse_response(
            "feed", FetchedDocument(body, "http://outlet.example/feed", NOW, **settings), 1, keep_html
        ).records
    ]


def refusal(body):
    with pytest.raises(ParseError) as caught:
        read(body)
    return render_message(caught.value.note)


@pytest.mark.parametrize(
    "body",
    [
        ATOM,
        RDF,
        JSON,
        gzip.compress(ATOM.encode()),
        "\ufeff" + JSON,
        ('<?xml version="1.0" encoding="utf-16"?>' + ATOM).encode("utf-16"),
    ],
    ids=range(6),
)
def test_every_format_gives_the_same_entry(body):
    (found,) = read(body)
    assert (found.title, found.url, found.author) == (
        "A new ferry & pier",
        "http://outlet.example/blog/one",
        "The desk",
    )
    assert (found.text, f"{found.published:%F %R}") == ("First.\nSecond <3.", "2026-09-22 07:12")


def test_markup_stays_text_or_is_dropped():
    body = '<p onclick="x()">Safe<script>alert(1)</script></p><img src="/i.png" onerror="x()">'
    body += '<a href="javascript:x()">on</a>'
    feed = rss([entry("a", title="Why <script>alert(1)</script> runs", description=body)])
    (found,), (shown,) = read(feed), read(feed, keep_html=True)
    assert (found.title, found.text, found.html) == ("Why <script>alert(1)</script> runs", "Safe\non", "")
    assert shown.html == '<p>Safe</p><img src="http://outlet.example/i.png"><a rel="noopener noreferrer">on</a>'


def test_a_post_without_a_headline_is_named_by_its_opening():
    assert read(rss([{"description": STORY}]))[0].title == STORY.partition(" Work")[0]


def test_a_reprint_names_its_original():
    text = (
        '<a href="https://b.example/other">See</a><p>原文链接：<a href="https://a.example/p?utm_source=x">这里</a></p>'
    )
    assert read(rss([entry("a", description=text)]))[0].original == "https://a.example/p"


def test_a_feed_that_lies_about_its_encoding_is_read_with_the_override():
    body = rss([entry("a", title="芯片产能报告")]).decode().encode("gb18030")
    assert read(body)[0].title != "芯片产能报告"
    assert read(body, encoding="gb18030")[0].title == read(body, charset="gbk")[0].title == "芯片产能报告"


def test_a_malformed_feed_gives_the_entries_that_it_has():
    body = (
        rss([entry("a", title="Salt AND pepper"), entry("b")]).replace(b"AND", b"&").removesuffix(b"</channel></rss>")
    )
    assert [found.title for found in read(body)] == ["Salt & pepper", "News of b"]


def test_an_emoji_written_as_two_references_is_one_character():
    body = rss([entry("a", title="X")]).replace(
        b">X<", b">&#55357;&#56898; &#xD83D;&#xDE42; &#20013;&#xD800;&#99999999;<"
    )
    assert read(body)[0].title == "🙂 🙂 中"


def test_an_empty_feed_and_a_harmless_entity_are_no_faults():
    assert read(rss([])) == []
    declared = rss([entry("a", title="X")]).replace(b"?>", b'?>\n<!DOCTYPE rss [\n<!ENTITY eacute "&#233;">\n]>\n')
    assert read(declared.replace(b">X<", b">Caf&eacute;<"))[0].title == "Café"
    assert (
        len(
            read(rss([]).replace(b"</channel>", b'<item><title><![CDATA[<!ENTITY a "&b;">]]></title></item></channel>'))
        )
        == 1
    )


BOMB = '<?xml version="1.0"?><!DOCTYPE rss [<!ENTITY a "ha"><!ENTITY b "&a;&a;&a;">]>'
BOMB += "<rss><channel><title>&b;</title></channel></rss>"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("", "was empty"),
        ("<!DOCTYPE html><html><body>Hello</body></html>", "a web page, not a feed"),
        ("Service unavailable", "not an RSS, Atom or JSON feed"),
        ("/etc/hostname", "not an RSS, Atom or JSON feed"),
        ('<rss version="2.0"><channel><title>Cut', "malformed or cut off"),
        ('{"error": "no"}', "not a JSON Feed"),
        ('{"items": ' + "[" * 100_000, "not valid JSON"),
        (BOMB, "entities"),
        (BOMB.encode("utf-16"), "entities"),
        (BOMB.replace("<!DOCTYPE", "<!-- <rss> --><!DOCTYPE"), "entities"),
        (BOMB.replace("&a;", "&#38;a;"), "entities"),
        (BOMB.replace("&a;&a;&a;", "x" * 5000), "entities"),
        (rss([{"title": "x"}] * 10_001), "more than 10,000 articles"),
        (gzip.compress(b" " * 20_000_001, 1), "more than 20 MB"),
        (b"\x1f\x8b broken", "damaged"),
    ],
    ids=range(15),
)
def test_what_cannot_be_read_is_refused_with_its_reason(body, reason):
    assert reason in refusal(body)


def test_real_feeds_give_their_entries_and_dates(shared):
    wrong = []
    for name, want in json.loads((shared / "feeds/expected.json").read_text()).items():
        if (shared / "feeds" / name).stat().st_size > 100_000:
            continue
        entries = read((shared / "feeds" / name).read_bytes())
        dates = [found.published and f"{found.published:%FT%TZ}" for found in entries]
        if not want["entries"][0] <= len(entries) <= want["entries"][1] or want["published"] not in (None, *dates):
            wrong.append(name)
    assert wrong == []
