import base64
from email.message import EmailMessage

import pytest

from sources.newsletters import notices
from sources.newsletters.essays import essay_text
from sources.newsletters.lines import read_lines
from sources.newsletters.mail import read_mails
from sources.newsletters.personal import Subscriber
from sources.newsletters.roundups import stories_if_roundup

PARAGRAPHS = [
    f"Operator number {number} moved its night trains to a new timetable on Monday, and rivals are expected to follow."
    for number in range(4)
]
TEXT, HTML = "\n".join(PARAGRAPHS), "".join(f"<p>{paragraph}</p>" for paragraph in PARAGRAPHS)
TITLES = [f"Harbour {name} opens a second container berth" for name in ("Ash", "Birch", "Cedar", "Elm", "Fir", "Oak")]
URLS = [f"https://port{index}.example/news/{index}" for index in range(len(TITLES))]
SUMMARY = "The work took three years and doubles the capacity."


def build_message(subject="Night trains", html=HTML, sender="Rail Letter <post@rail.example>", to="dana@desk.example"):
    message = EmailMessage()
    message["Subject"], message["From"], message["To"] = subject, sender, to
    message.set_content(html, subtype="html")
    return message


def read_essay(message):
    (mail,) = read_mails(message.as_bytes())
    return mail.subject, essay_text(read_lines(mail.html), Subscriber(mail.recipients, []))


def build_rows(template):
    pairs = enumerate(zip(TITLES, URLS, strict=True), 1)
    return [template.format(number=number, title=title, url=url, text=SUMMARY) for number, (title, url) in pairs]


def find_stories(html):
    return [(story.title, story.url) for story in stories_if_roundup("Ports", html)]


@pytest.mark.parametrize(
    ("subject", "html", "expected"),
    [
        ("Welcome to the age of night trains", HTML, False),
        ("Your subscription economy is ending", HTML, False),
        ("Welcome to Rail Letter!", HTML, True),
        ("Welcome to the club", f"<p>Thanks for subscribing.</p>{HTML}", True),
        ("Welcome to the club", "<p>See you soon.</p>", True),
        ("Your receipt from Rail Letter", HTML, True),
    ],
)
def test_text_decides_whether_an_ambiguous_subject_is_a_notice(subject, html, expected):
    assert notices.is_notice(subject, "Rail Letter", read_lines(html)) is expected


@pytest.mark.parametrize(
    ("prefix", "headers"),
    [
        (
            "Fwd: ",
            "<div>---- Forwarded message ----<br>From: <b>Rail</b> &lt;a@rail.example&gt;<br>To: b@c.example</div>",
        ),
        ("FW: Fwd: ", "<hr><div><b>From:</b> Rail<br><b>Sent:</b> Monday<br><b>Subject:</b> Night trains</div>"),
        ("转发：", "<div>发件人：Rail</div><div>发送时间：周一</div><div>主题：Night trains</div>"),
    ],
)
def test_inline_forward_loses_its_prefix_note_and_headers(prefix, headers):
    note = "<p>Between us, I think that we should copy this idea before the others on the desk see it.</p>"

    assert read_essay(build_message(f"{prefix}Night trains", note + headers + HTML)) == ("Night trains", TEXT)


def test_each_attached_message_is_read_under_the_forwarders_address():
    outer = build_message("Two for you", "See attached.", "Dana <dana@desk.example>", "inbox@desk.example")
    outer.add_attachment(build_message(to="private@home.example"))
    outer.add_attachment(build_message("Day trains").as_bytes(), "application", "octet-stream", filename="day.eml")

    first, second = read_mails(outer.as_bytes())

    assert (first.subject, second.subject) == ("Night trains", "Day trains")
    assert first.sender_address == "dana@desk.example"
    assert "private@home.example" in first.recipients
    assert HTML in first.html


@pytest.mark.parametrize("html", ["", "<html><body>&nbsp;<img src=a.png></body></html>", "<p>View this online.</p>"])
def test_plain_part_replaces_an_empty_html_part(html):
    message = build_message()
    message.set_content("\n\n".join(PARAGRAPHS))
    message.add_alternative(html, subtype="html")

    assert read_essay(message) == ("Night trains", TEXT)


def test_parts_around_an_inline_image_are_joined():
    message = build_message(html=f"<html><body><p>{PARAGRAPHS[0]}</p></body></html>")
    message.add_attachment(b"image", "image", "png", disposition="inline")
    second_part = f"<html><head><title>Part two</title></head><body><p>{PARAGRAPHS[1]}</p></body></html>"
    message.add_attachment(second_part, subtype="html", disposition="inline")
    message.add_attachment(PARAGRAPHS[2], filename="notes.txt")

    assert read_essay(message)[1] == "\n".join(PARAGRAPHS[:2])


@pytest.mark.parametrize(
    "attributes",
    [
        'style="max-height:0px; overflow:hidden"',
        'style="opacity:0"',
        'style="font-size:1px;color:#fff"',
        'class="preheader"',
        'class="teaser"',
        "hidden",
    ],
)
def test_hidden_preheader_is_not_text(attributes):
    style = "<style>/* a */ .teaser{display:none} @media (max-width:9px){.a{color:red} .body{display:none}}</style>"
    preheader = (
        f"<div {attributes}>Also in this issue are our reading list, a quiz and a code for cheaper tickets.</div>"
    )
    body = f'<div class="body" style="font-size:0;opacity:0.9;line-height:0;overflow:hidden">{HTML}</div>'

    assert read_essay(build_message(html=style + preheader + body))[1] == TEXT


@pytest.mark.parametrize(
    ("subject", "label", "codec"),
    [("陶喆谈夜班列车", "gb2312", "gbk"), ("恒春的夜車", "big5", "cp950"), ("It’s late", "iso-8859-1", "cp1252")],
)
def test_subject_is_decoded_with_the_superset_of_its_charset(subject, label, codec):
    data = subject.encode(codec)
    words = " ".join(f"=?{label}?B?{base64.b64encode(part).decode()}?=" for part in (data[:3], data[3:]))

    assert read_mails(f"Subject: {words} 2\n\nText".encode())[0].subject == f"{subject} 2"


@pytest.mark.parametrize(
    "template",
    [
        '<h2>{title}</h2><p>{text}</p><table><tr><td><a href="{url}"><b>Read the full story</b></a></td></tr></table>',
        '<p><b>{title}</b></p><p>By Ann Lee</p><p>{text}</p><a href="{url}"><button>Take me there</button></a>',
        '<p>{title}</p><p>{text}</p><p><a href="{url}">阅读原文</a></p>',
        "<p>{title}</p><p>{text}</p><p>Read more: {url}</p>",
    ],
)
def test_button_links_its_headline(template):
    assert find_stories("".join(build_rows(template))) == list(zip(TITLES, URLS, strict=True))


@pytest.mark.parametrize("definition", ["[{number}] {url}\n", "[{number}]: {url}\n"])
@pytest.mark.parametrize(
    "template",
    [
        "{title} [{number}]\n\n{text}\n\n",
        "{title}\n{text} [{number}]\n\n",
        "* {title} [{number}] - {text}\n",
        "[{number}]{title}\n\n{text}\n\n",
        "{title}\n\n{text}\nRead more [{number}]\n\n",
    ],
)
def test_numbered_reference_links_its_headline(template, definition):
    message = build_message()
    message.set_content("".join([*build_rows(template), "\nLinks:\n\n", *build_rows(definition)]))

    assert find_stories(read_mails(message.as_bytes())[0].html) == list(zip(TITLES, URLS, strict=True))


def test_stories_that_a_script_would_reveal_are_read():
    rows = build_rows('<div style="opacity:0"><h2><a href="{url}">{title}</a></h2><p>{text}</p></div>')

    assert find_stories(f"<div hidden>{''.join(rows)}</div>") == list(zip(TITLES, URLS, strict=True))


def test_essay_with_citations_is_no_roundup():
    body = build_rows("<p>As one report says [{number}], the ports are full. {text}</p>")

    assert find_stories("".join([*body, *build_rows("<p>[{number}] {url}</p>")])) == []


SPONSOR = '<p><b><a href="https://crane.example/offer">Cranely lifts boxes twice as fast</a></b></p><p>{}</p>'


@pytest.mark.parametrize(
    "sponsor",
    [
        SPONSOR.format("It is quiet, too.") + "<p>Cranely <span>sponsor</span></p>",
        SPONSOR.format("It is quiet, too.") + "<p><i>Sponsored by Cranely</i></p>",
        SPONSOR.format("Book a demo this week.") + "<p>Sponsored</p>",
        SPONSOR.format("It is the quietest crane on sale. (Sponsored)"),
        f"<div>{SPONSOR.format('It is quiet, too.')}<p>广告</p></div>",
        "<p>Sponsored</p>" + SPONSOR.format("It is quiet, too."),
    ],
)
def test_sponsor_label_removes_only_its_own_item(sponsor):
    rows = build_rows('<p><b><a href="{url}">{title}</a></b></p><p>{text}</p>')

    assert find_stories("".join([*rows[:3], sponsor, *rows[3:]])) == list(zip(TITLES, URLS, strict=True))
