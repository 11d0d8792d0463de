from datetime import UTC, datetime

import pytest

from digest.classification.genres import detect_genre
from digest.stories.post_headlines import make_headline
from sources.adapters import feed
from sources.adapters.base import FetchedDocument
from sources.fulltext.extract import ExtractedArticle, is_about
from sources.models import Item, Source

NOW = datetime(2026, 3, 9, tzinfo=UTC)
ALERT_LINK = "https://www.google.com/url?rct=j&amp;url=https://port.example/a&amp;ct=ga"


def read_entry(title="Ferry", link="https://port.example/a", description="", extra_xml=""):
    fields = f"<title>{title}</title><link>{link}</link><description>{description}</description>{extra_xml}"
    body = f"<rss version='2.0'><channel><item>{fields}<pubDate>{NOW.isoformat()}</pubDate></item></channel></rss>"
    return feed.read(FetchedDocument(body.encode(), "https://port.example/feed", NOW)).entries[0]


@pytest.mark.parametrize(
    ("title", "link", "expected"),
    [
        ("Ferry returns - Harbour Weekly", ALERT_LINK, "Ferry returns"),
        ("Ferry - and tug - return - port.example", ALERT_LINK, "Ferry - and tug - return"),
        ("夜班渡轮恢复 - 港口周刊", ALERT_LINK, "夜班渡轮恢复"),
        ("Ferry returns - what we know", ALERT_LINK, "Ferry returns - what we know"),
        ("Ferry returns - Part Two", "https://port.example/a", "Ferry returns - Part Two"),
    ],
)
def test_only_google_alerts_lose_their_outlet_suffix(title, link, expected):
    assert read_entry(title, link).title == expected


@pytest.mark.parametrize(
    ("link", "description", "expected"),
    [
        (
            "https://arxiv.org/abs/2403.00001",
            "arXiv:2403.00001v5 Announce Type: replace Abstract: Tides.",
            (2024, 3, 1),
        ),
        ("https://arxiv.org/abs/2511.00001v2", "Tides.", (2025, 11, 1)),
        ("https://www.biorxiv.org/content/10.1101/2025.01.20.123456v3?rss=1", "Tides.", (2025, 1, 1)),
        ("https://arxiv.org/abs/2602.00001", "arXiv:2602.00001v1 Announce Type: new Abstract: Tides.", (2026, 3, 9)),
        ("https://port.example/a", "We discuss arXiv:2403.00001v5 today.", (2026, 3, 9)),
    ],
)
def test_revised_preprint_is_dated_by_its_first_version(link, description, expected):
    assert read_entry(link=link, description=description).published == datetime(*expected, tzinfo=UTC)


@pytest.mark.parametrize(
    "offer",
    [
        "Get 20% off your first month with the code TIDES.",
        "Cranely lifts boxes fast. Thanks to Cranely for sponsoring this video!",
        "Check out Cranely here: https://crane.example/x",
        "使用优惠码 TIDES 立享八折。",
        "0:00 Intro",
    ],
)
def test_recording_description_loses_offers_and_chapters(offer):
    description = f"&lt;p&gt;{offer}&lt;/p&gt;&lt;p&gt;We ride the night ferry.&lt;/p&gt;"
    enclosure = "<enclosure url='https://port.example/a.mp4' type='video/mp4' length='1'/>"

    assert read_entry(description=description, extra_xml=enclosure).text == "We ride the night ferry."
    assert offer in read_entry(description=description).text


def test_feature_keeps_its_text_when_the_headline_concerns_one_section():
    title = "老船长的最后一班夜航"
    sections = [
        f"第{number}个码头今年完成改造，吞吐量提高三成，周边的仓库和道路也陆续投入使用。" for number in range(20)
    ]
    offers = [f"第{number}种会员方案现已推出，订阅后即可阅读全部内容，并可随时取消，欢迎选择。" for number in range(20)]

    assert is_about(ExtractedArticle("\n".join([title, *sections]), title), title)
    assert not is_about(ExtractedArticle("\n".join(sections), "港口年度报告"), title)
    assert not is_about(ExtractedArticle("\n".join([title, *offers]), title), title)


HEADLINE = "Harbour board approves a second pier for night ferries"
POST = f"{HEADLINE}. Work starts in May. Follow our channel and tell your friends."
CHINESE_POST = "港务局周一批准为夜班渡轮新建第二座码头。工程将于五月开工。欢迎关注本频道并转发给朋友。"


@pytest.mark.parametrize(
    ("title", "text", "expected"),
    [
        (f"RT by @ann: {HEADLINE}", HEADLINE, HEADLINE),
        (f"Pinned: {HEADLINE}", "", HEADLINE),
        (f"🔁🖼 {POST}", POST, HEADLINE),
        (f"Forwarded from Port Wire: {POST}", POST, HEADLINE),
        (f"🎬 {CHINESE_POST}", CHINESE_POST, "港务局周一批准为夜班渡轮新建第二座码头"),
        ("The pier is gone. Ferries sail on", "The pier is gone. Ferries sail on", "The pier is gone. Ferries sail on"),
    ],
)
def test_bridged_post_gets_its_first_sentence_as_headline(title, text, expected):
    item = Item(title=title, lead=text, text_length=len(text), source=Source(name="Port Wire"))

    assert make_headline(item, detect_genre(title, text)) == expected


def test_repost_is_a_report_only_if_it_relays_a_headline_in_a_feed_of_articles():
    assert detect_genre(f"RT by @ann: {HEADLINE}", HEADLINE) == "report"
    assert detect_genre(f"RT by @ann: {HEADLINE}", HEADLINE, feed_genre="post") == "post"
    assert detect_genre("RT by @ann: wow, you must see this", "") == "post"
