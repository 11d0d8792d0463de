import csv
import io
import re
from datetime import date

import pytest
from django.db import OperationalError, connection
from hypothesis import given
from hypothesis import strategies as st

from digest.delivery import clicks
from digest.delivery.clicks import CLICKS, FILTERED, Changes, ScannerFilter
from digest.delivery.mail.links import CountedLink, links_in
from digest.delivery.sending import send_issue
from digest.delivery.signed_links import LinkSigner
from digest.delivery.subscribers import erase
from digest.management.exports import clicks as export
from digest.models import Edition, LinkClicks, Subscriber
from tests.support.product import until
from tests.support.readers import body, make_readers, path_in
from tests.support.rows import make_issue

BROWSER = {"User-Agent": "Mozilla/5.0 (X11; Linux) Firefox/140.0", "Accept-Language": "en"}
DAY = date(2027, 1, 4)


@pytest.fixture(autouse=True)
def new_counter(monkeypatch):
    monkeypatch.setattr(clicks, "COUNTER", clicks.ClickCounter())


@pytest.fixture
def sent(mail):
    Edition.objects.update(count_clicks=True)
    make_readers(2)
    issue = make_issue()
    text = "[Anvils](https://acme.example/anvils?a=1&b=2)"
    issue.blocks.create(kind="sponsor", credit="=Acme", url="https://acme.example/", text=text, section="middle")
    send_issue(issue)
    return issue


def paths_by_url(message):
    paths = [url.removeprefix("http://news.example") for url in links_in(body(message, "html")) if "/go/" in url]
    return {CountedLink.from_token(path[4:], LinkSigner()).url: path for path in paths}


def totals():
    return {row["url"]: (row["clicks"], row["filtered"]) for row in export.rows()}


def test_links_are_not_rewritten_unless_the_edition_asks(mail, issue):
    make_readers(1)
    send_issue(issue)
    assert "/go/" not in body(mail.messages[0], "html") and "utm_" not in body(mail.messages[0], "html")


def test_every_reader_gets_the_same_links_and_a_click_adds_to_a_total(sent, mail, client):
    one, other = map(paths_by_url, mail.messages)
    url = sent.entries.first().links[0]["url"]
    assert one == other and one[url] in body(mail.messages[0])
    assert re.search(r"\(http://news.example/go/\S+\)", body(mail.messages[0]))
    assert not any("/unsubscribe/" in each or "/subscribe/" in each for each in one)
    response = client.get(one[url], headers=BROWSER)
    assert (response.status_code, response["Location"], dict(response.cookies)) == (302, url, {})
    client.get(one[url], headers=BROWSER, REMOTE_ADDR="127.0.0.9")
    client.get(one[url]), client.head(one[url], headers=BROWSER, REMOTE_ADDR="127.0.0.8")
    assert totals() == {url: (2, 2)}


def test_a_changed_address_is_refused(sent, mail, client):
    path = next(iter(paths_by_url(mail.messages[0]).values()))
    elsewhere = CountedLink("daily", sent.date, "https://evil.example/").token(LinkSigner("another key"))
    for forged in (path[:-1], f"/go/{elsewhere}", f"/go/{elsewhere.split('.')[0]}.{path.split('.')[1]}", "/go/é"):
        assert client.get(forged, headers=BROWSER).status_code == 404
    assert totals() == {}


def test_a_link_works_after_a_restore_that_lacks_its_issue(sent, mail, client):
    url, path = paths_by_url(mail.messages[0]).popitem()
    sent.delete()
    assert client.get(path, headers=BROWSER)["Location"] == url


@pytest.mark.django_db(transaction=True)
def test_a_link_redirects_and_is_counted_later_while_the_database_is_away(client):
    link = CountedLink("daily", make_issue().date, "https://outlet.example/a")
    path = f"/go/{link.token(LinkSigner())}"
    client.get(path)

    def away(*_):
        raise OperationalError

    with connection.execute_wrapper(away):
        assert client.get(path, headers=BROWSER)["Location"] == link.url
    until(lambda: totals() == {link.url: (1, 1)}, 10)


def judged(visits):
    judge, changes = ScannerFilter(), Changes()
    for client, number, at in visits:
        changes.update(judge.judge(client, CountedLink("daily", DAY, str(number)), at))
    return changes


def sums(changes):
    return [sum(n for (_, kind), n in changes.items() if kind == column) for column in (CLICKS, FILTERED)]


def test_a_burst_is_filtered_whole_and_a_reader_who_opens_tabs_is_not():
    assert sums(judged([("scanner", number, number / 10) for number in range(20)])) == [0, 20]
    assert sums(judged([("reader", number, number * 1.5) for number in range(8)])) == [8, 0]
    assert sums(judged([("reader", 1, 0), ("reader", 1, 0.3), ("another", 1, 0.4)])) == [2, 1]


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 6), st.floats(0, 20))))
def test_every_visit_is_counted_once_and_no_total_is_negative(visits):
    changes = judged(sorted(visits, key=lambda visit: visit[2]))
    assert sum(sums(changes)) == len(visits) and all(n >= 0 for n in changes.values())


@pytest.mark.parametrize(
    "url, added",
    [
        ("https://a.example/p#top", "https://a.example/p?{}#top"),
        ("https://a.example/p?id=1%2F2", "https://a.example/p?id=1%2F2&{}"),
        ("https://a.example/p?utm_source=theirs", None),
        ("https://a.example/p?X-Amz-Signature=abc", None),
        ("https://mp.weixin.qq.com/s?__biz=a&sn=b", None),
    ],
)
def test_utm_parameters_leave_signed_addresses_alone(url, added):
    utm = "utm_source=news.example&utm_medium=email&utm_campaign=daily-2027-01-04"
    assert CountedLink("daily", DAY, url, utm=True).destination == (added.format(utm) if added else url)


def test_utm_parameters_work_without_counting(mail, db):
    Edition.objects.update(utm_parameters=True)
    make_readers(1)
    send_issue(issue := make_issue())
    links = links_in(body(mail.messages[0], "html"))
    assert any(link.startswith(f"{issue.entries.first().links[0]['url']}?utm_source=") for link in links)
    assert [link for link in links if "/preferences/" in link and "utm" not in link]


def test_the_screen_the_card_and_a_sponsors_report_give_the_totals(sent, mail, desk):
    paths, entry = paths_by_url(mail.messages[0]), sent.entries.first()
    for url in (entry.links[0]["url"], "https://acme.example/anvils?a=1&b=2"):
        desk.get(paths[url], headers=BROWSER)
    desk.post(path_in(mail.messages[0], "/unsubscribe/"))
    erase(Subscriber.objects.get(state="unsubscribed"))
    context = desk.get("/admin/statistics/").context
    (row,) = context["issues"]
    assert (row.sent, row.clicks, row.left, context["size"], context["sizes"][0].value) == (2, 2, 1, 1, 2)
    assert {title: {bar.label: bar.value for bar in bars} for title, bars in context["breakdowns"]} == {
        "By entry": {entry.title: 1, "=Acme": 1},
        "By section": {"Top stories": 1, "Sponsors": 1},
        "By category": {"Models": 1},
        "By source": {entry.links[0]["source"]: 1},
    }
    assert "Clicks: 2" in desk.get("/admin/").text
    report = desk.get("/admin/statistics/sponsor.csv", {"name": "=Acme"}).getvalue().decode("utf-8-sig")
    assert [row[2:] for row in csv.reader(io.StringIO(report))][1:] == [
        ["2", "https://acme.example/anvils?a=1&b=2", "1", "0"],
        ["2", "https://acme.example/", "0", "0"],
    ]
    assert LinkClicks.objects.count() == 2
