"""Feeds, pages, sitemaps, JSON and uploaded files all turn bytes into text in the same way."""

from datetime import UTC, datetime

import pytest

from aggregator.http import Response
from aggregator.text.csv_files import decode
from sources.adapters.base import FetchedDocument
from sources.ingest.parse import parse_response

SIMPLIFIED, TRADITIONAL = "港口的新渡轮下周开始试航", "港口的新渡輪下週開始試航"
BODIES = {
    "feed": '<rss version="2.0"><channel><item><title>%s</title><link>/a</link></item></channel></rss>',
    "list": '<html><body><div><article><a href="/a">%s</a></article></div><p>More</p></body></html>',
    "sitemap": "<urlset><url><loc>/a</loc><news><title>%s</title></news></url></urlset>",
    "json": '[{"title": "%s", "link": "/a"}]',
}
OPTIONS = {"list": {"items": "article"}, "json": {"title": "title", "link": "link"}}


def title(kind, body, **given):
    document = FetchedDocument(body, "https://a.example/", datetime.now(UTC), options=OPTIONS.get(kind, {}), **given)
    return parse_response(kind, document, 1, False).records[0].entry.title


@pytest.mark.parametrize("kind", BODIES)
@pytest.mark.parametrize(
    ("text", "saved_as", "given"),
    [
        (SIMPLIFIED, "utf-8-sig", {}),
        (SIMPLIFIED, "utf-16", {}),
        ("朱镕基", "gbk", {"charset": "gb2312"}),
        (TRADITIONAL + "，恒春碁盤€", "cp950", {"charset": "big5"}),
        ("Café’s ferry", "cp1252", {"charset": "iso-8859-1"}),
        ("Łódź", "iso8859-2", {"charset": "iso-8859-2"}),
        (SIMPLIFIED, "gbk", {"charset": "utf-8", "encoding": "gb18030"}),
        ("새 여객선", "euc_kr", {"charset": "utf-8", "encoding": "euc_kr"}),
    ],
)
def test_every_kind_of_source_is_decoded_alike(kind, text, saved_as, given):
    assert title(kind, (BODIES[kind] % text).encode(saved_as), **given) == text


@pytest.mark.parametrize("kind", ["feed", "list", "sitemap"])
def test_gbk_needs_no_label(kind):
    assert title(kind, (BODIES[kind] % SIMPLIFIED).encode("gbk")) == SIMPLIFIED


@pytest.mark.parametrize("kind", BODIES)
@pytest.mark.parametrize("charset", ["utf-8", "gb2312"])
def test_a_cut_character_spoils_only_itself(kind, charset):
    body = BODIES[kind].encode() % (SIMPLIFIED.encode(charset)[:-1] + b" ...")
    assert title(kind, body, charset=charset).startswith(SIMPLIFIED[:-1])


def test_a_declaration_after_blank_lines_counts():
    body = '\n\n<?xml version="1.0" encoding="iso-8859-15"?>' + BODIES["feed"] % "5 €"
    assert title("feed", body.encode("iso8859-15")) == "5 €"


def test_a_meta_tag_inside_json_does_not_count():
    body = f'[{{"html": "<meta charset=gbk>", "title": "{SIMPLIFIED}", "link": "/a"}}]'
    assert title("json", body.encode()) == SIMPLIFIED


def test_a_json_reply_follows_its_header():
    reply = Response(
        "https://a.example/", 200, {"content-type": "application/json; charset=gbk"}, '["渡轮"]'.encode("gbk")
    )
    assert reply.json() == ["渡轮"]


@pytest.mark.parametrize(
    ("name", "saved_as"), [("张三丰", "gbk"), ("陳美麗", "cp950"), ("Jürgen Müller", "cp1252"), ("张三丰", "utf-16")]
)
def test_an_uploaded_file_needs_no_label(name, saved_as):
    text = f"email,name\na@example.org,{name}\n"
    assert decode(text.encode(saved_as)) == text
