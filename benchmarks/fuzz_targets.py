"""What fuzz.py runs: for each parser, what must hold for any text, and a few texts to start from."""

import json
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from django.db import transaction

from aggregator.llm import responses
from aggregator.text.csv_files import CsvError
from aggregator.text.extractive_summary import summarise
from aggregator.text.sentences import sentences
from digest.delivery import addresses as mail
from digest.delivery.list_reader import list_table, read_listing
from digest.delivery.mail.returned import read_report
from sources import search
from sources.adapters import feed
from sources.adapters.base import FetchedDocument
from sources.adapters.simple_feed import read_simple_feed
from sources.catalog.importer import InvalidSourceList, import_list
from sources.newsletters import essays, notices, roundups
from sources.newsletters.lines import read_lines
from sources.newsletters.links import news_url
from sources.newsletters.mail import UnreadableMail, read_mails
from sources.newsletters.personal import Subscriber, with_unknown_trackers, without_shared_parameters
from sources.newsletters.split import MAX_HEADLINE_LENGTH, split_issue
from sources.parsing import url_utils
from sources.parsing.dates import parse_date
from sources.parsing.html_text import parse_html

NOW = datetime(2026, 3, 8, 7, 30, tzinfo=UTC)
ZONES = [ZoneInfo("America/New_York"), ZoneInfo("Asia/Shanghai")]
PROSE = [
    "OSLO (Reuters) - Dr. Lund said the U.S. plant cost $3.5 billion. “It works. It sells.” xAI agreed!\nRead more...",
    "本报讯（记者 王明）诺威公司周一发布了新的推理模型，成本降三成。他说：“很好。”该模型将于下月开源！\n责任编辑：李",
]
TARGETS = {}


def target(*seeds):
    return lambda check: TARGETS.setdefault(check.__name__, (check, seeds))


@target(
    *["Sun, 08 Mar 2026 02:30:00 +0800", "2026-03-08T02:30:00.123-05:00", "March 8th, 2026 at 2:30 pm EST"],
    *[
        "2026年3月8日 下午2点30分",
        "3小时前",
        "昨天 12:30",
        "5 days ago",
        "1772955000000",
        "08/03/26 2.30 GMT+8",
        "03-08",
    ],
)
def dates(text):
    moment = parse_date(text, ZONES[len(text) % 2], NOW, chinese=len(text) % 3 == 0, thorough=False)
    assert moment is None or moment.utcoffset() == timedelta(0)


@target(
    *[
        "https://www.Example.org:443/a/%7Eb/?utm_source=x&b=2&a=1#c",
        "//例子.example/路径",
        "../up?x",
        "http://[::1]:8/",
    ],
    *["https://www.google.com/url?q=https%3A%2F%2Fa.example%2F", "https://arxiv.org/pdf/2601.01234v2.pdf"],
    *["https://youtu.be/abc?t=1", "https://mp.weixin.qq.com/s?__biz=a&mid=1&idx=1&sn=2", "http://u:p@a.example/#!/x"],
)
def web_addresses(text):
    if clean := url_utils.clean_url(text, "https://base.example/a/b"):
        assert clean.startswith(("http://", "https://")) and not re.search(r"[\x00-\x1f]", clean)
        assert url_utils.url_key(url_utils.clean_url(clean)) == url_utils.url_key(clean)
        assert url_utils.same_origin(clean, clean)
        url_utils.site_domain(clean), url_utils.is_home_page(clean)


@target("Ann <Ann.O'Neil+x@Example.org>;", "mailto:a@例子.中国", "ａ＠ｂ．example")
def mail_addresses(text):
    if clean := mail.clean_email_address(text):
        assert re.fullmatch(r"[!-~]+", clean) and clean.count("@") == 1 and not set(clean) & set("<>,;")
        assert mail.clean_email_address(clean) == clean


@target(
    '<?xml version="1.0"?><opml><body><outline text="A"><outline title="B" xmlUrl="http://a.example/f?a&amp;b"/>'
    "</outline></body></opml>",
    'My list\nurl;name;tier;time zone\n"http://a.example/";名;core;Asia/Shanghai\nb.example/feed;B;;UTC+8\n',
    "# feeds\nhttp://u:p@a.example/feed A\nfeed://例子.example\nhttps://github.com/a/b\nhttps://www.reddit.com/r/a\n",
)
def source_lists(text):
    with suppress(InvalidSourceList), transaction.atomic():
        import_list(text.encode())
        transaction.set_rollback(True)


@target(
    'List\nEmail,Name,Status\na@b.example,"A ""B""",unsubscribed\n',
    "邮箱\t状态\na@b.example\t退订\n",
    "a@b.cn",
)
def subscriber_lists(text):
    with suppress(CsvError):
        people = read_listing(list_table(text)).people
        assert all(mail.clean_email_address(person.email) == person.email for person in people)


@target(
    '{"choices":[{"message":{"content":"<think>a</think>{\\"k1\\":{}}"}}],"usage":{"prompt_tokens":1e3,'
    '"completion_tokens":20}}',
    '{"choices":[{"message":{"content":[{"type":"text","text":"\\ud83d\\ude00"}]}}],"usage":{"prompt_tokens":-1}}',
    '{"error":{"message":"No."},"base_resp":{"status_code":1}}',
    '```json\n{"k1": {"score": 80, "facts": [{"who": "a"}]}, "k2": {"a": "}",}}\n```',
)
def model_replies(text):
    if reply := responses.parse_completion(text):
        assert isinstance(reply.text, str)
        assert all(count is None or 0 <= count < 2**31 for count in (reply.input_tokens, reply.output_tokens))
    assert isinstance(responses.error_message_in(text), str)
    for ids in (["k1"], ["k1", "k2"]):
        answers = responses.answers_by_id(text, ids)
        assert set(answers) <= set(ids) and all(isinstance(answer, dict) for answer in answers.values())
        json.dumps(answers)


@target('GPT-5 C++ "open source" 芯片，「英偉達」', "a AND NOT b* NEAR(c) {title}: ^d 3.5 'e' f#")
def queries(text):
    assert search.search(text) == []


@target(*PROSE)
def splitting(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


@target(*(f"Norvale opens a plant 诺威发布模型|{text}" for text in PROSE))
def summaries(text):
    title, _, body = text.rpartition("|")
    assert len(summary := summarise(title, body)) <= 2 * len(body) and summary == summary.strip()


@target(
    '<h1>Brief</h1><h2>1. Norvale opens a plant</h2><p>It <a href="https://a.example/x?e=1">opened</a> today.</p><hr>'
    '<p><b><a href="https://link.b.example/abcde">Disks for less (Sponsor)</a></b></p>',
    '<h3>要闻</h3><ul><li>诺威发布新的推理模型（<a href="/a">来源</a>）<ul><li>见 https://b.example/c</li></ul></li>'
    '<li><a href="https://c.example/d">Quillon raises more money (2 minute read)</a> — a lot</li></ul>',
)
def newsletter_issues(text):
    links = split_issue(text, "https://brief.example/7")
    assert all(0 < len(link.title) <= MAX_HEADLINE_LENGTH for link in links)
    assert all(link.url == "" or link.url.startswith(("http://", "https://")) for link in links)
    roundups.as_entries(without_shared_parameters(with_unknown_trackers(links)))
    roundups.stories_if_roundup("Issue 7", text)
    lines = read_lines(text)
    assert "a@b.example" not in essays.essay_text(lines, Subscriber(["a@b.example"], []))
    assert all(link.href.lower().startswith("http") for link in notices.confirmation_links(lines))


@target(
    "https://t.a.example/CL0/https:%2F%2Fb.example%2Fc%3Femail=a%40b.example/1/0",
    "https://link.a.example/click/1.2/aHR0cHM6Ly9iLmV4YW1wbGUvYw/3",
    "https://substack.com/redirect/2/eyJlIjogImh0dHBzOi8vYi5leGFtcGxlL2MifQ.x",
    "https://open.substack.com/pub/a/p/b?r=1&url=https%3A%2F%2Fb.example",
)
def newsletter_links(text):
    if url := news_url(text):
        assert url.startswith(("http://", "https://"))
        assert "a@b.example" not in Subscriber(["a@b.example"], []).clean_url(url)


@target(
    'From: =?utf-8?b?5pep5oql?= <a@b.example>\nTo: "R" <r@c.example>\nSubject: =?gb2312?q?=D4=E7?=\nList-Id: B <b.c>\n'
    'Content-Type: multipart/alternative; boundary="x"\n\n--x\nContent-Type: text/html; charset=gbk\n'
    "Content-Transfer-Encoding: quoted-printable\n\n<p>=D4=E7</p>\n--x--\n",
    "From: a@b.example\nContent-Type: message/rfc822\n\nList-Unsubscribe: <https://b.example/u>\n\n- A https://a.example",
)
def mail_messages(text):
    with suppress(UnreadableMail):
        message = read_mails(text.encode(errors="replace"))[0]
        assert "\\u0000" not in json.dumps(vars(message), ensure_ascii=False).replace("\\\\", "").encode().decode()


@target(
    '<rss version="2.0"><channel><title>A</title><link>http://a.example/</link><item>'
    "<title>B &amp; c</title><link>/b</link>"
    '<guid isPermaLink="false">1</guid><description>&lt;p&gt;Text&lt;/p&gt;</description><author>D</author>'
    '<enclosure url="/c.png" type="image/png"/><pubDate>Sun, 08 Mar 2026 02:30:00 GMT</pubDate></item></channel></rss>',
    '<feed xmlns="http://www.w3.org/2005/Atom"><title>A</title><entry><title type="html">B</title>'
    '<id>http://a.example/b</id><link rel="alternate" href="/b"/>'
    '<author><name>D</name></author><content type="html">Text</content></entry></feed>',
)
def plain_feeds(text):
    document = FetchedDocument(text.encode(errors="replace"), "http://a.example/feed", NOW)
    if read_simple_feed(body := feed.repaired(document.text().encode())):
        assert feed.read(document) == feed.read_with_feedparser(body, document)


@target(
    'Content-Type: multipart/report; report-type=delivery-status; boundary="x"\n\n--x\n\nNo such user\n--x\n'
    "Content-Type: message/delivery-status\n\nReporting-MTA: dns; a.example\n\nFinal-Recipient: rfc822; a@b.example\n"
    "Action: failed\nStatus: 5.1.1\n--x--\n",
    "From: MAILER-DAEMON@a.example\nX-Failed-Recipients: a@b.example\n\n550 5.1.1 User unknown\nMessage-ID: <a@b>",
)
def bounce_reports(text):
    assert all(address == address.lower() for address in read_report(text.encode(errors="replace")).failures)


@target("<p>10<sup>25</sup> and 71<sup><a href='#fn2'>2</a></sup><figcaption>A</figcaption></p>", "&lt;p&gt;A&amp;amp;")
def article_html(text):
    assert "\0" not in parse_html(text, "http://a.example/").text
