from datetime import UTC, datetime
from email import message_from_bytes, policy
from email.message import EmailMessage

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sources.newsletters.files import UnreadableIssue, read_back_issue
from sources.newsletters.links import news_url
from sources.newsletters.split import split_issue
from tests.support import newsletters
from tests.support.newsletters import as_eml, issue_html, through_sailthru, through_ses, through_substack

NOW, SENT = datetime(2027, 4, 1, tzinfo=UTC), datetime(2027, 3, 2, 13, tzinfo=UTC)
CHINESE = [
    ("Borealis 发布开源编程模型 Kestrel 2", "https://borealis.example/kestrel-2"),
    ("多地图书馆延长夜间开放时间", "https://x.com/library/status/2058280452851638313"),
]


def pairs(links):
    return [(link.title, link.url) for link in links]


def read(name, content):
    return read_back_issue(name, content.encode() if isinstance(content, str) else content, UTC, NOW)


def test_linked_headlines_in_tables_leave_out_sponsors_jobs_and_links_in_summaries():
    links = split_issue(newsletters.LINKED_HEADLINES)
    assert pairs(links) == [
        ("Borealis Launches Kestrel 2", "https://borealis.example/kestrel-2"),
        ("Tern", "https://github.com/quillon/tern"),
        ("Quillon Robotics Raises $250M", ""),
    ]
    assert links[0].text == "It follows the first model from last spring."


def test_a_numbered_item_is_one_story_and_a_list_under_one_is_several():
    assert pairs(split_issue(newsletters.NUMBERED_ITEMS)) == [
        ("Harbour's bridge vote slips", "https://wire.example/2027/03/02/bridge"),
        ("Wheat falls short", ""),
        ("Quillon Robotics raised $250 million for warehouse humanoids.", "https://ledger.example/quillon"),
        ("Norvale opened a chip plant in Oslo.", "https://post.example/norvale"),
    ]


def test_a_link_in_prose_takes_its_sentence_and_nothing_names_the_subscriber():
    assert pairs(split_issue(newsletters.ESSAY_WITH_LINKS)) == [
        ("Borealis released Kestrel 2 under an open licence.", "https://borealis.example/kestrel-2"),
        ("Why small libraries stay open late", ""),
        ("How the harbour measures its tides", "https://harbour.substack.com/p/tides"),
    ]


def test_a_chinese_overview_and_its_details_give_each_story_once():
    issue = read("daily.md", newsletters.CHINESE_MARKDOWN)
    assert (pairs(issue.links), issue.published_at.date()) == (CHINESE, SENT.date())


def test_a_sponsors_line_under_a_headline_gives_it_neither_link_nor_text():
    advert = '<p>Buy <a href="https://disks.example/a">disks</a> for half the price (Sponsor)</p>'
    (link,) = split_issue(f"<h2>1. Norvale opens a plant</h2>{advert}")
    assert (link.title, link.url, link.text) == ("Norvale opens a plant", "", "")


def test_an_issue_without_links_gives_its_headlines():
    html = "<h1>早报 2027年3月2日</h1>" + "".join(f"<h3>{title}</h3><p>正文。</p>" for title, _ in CHINESE)
    assert pairs(split_issue(html)) == [(title, "") for title, _ in CHINESE]


@given(st.lists(st.sampled_from([through_ses, through_sailthru, through_substack]), max_size=3))
def test_any_chain_of_redirects_is_unwrapped(wrappers):
    link = "https://post.example/a/b?id=7&utm_source=brief"
    for wrap in wrappers:
        link = wrap(link)
    assert news_url(link) == "https://post.example/a/b?id=7"


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        (
            "https://eur01.safelinks.protection.outlook.com/?url=https%3A%2F%2Fpost.example%2Fa",
            "https://post.example/a",
        ),
        ("https://post.example/a?email=reader%40news.example&page=2", "https://post.example/a?page=2"),
        ("https://brief.us1.list-manage.com/track/click?u=1&id=2&e=3", ""),
        ("https://link.mail.beehiiv.com/ss/c/u001.abc/4f/h1", ""),
        ("https://twitter.com/intent/tweet?url=https%3A%2F%2Fbrief.example%2F7", None),
        ("https://www.linkedin.com/company/brief/", None),
        ("https://shop.example/a?utm_medium=sponsored", None),
        ("mailto:ada@brief.example", None),
        ("javascript:alert(1)", None),
        ("https://[broken", None),
        ("https://post.example/business/jobs-report-march", "https://post.example/business/jobs-report-march"),
    ],
)
def test_where_a_link_leads(link, expected):
    assert news_url(link) == expected


_PIECES = [
    "<h2>",
    "</h2>",
    "<li>",
    "<b>",
    "<p>",
    "<hr>",
    "</a>",
    "(",
    "1. ",
    "四个汉字",
    "some more words ",
    "↗",
    "\x00",
]
_LINKS = ['<a href="https://a.example/x">', '<a href="javascript:x">', '<a href="https://[">', "https://b.example:x/ "]


@given(st.lists(st.sampled_from(_PIECES + _LINKS), max_size=30))
def test_any_markup_gives_distinct_stories_with_web_addresses(pieces):
    links = split_issue("".join(pieces))
    assert all(link.title and link.url in ("", "https://a.example/x") for link in links)
    assert len({link.title for link in links}) == len(links)


def forwarded(data):
    message = EmailMessage()
    message["Date"] = "Mon, 29 Mar 2027 10:00:00 +0000"
    message.set_content("Have a look.")
    message.add_attachment(message_from_bytes(data, policy=policy.default))
    return message.as_bytes()


_MARKDOWN = "\n".join(f"- [{title}]({url})" for title, url in CHINESE)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.EML", as_eml(issue_html(*CHINESE), SENT, charset="gb18030")),
        ("a.eml", as_eml(issue_html(*CHINESE), SENT).replace(b"\n", b"\r")),
        ("a.eml", forwarded(as_eml(issue_html(*CHINESE), SENT))),
        ("brief_20270302.htm", issue_html(*CHINESE).encode("gb18030")),
        ("a.html", f"<title>Brief, March 2nd, 2027</title>{issue_html(*CHINESE)}".encode("utf-16")),
        ("a.html", f'<meta property="article:published_time" content="2027-03-02T09:00Z">{issue_html(*CHINESE)}'),
        ("a.md", f"\ufeff---\ntitle: Brief\ndate: 2027-03-02\n---\n{_MARKDOWN}".replace("\n", "\r\n")),
        ("2 March 2027.txt", "\n".join(f"{n}. {title} {url}" for n, (title, url) in enumerate(CHINESE, 1))),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_an_issue_is_read_however_it_was_saved(name, content):
    issue = read(name, content)
    assert (pairs(issue.links), issue.published_at.date()) == (CHINESE, SENT.date())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.pdf", "%PDF", "Only HTML"),
        ("2027-03-02.html", "", "No headline"),
        ("a.eml", b"\xff\x00junk", "No headline"),
        ("a.md", _MARKDOWN, "no date"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(name, content, cause):
    with pytest.raises(UnreadableIssue, match=cause):
        read(name, content)


def test_back_issue_keeps_every_link_after_large_embedded_image():
    stories = [(f"Ferry number {n} enters service today", f"https://site{n}.example/news") for n in range(450)]
    html = f'<img src="data:image/png;base64,{"A" * 3_000_000}">{issue_html(*stories)}'
    assert pairs(read_back_issue("2027-03-02.html", html.encode(), UTC, NOW).links) == stories


def test_back_issue_above_line_limit_is_refused():
    with pytest.raises(UnreadableIssue, match="too long"):
        read_back_issue("2027-03-02.html", ("<p>Line</p>" * 5001 + issue_html(*CHINESE)).encode(), UTC, NOW)
