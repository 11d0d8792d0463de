from django.urls import reverse
from django.utils import timezone

from digest.calibration.reports.sites import suggest_sites
from digest.calibration.reports.sources import source_value_report
from sources.discovery.store import store_outbound_links
from sources.models import ReferenceIssue, Source
from tests.support.collection import ago, entry, html
from tests.support.rows import make_assessed, make_issue, make_source, make_story
from tests.support.web import FakeResponse, rss


def list_reported_sources(name):
    return [each.source for each in source_value_report(timezone.now())[name]]


def test_site_behind_printed_stories_is_followed_with_one_click(desk, sites):
    feed_url = sites[0].put("/news.xml", FakeResponse(rss([entry("kestrel", pubDate=ago(hours=1))], "Lab news")))
    sites[0].put("/news/", html("<p>News</p>", '<link rel=alternate type="application/rss+xml" href="/news.xml">'))
    items = [make_assessed() for _ in range(3)]
    for item in items:
        urls = [sites[0].url(f"/news/2027/post-{item.pk}"), "https://background.example/a-page"]
        store_outbound_links({item.pk: urls}, timezone.now())
    make_issue([make_story(item) for item in items])
    assert [site.list_url for site in suggest_sites(timezone.now())] == [sites[0].url("/news/")]
    assert "Printed stories that lead to it: 3." in desk.get(reverse("admin:upkeep")).text

    desk.post(reverse("admin:upkeep"), {"do": "follow", "domain": "127.0.0.2"})
    source = Source.objects.get(url=feed_url)
    assert (source.name, list_reported_sources("trial"), suggest_sites(timezone.now())) == ("Lab news", [source], [])
    desk.post(reverse("admin:upkeep"), {"do": "keep", "source": source.pk})
    assert list_reported_sources("trial") == []


def test_site_in_a_reference_is_suggested_unless_it_is_followed_or_a_platform(db):
    Source.objects.create(url="https://feeds.known.example/all")
    hosts = ("lab.example", "known.example", "github.com")
    links = [{"title": "", "url": f"https://{host}/a/post-{n}"} for host in hosts for n in range(3)]
    ReferenceIssue.objects.create(source=make_source(is_reference=True), key="1", links=[*links, {"url": ""}])
    assert [site.domain for site in suggest_sites(timezone.now())] == ["lab.example"]


def test_silent_source_is_named_after_a_month_and_the_reminder_lasts_until_it_is_read(desk):
    silent, _recent = make_source(created_at=ago(days=31)), make_source(created_at=ago(days=5))
    assert list_reported_sources("unprinted") == [silent]
    assert "sites to follow" in desk.get(reverse("admin:index")).text
    desk.get(reverse("admin:upkeep"))
    assert "sites to follow" not in desk.get(reverse("admin:index")).text
