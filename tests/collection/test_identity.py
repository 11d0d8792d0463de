from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from sources.models import Item, Source, Stage
from sources.parsing.url_utils import clean_url, url_key
from tests.support.collection import STORY, ago, entry, ingest_entries, titles
from tests.support.rows import make_source

PAGE = "http://outlet.example/status"


@pytest.mark.parametrize(
    ("link", "clean"),
    [
        ("https://a.example/p?id=7&utm_source=rss&fbclid=x&ref=rss", "https://a.example/p?id=7"),
        ("https://a.example/p?ref=main&source=12&from=2020", "https://a.example/p?ref=main&source=12&from=2020"),
        ("https://www.youtube.com/watch?v=aB3&si=x", "https://www.youtube.com/watch?v=aB3"),
        ("https://www.google.com/url?rct=j&url=https%3A%2F%2Fa.example%2Fp%3Futm_medium%3Dx", "https://a.example/p"),
        ("https://link.zhihu.com/?target=https%3A//a.example/p", "https://a.example/p"),
        (" ../p q#xtor=RSS-1\n", "https://b.example/p%20q"),
        ("javascript:alert(1)", ""),
        ("http://[broken", ""),
    ],
)
def test_cleaning_an_address(link, clean):
    assert clean_url(link, "https://me:pw@b.example/feeds/all") == clean


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("http://www.a.example:80/新/?b=2&a=1#top", "https://a.example/%e6%96%b0?a=1&b=2", True),
        ("https://arxiv.org/pdf/2601.00001v2", "http://arxiv.org/abs/2601.00001", True),
        (
            "https://mp.weixin.qq.com/s?__biz=Mz&mid=1&idx=1&chksm=a",
            "https://mp.weixin.qq.com/s?__biz=Mz&mid=1&idx=1",
            True,
        ),
        ("https://mp.weixin.qq.com/s?__biz=Mz&mid=1&idx=1", "https://mp.weixin.qq.com/s?__biz=Mz&mid=1&idx=2", False),
        ("https://a.example/#/post/1", "https://a.example/#/post/2", False),
        ("https://a.example/?q=%D0%BE", "https://a.example/?q=%C6%AC", False),
        ("https://a.example/Ab", "https://a.example/aB", False),
    ],
)
def test_which_addresses_are_one(one, other, same):
    assert (url_key(one) == url_key(other)) is same


@given(st.text("htps:/?#&=%.@[]a1 utm_中\\", max_size=30))
def test_cleaning_is_settled_after_one_pass(tail):
    clean = clean_url(f"http://{tail}")
    assert clean_url(clean) == clean
    assert not clean or len(url_key(clean)) == 24


def test_an_edit_updates_the_item_and_sends_it_round_again(source):
    ingest_entries(source, entry("bridge", guid="1-approves", description="Yes."))
    Item.objects.update(stage=Stage.GROUPED)
    ingest_entries(source, entry("bridge", guid="1-approves", description="Yes."))
    assert Item.objects.get().stage == Stage.GROUPED
    assert ingest_entries(source, entry("bridge", guid="1-delays", title="Vote delayed", description="No.")) == 0
    item = Item.objects.get()
    assert (item.title, item.body.text, item.lead, item.stage) == ("Vote delayed", "No.", "No.", Stage.NEW)


def test_a_changed_link_is_followed_by_the_guid_and_the_old_one_still_leads_there(source):
    ingest_entries(source, entry("old", title="Council approves bridge", guid="post-123"))
    ingest_entries(source, entry("new", title="Council approves the bridge", guid="post-123"))
    ingest_entries(make_source(), entry("old"))
    assert (Item.objects.get().url, Item.objects.get().sightings.count()) == ("http://outlet.example/new", 2)


@pytest.mark.parametrize("guid", ["x", "1", "http://outlet.example/"])
def test_a_guid_that_is_handed_on_does_not_swallow_the_next_entry(source, guid):
    ingest_entries(source, entry("a", title="Tides explained", guid=guid))
    ingest_entries(source, entry("b", title="A compiler for music", guid=guid))
    assert titles() == ["A compiler for music", "Tides explained"]


def test_entries_that_share_a_link_stay_apart_as_the_feed_grows_and_shrinks(source):
    first, second, third = ({"title": title, "link": PAGE} for title in ("Outage", "Restored", "Maintenance"))
    for entries in ([first], [second, first], [third, second], [third]):
        ingest_entries(source, *entries)
    assert titles() == ["Maintenance", "Outage", "Restored"]
    assert not Item.objects.filter(title="Restored", page_due=True)


def test_one_notice_at_a_time_at_one_link(source):
    ingest_entries(source, {"title": "Outage in the east", "link": PAGE, "guid": "n1", "pubDate": ago(hours=5)})
    ingest_entries(source, {"title": "Planned maintenance", "link": PAGE, "guid": "n2", "pubDate": ago(hours=1)})
    assert len(titles()) == 2


def test_an_entry_with_no_link_or_guid_is_known_by_what_was_not_edited(source):
    when = ago(hours=1)
    for title, text in (("Ferry", STORY), ("Ferry terminal", STORY), ("Ferry terminal", "Withdrawn.")):
        ingest_entries(source, {"title": title, "description": text, "pubDate": when})
    assert list(Item.objects.values_list("title", "lead")) == [("Ferry terminal", "Withdrawn.")]


def test_a_fragment_is_kept_only_where_it_tells_entries_apart(source):
    ingest_entries(source, entry("log#v1"), entry("log#v2"), entry("post#comments"), entry("post#comments"))
    assert sorted(url.rpartition("/")[2] for url in Item.objects.values_list("url", flat=True)) == [
        "log#v1",
        "log#v2",
        "post",
    ]


def test_two_feeds_credit_one_item_and_do_not_take_turns_at_its_headline(source):
    other = make_source()
    for _ in range(2):
        ingest_entries(source, entry("a?utm_source=one", title="Ours", description="Short."))
        ingest_entries(other, entry("a?fbclid=two", title="Theirs", description=STORY * 6))
    item = Item.objects.get()
    assert (item.title, item.url, item.source, item.sightings.count()) == ("Ours", "http://outlet.example/a", source, 2)
    assert (item.body.text, item.is_teaser) == (STORY * 6, False)


def test_the_publisher_takes_over_from_an_aggregator(source):
    ingest_entries(make_source(standing=Source.Standing.AGGREGATOR, tier="core"), entry("a", title="Look at this"))
    ingest_entries(source, entry("a", title="Ferry terminal approved"))
    assert Item.objects.values_list("title", "source").get() == ("Ferry terminal approved", source.pk)


def test_a_pruned_entry_does_not_come_back(source):
    entries = [entry("a"), {"title": "No link"}]
    ingest_entries(source, *entries)
    Item.objects.all().delete()
    assert (ingest_entries(source, *entries), titles()) == (0, [])


def test_old_entries_are_back_catalogue_but_a_late_fetch_is_not(source):
    first = timezone.now() - timedelta(days=10)
    ingest_entries(
        source,
        entry("old", pubDate=first - timedelta(hours=49)),
        entry("new", pubDate=first - timedelta(hours=47)),
        now=first,
    )
    ingest_entries(source, entry("late", pubDate=ago(days=5)), entry("dug-up", pubDate=ago(days=400)))
    assert titles(back_catalogue=True) == ["News of dug-up", "News of old"]


def test_a_missing_or_future_date_sorts_by_when_it_was_first_seen(source):
    entries, seen = [entry("undated"), entry("future", pubDate=ago(days=-300))], ago(days=3)
    ingest_entries(source, *entries, now=seen)
    ingest_entries(source, *entries)
    assert set(Item.objects.values_list("news_at", flat=True)) == {seen}
    assert titles(published_at=None) == ["News of undated"]


entries = st.fixed_dictionaries(
    {"title": st.sampled_from(["Tides", "Tides again", "Ferry"])},
    optional={
        "link": st.sampled_from([PAGE, f"{PAGE}#a", f"{PAGE}/2"]),
        "guid": st.sampled_from(["1", "post-2", "post-3"]),
    },
)


@given(st.lists(st.lists(entries, max_size=4), min_size=1, max_size=3))
def test_whatever_came_before_a_repeated_reply_adds_nothing(source, replies):
    with transaction.atomic():
        for reply in replies:
            ingest_entries(source, *reply)
        before = titles()
        assert (ingest_entries(source, *replies[-1]), titles()) == (0, before)
        transaction.set_rollback(True)
