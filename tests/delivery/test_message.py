import email
import email.policy
import re

import lxml.html
import pytest
from django.test.signals import template_rendered
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from digest.delivery.checks import mail_findings
from digest.delivery.mail.message import Envelope, RenderedEmail
from digest.delivery.sending import send_issue
from digest.models import Category, Digest, Edition, Publication
from tests.support.readers import body, make_readers
from tests.support.rows import make_issue


def sent(mail, issue):
    make_readers(1), send_issue(issue)
    return mail.messages[0]


def test_a_message_has_both_parts_its_headers_and_nothing_to_load(mail, issue):
    Publication.objects.update(name="每日, “News”", postal_address="1 Example Street")
    message = sent(mail, issue)
    assert message["From"].addresses[0].display_name == "每日, “News”"
    assert message["List-Id"] == "<daily.news.example>"
    assert message["List-Unsubscribe-Post"] == "List-Unsubscribe=One-Click"
    assert issue.entries.first().title in message["Subject"]
    for part in body(message), body(message, "html"):
        assert all(entry.title in part and entry.links[0]["url"] in part for entry in issue.entries.all())
        assert issue.path in part and "1 Example Street" in part and message["List-Unsubscribe"].strip("<>") in part
    page = lxml.html.fromstring(body(message, "html"))
    assert not page.xpath("//img | //link | //script | //*[@src]") and "url(" not in body(message, "html")
    assert all(heading.get("style") for heading in page.xpath("//h1 | //h2 | //h3"))


def test_a_sources_words_stay_text(mail, issue):
    hostile = "<script>x</script> {{ slot }} =?utf-8?q?a=0D=0ABcc:_b@x.org?=\r\nBcc: c@x.org\n.\nQUIT"
    link = {"source": "<b>Outlet", "url": "javascript:alert(1)", "title": "", "language": "en"}
    issue.entries.update(title=hostile, summary=hostile, links=[link])
    message = sent(mail, issue)
    page = lxml.html.fromstring(body(message, "html"))
    assert "Bcc" not in message and "\r\n.\r\nQUIT" in body(message)
    assert not page.xpath("//script | //b") and all(url.startswith(("http", "#in-")) for url in page.xpath("//@href"))


def test_reserve_dates_follow_ups_corrections_and_model_text_are_marked(mail):
    earlier, issue = make_issue(date="2026-03-01"), make_issue()
    first, second, _third, *_, last = issue.entries.all()
    moment = timezone.now().replace(month=3, day=2)
    issue.entries.filter(pk=first.pk).update(from_reserve=True, news_at=moment, follows=earlier.entries.first())
    issue.entries.filter(pk=second.pk).update(origin="model")
    issue.entries.filter(pk=last.pk).update(section="other", summary="Not to be printed.")
    earlier.entries.first().corrections.create(kind="correction", text="It was nine, not ten.", noted_in=issue)
    message = sent(mail, issue)
    for part in body(message), body(message, "html"):
        for words in "March 2", "Our earlier coverage", "/issues/2026-03-01/", "nine, not ten", "In other languages":
            assert words in part
        assert part.count("Written by a language model") == 1 and "Not to be printed" not in part


def test_a_chinese_edition_is_mailed_in_chinese(mail):
    Edition.objects.update(language="zh")
    message = sent(mail, make_issue())
    assert "头条" in body(message) and "退订" in body(message, "html") and "Unsubscribe" not in body(message)


def test_a_message_too_large_is_cut_at_an_entry_and_preflight_says_so(mail, issue):
    assert list(mail_findings(issue, False)) == []
    issue.entries.update(summary="很长的摘要。" * 400)
    (finding,) = mail_findings(issue, False)
    html = body(sent(mail, issue), "html")
    assert len(mail.raw[0][1].partition(b"text/html")[2]) < 90_000
    assert (
        html.count("很长的摘要。") == 3 * 400
        and "Read the rest on the web (3 more)" in html
        and "/unsubscribe/" in html
    )
    assert (finding.message["with"], finding.blocks) == ({"count": 3}, False)


def test_no_mail_server_only_warns(db):
    make_readers(1)
    (finding,) = mail_findings(make_issue(state=Digest.State.DRAFT), True)
    assert "data folder" in finding.message["text"] and not finding.blocks


def test_it_is_rendered_once_for_each_selection_and_each_reader_gets_their_own_links(mail, issue):
    tops, rendered = list(Category.objects.filter(parent=None).values_list("slug", flat=True)), []
    make_readers(4), make_readers(4, 10, muted=tops[:1]), make_readers(1, 20, muted=tops)

    def count(template, **_):
        rendered.append(template.name)

    template_rendered.connect(count)
    counts = send_issue(issue)
    assert (rendered.count("mail/issue.html"), counts["sent"], counts["skipped"]) == (2, 8, 1)
    assert len({message["Message-ID"] for message in mail.messages}) == 8
    assert len({re.search(r"/preferences/[^\"]+", body(message, "html"))[0] for message in mail.messages}) == 8


words = st.text(st.one_of(st.sampled_from("=?_ .\t\n-中"), st.characters(codec="utf-8", exclude_characters="\r\0")))


@pytest.mark.filterwarnings("error", "ignore::hypothesis.errors.HypothesisWarning")
@given(words, words, words, st.integers(1, 30))
def test_any_letter_is_well_formed_and_decodes_to_what_was_written(subject, head, foot, times):
    text = f"{head * times}SLOT{foot}\n"
    raw = RenderedEmail(subject[:80], subject * 3, text, text, slot="SLOT").as_bytes(
        Envelope("a@x.org", "<1@x.org>", "me")
    )
    message = email.message_from_bytes(raw, policy=email.policy.default)
    assert raw.isascii() and max(map(len, raw.split(b"\r\n"))) <= 998 and not message.defects
    assert b"\n." not in raw
    assert message.keys() == [
        "From",
        "Subject",
        "MIME-Version",
        "Content-Type",
        "To",
        "Date",
        "Message-ID",
        "X-Copydesk-ID",
    ]
    assert (
        body(message).replace("\r\n", "\n") == body(message, "html").replace("\r\n", "\n") == text.replace("SLOT", "me")
    )
