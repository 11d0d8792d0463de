"""Whatever is not public is on no outlet, even for a client that holds a cached copy from when it was."""

import re
from datetime import UTC, date, datetime, timedelta
from types import SimpleNamespace

import anyio
import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client
from django.urls import URLResolver, get_resolver, resolve

from aggregator.db.locks import editorial_transaction
from digest.editorial import correct as correcting
from digest.editorial import crud
from digest.models import (
    Assessment,
    Correction,
    Digest,
    Edition,
    Entry,
    Fact,
    Membership,
    ReaderToken,
    Relation,
    Story,
    Writeup,
)
from digest.publication.issue_keys import build_keyed_path
from digest.publication.sitemap import paths_changed_since
from digest.publication.tokens import fingerprint
from digest.publication.topic_matching import match_topics
from digest.web.api.mcp_tools import server
from digest.web.api.routes import api
from digest.web.api.views import API_ROUTES
from sources.models import Source
from tests.support.reading import publication, report, rpc, run_in_thread, story
from tests.support.rows import make_issue, make_source, make_story

pytestmark = pytest.mark.django_db
DAY = date(2026, 3, 4)
# The stories that will be withdrawn, rejected, ungrouped and corrected.
MARKERS = ("zebra", "wombat", "lemur", "tapir")
# Routes that hold no news, and so stay open on a private site.
NO_NEWS = ["/robots.txt", f"/{'0' * 32}.txt", "/login/", "/logout/", "/language/en/", "/logo.png", "/theme/b3261e.css"]
NO_NEWS += ["/login/code/", "/reset/", "/reset/MQ/token/", "/logo-mail.png"]
# An image is open to whoever knows its random name. test_images.py covers when it is served.
NO_NEWS += [f"/images/{'0' * 32}.jpg"]
# Others' routes that a stranger can reach. They show nothing that was collected.
ELSEWHERE = re.compile(r"digest\.web\.(subscriptions|setup)\.|sources\.|aggregator\.jobs\.health|digest\.operations\.")


def make_marked_story(marker, follows=None):
    """Return a story with `marker` in every one of its texts."""
    source = make_source(permits_full_text=True)
    texts = {"summary": f"A {marker} summary.", "url": f"http://{marker}.example/report"}
    item = report(f"{marker} chip unveiled", f"{marker} in full.", ["chips"], source=source, **texts)
    marked = make_story(item, heat=2, follows=follows)
    Fact.objects.create(item=item, who=marker, did="priced", sentence=f"Buyers queue for {marker} overnight.")
    support = [{"sentence": "", "item": item.pk, "passage": ""}]
    Writeup.objects.create(story=marked, language="en", origin="model", reason=f"{marker} matters.", support=support)
    return marked


@pytest.fixture
def news():
    """One story for each way of hiding news, so that one walk checks them all. `other` links to each and stays."""
    marked = {}
    for marker in MARKERS:
        marked[marker] = make_marked_story(marker, follows=next(reversed(marked.values()), None))
    other = story("Plain chip news", tags=["chips"], summary="It stays.")
    Story.objects.filter(pk=other.pk).update(follows=marked[MARKERS[-1]])
    Relation.objects.bulk_create(Relation(story=other, other=each, closeness=1) for each in marked.values())
    for edition in (Edition.main(), Edition.objects.create(slug="weekly", name="Okapi briefing")):
        issue = make_issue([*marked.values(), other], edition, date=DAY, top=len(MARKERS))
        issue.introduction, issue.introduction_entries = "Zebras today.", [issue.entries.first().pk]
        issue.save()
    match_topics()
    build_keyed_path("daily", DAY)  # Creates the signing key, as sending an issue does.
    return SimpleNamespace(**marked, other=other, stories=[*marked.values(), other])


def addresses(news):
    feeds = ["issues", "editions/weekly", "selected", "all", "tags/chips", "categories/models"]
    api_paths = ["openapi.json", "issues", "issues/latest", f"issues/{DAY}", "items", "items?q=chip", "items?tag=chips"]
    api_paths += ["selected", "hot", "changes", *(f"stories/{each.pk}" for each in news.stories)]
    items = [each.lead for each in news.stories if each != news.other]
    return [
        *("/", "/archive/", "/archive/2026-03/", "/selected/", "/hot/", "/all/", "/all/?category=models", "/about/"),
        *("/issues/weekly/", "/issues/weekly/archive/", "/issues/weekly/archive/2026-03/"),
        *("/topics/", "/topics/compute/", "/tags/chips/", "/categories/models/", "/search/?q=chip", "/feeds/"),
        *("/sources/", f"/items/{items[0].pk}/image"),
        *(path for item in items for path in (f"/sources/{item.source_id}/", f"/items/{item.pk}/")),
        *(f"/issues/{edition}{DAY}{form}" for edition in ("", "weekly/") for form in ("/", ".md", "/share.png")),
        *(build_keyed_path("daily", DAY)[:-1] + form for form in ("/", ".md", "/share.png")),
        *(f"{each.path}{form}" for each in news.stories for form in ("", "share.png")),
        *(f"/feeds/{name}.{form}" for name in feeds for form in ("xml", "json", "md")),
        *(f"/api/v1/{path}" for path in api_paths),
        *("/llms.txt", "/sitemap.xml", "/sitemap-pages.xml"),
        *(f"/sitemap-{kind}-1.xml" for kind in ("issues", "stories")),
    ]


def tool_calls(news):
    return [
        *(("latest_issue", {}), ("issue_by_date", {"date": str(DAY)}), ("search", {"query": "chip"})),
        *(("hot_stories", {}), *(("story", {"id": each.pk}) for each in news.stories)),
    ]


class Cache:
    """Behaves as a browser's or a proxy's: it keeps what it may, and shows that until the site says otherwise."""

    def __init__(self, news, folder):
        self.news, self.folder, self.client, self.kept = news, folder, Client(), {}

    def get(self, path):
        kept = self.kept.get(path)
        if kept and "no-cache" not in kept["Cache-Control"]:
            return kept.content
        response = self.client.get(path, headers={"If-None-Match": kept["ETag"]} if kept else {})
        assert response.status_code in (200, 304, 404, 410), path
        if response.status_code == 200:
            self.kept[path] = response
        return kept.content if response.status_code == 304 else response.content

    def walk(self):
        """Return every response and exported file. No request may write to the database."""
        verbs = set()
        with connection.execute_wrapper(lambda run, sql, *rest: verbs.add(sql.split()[0]) or run(sql, *rest)):
            seen = {path: self.get(path) for path in addresses(self.news)}
            call_command("export", "site", self.folder, verbosity=0)
        assert verbs == {"SELECT"}
        for name, arguments in tool_calls(self.news):
            call = {"name": name, "arguments": arguments}
            seen[f"{name} {arguments}"] = run_in_thread(lambda call=call: rpc(self.client, "tools/call", call)).content
        return seen | {str(file): file.read_bytes() for file in self.folder.rglob("*") if file.is_file()}


@pytest.fixture
def page_cache(settings):
    settings.CACHES = settings.CACHES | {"pages": settings.CACHES["default"]}


def showing(seen, words):
    return {path for path, content in seen.items() if not path.endswith(".png") and words.encode() in content.lower()}


def hide_and_correct_stories(news):
    # A withdrawal notice repeats each entry's headline.
    Entry.objects.filter(story=news.zebra).update(title="A neutral headline")
    entry = Entry.objects.filter(story=news.zebra).first()
    correcting.correct(None, entry, None, "A neutral headline", "A grey zebra.", "The zebra was grey.")
    correcting.withdraw(None, entry, None, "A story was wrong.")
    assert Client().get(news.zebra.path).status_code == 410
    # An issue that printed a rejected or ungrouped article would keep it.
    Entry.objects.filter(story__in=[news.wombat, news.lemur]).delete()
    Assessment.objects.filter(pk=news.wombat.lead_id).update(rejected=True)
    Membership.objects.filter(pk=news.lemur.lead_id).delete()
    with editorial_transaction():
        Writeup.objects.create(story=news.tapir, language="zh", origin="model", summary="貘。")
    assert "貘" in Client().get(f"{news.tapir.path}?lang=zh").text
    for entry in Entry.objects.filter(story=news.tapir):
        correcting.correct(None, entry, None, entry.title, "A horse summary.", "It was a horse.")
    assert "貘" not in Client().get(f"{news.tapir.path}?lang=zh").text


def reserve_edition_and_unpublish_issue(news):
    """The weekly becomes reserved, with a correction and a withdrawal. The daily keeps only an earlier issue."""
    weekly, withdrawn = Edition.objects.get(slug="weekly"), story("Pulled chip")
    later_issue = make_issue([withdrawn], weekly, date=DAY + timedelta(7))
    make_issue([news.other], date=DAY - timedelta(1)).entries.update(follows=later_issue.entries.get())
    make_issue([news.other], date=DAY + timedelta(1), state="approved").entries.update(summary="Only in the issue.")
    Correction.objects.all().delete()  # A draft has none.
    Digest.objects.filter(edition__slug="daily", date=DAY).update(state=Digest.State.DRAFT)
    Source.objects.update(permits_full_text=False)
    weekly.reserved_for = "board"
    crud.change(None, weekly, ["reserved_for"])
    assert Client().get("/issues/weekly/").status_code == 404
    for entry in Entry.objects.filter(digest__edition=weekly, story__in=[news.other, withdrawn]):
        correcting.correct(None, entry, None, "Okapi headline", "An okapi summary.", "An okapi correction.")
    correcting.withdraw(None, later_issue.entries.get(), None, "An okapi withdrawal.")
    news.stories.append(withdrawn)


@pytest.mark.django_db(transaction=True)
def test_what_is_hidden_or_corrected_is_on_no_outlet(news, tmp_path, page_cache):
    """A walk is expensive, so the three states follow each other in one test."""
    cache = Cache(news, tmp_path)
    Entry.objects.filter(story=news.other).update(summary="Only in the issue.")
    before = cache.walk()
    for words, minimum in (*((marker, 55) for marker in MARKERS), ("okapi", 20), ("only in the issue", 15)):
        assert len(showing(before, words)) > minimum, f"the walk would prove nothing about {words}"
    assert showing(before, "tapir in full") == {f"/items/{news.tapir.lead_id}/"}

    hide_and_correct_stories(news)
    after = cache.walk()
    for marker in MARKERS[:3]:
        path = getattr(news, marker).path
        assert showing(after, marker) == set(), marker
        assert path.encode() not in after["/sitemap-stories-1.xml"]
        assert not after[f"{path}share.png"].startswith(b"\x89PNG")
    assert showing(after, "plain chip") >= showing(before, "plain chip") - showing(before, "zebra")
    assert after[f"/issues/{DAY}/share.png"] != before[f"/issues/{DAY}/share.png"]
    assert showing(after, "a tapir summary") == set()
    # The hidden stories' own responses listed the corrected one, and now have no story at all.
    assert showing(after, "a horse summary") == showing(before, "a tapir summary") & showing(after, "chip")

    reserve_edition_and_unpublish_issue(news)
    after = cache.walk()
    for path in ("/subscribe/?edition=weekly", "/subscribe/embed/?edition=weekly", "/search/?q=headline"):
        after[path] = Client().get(path).content
    for words in ("okapi", "tapir in full", "only in the issue"):
        assert showing(after, words) == set(), words
    # An error page echoes its path.
    assert {path for path in showing(after, "/weekly") if "weekly" not in path} == set()
    assert {path for path in showing(after, str(DAY)) if str(DAY) not in path} == set()
    assert not any(after[f"/issues/{edition}{DAY}/share.png"].startswith(b"\x89PNG") for edition in ("", "weekly/"))
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and "weekly" in str(file.relative_to(tmp_path))]
    assert not [path for path in paths_changed_since(datetime(2000, 1, 1, tzinfo=UTC)) if "weekly" in path]
    for path in ("/api/v1/issues/latest", f"/api/v1/issues/{DAY}"):
        assert Client().get(path, {"edition": "weekly"}).status_code == 404
    call = {"name": "latest_issue", "arguments": {"edition": "weekly"}}
    assert run_in_thread(lambda: rpc(Client(), "tools/call", call)).json()["result"]["isError"]


def test_a_kept_page_costs_two_queries_and_is_not_shared_between_languages_or_with_editors(
    news, page_cache, desk, django_assert_num_queries
):
    english = Client().get("/").text
    with django_assert_num_queries(2):
        assert Client().get("/").text == english
    assert '<html lang="zh' in Client(headers={"Cookie": "django_language=zh-hans"}).get("/").text
    assert ('href="/admin/"' in desk.get("/").text, 'href="/admin/"' in Client().get("/").text) == (True, False)


def routes(patterns, prefix=""):
    for each in patterns:
        if isinstance(each, URLResolver):
            yield from routes(each.url_patterns, prefix + str(each.pattern))
        else:
            yield prefix + str(each.pattern), each.callback.__module__


def test_the_walk_covers_every_public_route_and_tool(news):
    paths = [path.partition("?")[0] for path in (*addresses(news), *NO_NEWS, "/mcp")]
    public = {
        r
        for r, module in routes(get_resolver().url_patterns)
        if not (r.startswith("admin/") or "subscribers" in r or ELSEWHERE.match(module))
    }
    assert {route.removeprefix("^") for route in public} == {resolve(path).route.removeprefix("^") for path in paths}
    walked = {resolve(path.removeprefix("/api/v1"), API_ROUTES).route for path in paths if path.startswith("/api/")}
    assert {route for route, _ in routes(api.urls[0]) if not route.startswith("subscribers")} - {""} <= walked
    assert {tool.name for tool in run_in_thread(lambda: anyio.run(server.list_tools))} == {
        name for name, _ in tool_calls(news)
    }


@pytest.mark.django_db(transaction=True)
def test_private_site_shows_a_stranger_nothing_and_a_token_only_the_outlets(news, client, django_user_model):
    publication(private=True)
    ReaderToken.objects.create(name="Feed reader", fingerprint=fingerprint("open-sesame"))
    bearer, member = {"Authorization": "Bearer open-sesame"}, Client()
    member.force_login(django_user_model.objects.create_user("member"))
    news.stories = [news.zebra]
    for path in addresses(news):
        is_page = re.search(r"(/|\.png|/image)(\?.*)?$", path)
        assert client.get(path).status_code == (302 if is_page else 401), path
        assert (response := client.get(path, headers=bearer)).status_code == (302 if is_page else 200), path
        if not path.endswith("/image"):
            assert "private" in (member.get(path) if is_page else response)["Cache-Control"], path
    assert member.get("/feeds/all.xml").status_code == 200
    assert client.get("/feeds/all.xml?token=open-sesame").status_code == 200
    assert run_in_thread(lambda: [rpc(client, "tools/list", **h).status_code for h in ({}, bearer)]) == [401, 200]
    assert not any(b"zebra" in client.get(path).content.lower() for path in NO_NEWS)
    assert client.get("/robots.txt").text == "User-agent: *\nDisallow: /\n"
    ReaderToken.objects.update(revoked=True)
    assert client.get("/feeds/all.xml", headers=bearer).status_code == 401


def test_private_site_shows_no_edition_name_to_anonymous_visitors(news, client):
    publication(private=True)
    Edition.objects.filter(slug="weekly").update(tagline="Okapi tagline")
    paths = [*NO_NEWS, "/nothing/", "/subscribe/embed/?edition=weekly", "/preferences/x/", "/subscribe/confirm/x/"]
    assert [path for path in paths if b"okapi" in client.get(path).content.lower()] == []


def test_static_export_of_private_site_requires_flag(news, tmp_path):
    publication(private=True)
    with pytest.raises(CommandError, match="--allow-private"):
        call_command("export", "site", tmp_path / "site")
    assert not (tmp_path / "site").exists()
    call_command("export", "site", tmp_path / "site", "--allow-private")
    assert "zebra" in (tmp_path / "site/index.html").read_text()
