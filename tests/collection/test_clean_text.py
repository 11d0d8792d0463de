"""Only an entry's prose becomes its text, and its link and date are read as the publisher meant them."""

import json
from datetime import UTC
from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aggregator.text.normalize import fold
from sources.adapters.base import FetchedDocument
from sources.ingest.parse import parse_response
from sources.parsing.dates import parse_date
from sources.parsing.html_text import parse_html, sanitise_html
from sources.parsing.url_utils import clean_url
from tests.support.collection import NOW


def first_entry(body, kind="feed", **settings):
    document = FetchedDocument(body.encode(), "http://feeds.example/outlet/all", NOW, **settings)
    return parse_response(kind, document, 1, False).records[0].entry


def feed(item, channel="", prefix="media"):
    namespace = f'xmlns:{prefix}="http://search.yahoo.com/mrss/"'
    return f'<rss version="2.0" {namespace}><channel>{channel}<item>{item}</item></channel></rss>'


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<figure><img src=/a.jpg><figcaption>A ferry.</figcaption></figure>It sails.", "It sails."),
        ('<div class="wp-caption left"><img src=/a.jpg><p>A ferry.</p></div><p>It sails.</p>', "It sails."),
        ("Over 10<sup>25</sup> or 10<sup>-3</sup> in 5 m<sup>2</sup>", "Over 10²⁵ or 10⁻³ in 5 m²"),
        ("About 10<sup>2.5</sup> on the 3<sup>rd</sup>", "About 10^(2.5) on the 3rd"),
        ("CO<sub>2</sub> and 101<sub>2</sub>", "CO2 and 101₂"),
        ('It scored 71<sup><a href="#fn2">2</a></sup> in all.', "It scored 71 in all."),
        ('It scored 71<a href="#n2"><sup>2</sup></a> in all.', "It scored 71 in all."),
        ('It scored 71<a class="footnote-anchor" href="https://a.example/p#f-2">2</a>.', "It scored 71."),
        ("It scored 71<sup>[2]</sup>, a record.<sup>3</sup> More came.", "It scored 71, a record. More came."),
        ("It scored 71<sup>2</sup>.", "It scored 71²."),
        ('See step <a href="#step-2">2</a>.', "See step 2."),
        ("It costs <del>$20</del> <ins>$10</ins>, <s>not</s> <strike>all</strike> in.", "It costs $10, in."),
        ('<span style="text-decoration: line-through">$20</span>$10', "$10"),
        ("The <s> token opens a text.", "The <s> token opens a text."),
        ("<ruby>渡<rp>(</rp><rt>dù</rt><rp>)</rp>轮<rt>lún</rt></ruby>开航", "渡轮开航"),
        (escape("<p>One.</p><p>R&amp;D.</p>"), "One.\nR&D."),
        (escape("A <b>new</b> ferry.<br/>Soon."), "A new ferry.\nSoon."),
        (f"<div>{escape('<p>One.</p>')}</div><p>Two.</p>", "One.\nTwo."),
        ("<p>It&amp;#8217;s here&amp;nbsp;now, at ?a&amp;copy=1</p>", "It’s here now, at ?a&copy=1"),
        (f"<code>{escape('<p>One.</p>')}</code>", "<p>One.</p>"),
        (escape("Use <p> or <br> if a < b."), "Use <p> or <br> if a < b."),
    ],
)
def test_markup_reads_as_it_looks(markup, text):
    assert parse_html(markup).text == text


@given(
    st.lists(st.sampled_from(["<sup>", "</sup>", "<sub>", "<a href=#fn>", "</a>", "<del>", "&lt;/p&gt;", "1", "&#1;"]))
)
def test_no_nesting_loses_the_text_before_it(parts):
    assert parse_html("<p>News</p>" + "".join(parts)).text.startswith("News")


def test_an_exponent_is_not_matched_as_one_number():
    assert fold("10²⁵") == "10^25"


def test_a_captioned_picture_is_still_the_entrys_image():
    assert parse_html('<div class="wp-caption"><img src="/a.jpg">A ferry</div>', "http://a.example").image


def test_full_text_for_readers_keeps_deletions_marked():
    assert "<del>$20</del>" in sanitise_html("<p><del>$20</del> $10</p>", "")


@pytest.mark.parametrize("prefix", ["media", "m"])
@pytest.mark.parametrize("own", ["", "It sails."])
@pytest.mark.parametrize("photo_first", [True, False])
def test_a_photos_description_is_never_the_text(prefix, own, photo_first):
    caption = f'<{prefix}:description type="plain">A ferry lies at the pier in the rain.</{prefix}:description>'
    parts = [f"<description>{own}</description>", f'<{prefix}:content url="/a.jpg">{caption}</{prefix}:content>']
    item = "<title>Ferry</title>" + "".join(reversed(parts) if photo_first else parts)
    assert first_entry(feed(item, prefix=prefix)).text == own


def test_a_videos_description_is_its_text():
    video = '<media:content url="/a" type="video/mp4"/><media:description>One.\nTwo.</media:description>'
    assert first_entry(feed(f"<title>Ferry</title><media:group>{video}</media:group>")).text == "One.\nTwo."


def test_a_web_lists_headline_is_cleaned_too():
    page = "<html><body><ul><li><a href=/a>Past 10<sup>25</sup> <del>now</del></a></li></ul><p>More</p></body></html>"
    assert first_entry(page, "list", options={"items": "li"}).title == "Past 10²⁵"


@pytest.mark.parametrize(
    ("link", "site", "url"),
    [
        ("/news/7", "https://paper.example/", "https://paper.example/news/7"),
        ("news/7", "www.paper.example", "https://www.paper.example/news/7"),
        ("paper.example/7", "http://paper.example/", "http://paper.example/7"),
        ("7", "http://feeds.example/", "http://feeds.example/outlet/7"),
        ("/7", "", "http://feeds.example/7"),
        ("www.paper.example/7", "", "https://www.paper.example/7"),
        ("feed://paper.example/7", "", "https://paper.example/7"),
        ("feed:http://paper.example/7", "", "http://paper.example/7"),
    ],
)
def test_a_link_without_a_scheme_or_host(link, site, url):
    assert first_entry(feed(f"<title>A</title><link>{link}</link>", f"<link>{site}</link>")).url == url
    assert first_entry(json.dumps({"home_page_url": site, "items": [{"title": "A", "url": link}]})).url == url


def test_a_file_named_www_is_not_a_host():
    assert clean_url("www.html", "http://a.example/b/") == "http://a.example/b/www.html"


@pytest.mark.parametrize(
    ("written", "hour"),
    [
        ("Tue, 22 Sep 2026 12:00:00 Europe/Berlin", 10),
        ("Tue, 22 Dec 2026 12:00:00 Europe/Berlin", 11),
        ("2026-09-22T12:00:00[America/New_York]", 16),
        ("2026-09-22T12:00:00+08:00[Asia/Shanghai]", 4),
        ("2026/09/22 12:00 (America/Argentina/Buenos_Aires)", 15),
        ("2026-09-22 12:00 Etc/GMT+5", 17),
        ("2026-09-22 12:00 US/Pacific", 19),
        ("2026-09-22 12:00 Mars/Olympus", 12),
    ],
)
def test_a_zone_may_be_named_by_its_city(written, hour):
    assert parse_date(written, UTC, NOW).hour == hour
