"""Every kind of block in every outlet."""

import json
import random

import lxml.html
import pytest
from markdown_it import MarkdownIt

from aggregator.text import rich_text
from digest.delivery.chat.registry import messages_of
from digest.delivery.mail.message import Envelope
from digest.delivery.mail.render import render_issue_email
from digest.delivery.mail.subject import shorten
from digest.management.exports.issues import rows
from digest.models import Channel, Digest, Edition
from digest.publication.issues import issue_record
from tests.support.rows import make_issue

WORDS = ["Good morning", "Deals", "Our view", "analysis", "Own link", "Sponsored by Acme", "Anvils", "Thanks"]


@pytest.fixture
def issue(db):
    issue = make_issue(
        introduction="Good morning", introduction_markdown="*Good* morning", introduction_origin="editor"
    )
    text = "**Why:** our [analysis](https://ours.example/a) <script>alert(1)</script>\n\n- one\n- two"
    for section, kind, fields in [
        ("start", "heading", {"title": "Deals"}),
        ("start", "note", {"title": "Our view", "text": text}),
        ("top", "quick_link", {"title": "Own link", "url": "https://else.example/"}),
        (
            "middle",
            "sponsor",
            {
                "credit": "Acme",
                "title": "Anvils",
                "url": "https://acme.example/",
                "text": "[Buy](https://acme.example/b)",
            },
        ),
        ("end", "sign_off", {"text": "**Thanks**"}),
    ]:
        issue.blocks.create(section=section, kind=kind, **fields)
    issue.entries.filter(pk=issue.entries.first().pk).update(summary="A source's **stars** and [a](https://b.example).")
    issue.entries.filter(pk=issue.entries.last().pk).update(section="quick", summary="Unprinted")
    return issue


def test_html_outlets_format_editors_text_and_nobody_elses(client, issue):
    feed = client.get("/feeds/issues.json").json()["items"][0]["content_html"]
    for html in (client.get(issue.path).text, render_issue_email(issue_record(issue)).html, feed):
        page = lxml.html.fromstring(html)
        text = page.text_content()
        assert [text.index(words) for words in WORDS] == sorted(text.index(words) for words in WORDS)
        assert "**stars** and [a](" in text and "<script>alert(1)" in text and "Unprinted" not in text
        assert page.xpath("//strong[.='Why:']") and page.xpath("//a[.='analysis']/@href") == ["https://ours.example/a"]
        assert [link.get("rel") for link in page.xpath("//a[contains(@href, 'acme')]")] == ["sponsored"] * 3
        assert issue.entries.last().title in text and "Quick links" in text


def test_text_and_markdown_keep_links_and_escape_the_rest(client, issue):
    text = render_issue_email(issue_record(issue)).text
    assert all(words in text for words in WORDS) and "our analysis (https://ours.example/a)" in text
    assert "\n• one\n• two\n" in text
    page = lxml.html.fromstring(MarkdownIt().render(client.get(issue.path[:-1] + ".md").text))
    assert all(words in page.text_content() for words in [*WORDS, "**stars**"]) and not page.xpath("//script")
    assert page.xpath("//a[.='analysis']") and page.xpath("//li[.='two']")


@pytest.mark.parametrize("service", Channel.Service.values)
def test_chat_has_every_block_and_even_the_shortest_form_has_the_sponsor(issue, service):
    def sent(**settings):
        return str(messages_of(issue_record(issue), Channel(service=service, takes="issue", **settings)))

    whole = sent(scope=Channel.Scope.WHOLE, depth=Channel.Depth.SUMMARIES)
    assert all(words in whole for words in WORDS) and "https://ours.example/a" in whole
    short = sent(scope="top", depth="headlines")
    assert "Sponsored by Acme" in short and "Thanks" not in short


def test_api_and_export_list_blocks_and_keep_entries_for_stories(client, issue):
    for record in (client.get("/api/v1/issues/latest").json(), json.loads(json.dumps(next(rows()), default=str))):
        kinds = [block["kind"] for block in record["blocks"]]
        assert kinds[:5] == ["introduction", "heading", "note", "heading", "quick_link"] and kinds[-1] == "sign_off"
        assert len(record["entries"]) == issue.entries.count() and kinds.count("sponsor") == 1
        assert (record["entries"][-1]["section"], record["entries"][-1]["summary"]) == ("quick", "")


def test_subject_preheader_and_reply_to(issue):
    first, second = issue.entries.all()[:2]
    letter = render_issue_email(issue_record(issue))
    assert letter.subject == first.title and "Reply-To" not in letter.headers
    assert lxml.html.fromstring(letter.html).xpath("//body/div")[0].text.startswith(second.title)
    Edition.objects.update(reply_to="desk@news.example")
    Digest.objects.update(subject="Our own subject", preheader="And a line")
    letter = render_issue_email(issue_record(Digest.objects.get()))
    raw = letter.as_bytes(Envelope("a@b.example", "<1@x>"))
    assert b"Subject: Our own subject\r\n" in raw and b"Reply-To: desk@news.example\r\n" in raw
    assert ">And a line<" in letter.html


def test_default_subject_is_cut_between_words():
    assert shorten("Norvale opens a chip plant, says its chief", 30) == "Norvale opens a chip plant…"
    assert shorten("北谷公司发布新模型Orion2000并开源", 24) == "北谷公司发布新模型…"


@pytest.mark.parametrize(
    ("source", "html"),
    [
        ("**为什么重要：**价格降了", "<p><strong>为什么重要：</strong>价格降了</p>"),
        ("他说**“不”**了", "<p>他说<strong>“不”</strong>了</p>"),
        ("[a](javascript:alert(1)) [b](/c)", "<p>[a](javascript:alert(1)) [b](/c)</p>"),
        ("# One\n<b>two</b>", "<p># One<br>\n&lt;b&gt;two&lt;/b&gt;</p>"),
    ],
)
def test_markdown_is_limited_to_what_editors_are_offered(source, html):
    assert rich_text.to_html(source) == html


@pytest.mark.parametrize("source", ["*" * 2400 + "a" + "*" * 2400, "- " * 40 + "a"], ids=["emphasis", "lists"])
def test_markdown_nested_too_deeply_is_printed_as_typed(source):
    assert rich_text.to_text(source) == source


def test_a_sources_text_is_unchanged_by_opening_and_saving_it():
    chance = random.Random(3)
    pieces = [
        *"*_[]()<>\\`#-+&;.：中a1 ",
        "**",
        "&amp;",
        "1. ",
        "2026. ",
        "- ",
        "](https://a.example)",
        "<https://a.example>",
    ]
    for _ in range(500):
        text = " ".join("".join(chance.choices(pieces, k=chance.randrange(1, 9))).split())
        assert rich_text.to_text(rich_text.from_text(text)) == text
