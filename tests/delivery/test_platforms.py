"""Posts on publishing platforms, against fake servers. benchmarks/platforms uses a real WordPress and Ghost."""

from datetime import timedelta
from html import unescape
from urllib.parse import unquote

import lxml.html
import pytest
from django.utils import timezone

from aggregator.jobs.models import Alert, Pause
from aggregator.text.messages import render_message
from digest.delivery import actions
from digest.delivery.channels import sweep_channels
from digest.delivery.platforms.post_html import WORD_JOINER
from digest.delivery.send_test import check_platform
from digest.delivery.sending import send_issue
from digest.editorial.approve import publish
from digest.editorial.correct import correct, withdraw
from digest.models import Channel, Delivery, Digest, Edition, Entry
from digest.operations.backups.post_restore import _mark_messages_unknown
from tests.support.channels import answer
from tests.support.images import stored_image
from tests.support.platforms import BLOCK_TEXTS, FAKE_PLATFORMS, SECRET, add_every_block
from tests.support.rows import make_issue, make_story
from tests.support.web import FakeResponse

pytestmark = pytest.mark.django_db
every_platform = pytest.mark.parametrize("platform", FAKE_PLATFORMS, indirect=True)
HANG_UP = FakeResponse(status=0)


@pytest.fixture
def platform(request, db):
    with FAKE_PLATFORMS[getattr(request, "param", "ghost")]() as server:
        server.create_channel()
        yield server


@pytest.fixture
def issue(platform):
    return make_issue([make_story() for _ in range(3)])


def sweep_after_backoff():
    Delivery.objects.exclude(next_try_at=None).update(next_try_at=timezone.now())
    sweep_channels()
    return Delivery.objects.get()


def correct_headline(issue, headline="The right headline"):
    correct(None, issue.entries.first(), None, headline, "A summary.", "We had it wrong.")
    return sweep_after_backoff()


def lose_response_once(platform, has_taken_effect):
    """Hang up on the first request after which `has_taken_effect()` is true."""

    def intercept(request, handle):
        response = handle()
        if not has_taken_effect():
            return response
        platform.intercept = lambda request, handle: handle()
        return HANG_UP

    platform.intercept = intercept


@every_platform
def test_approved_issue_arrives_once_as_a_draft_with_every_block(platform):
    issue = add_every_block(make_issue([make_story() for _ in range(3)], state="draft"), stored_image())
    sweep_channels()
    assert not platform.visits
    Digest.objects.update(state="approved")
    delivery = sweep_after_backoff()
    assert delivery.state == "sent", delivery.detail
    request_count = len(platform.visits)
    publish(None, issue)
    sweep_channels(), send_issue(issue)
    post, root = platform.post, lxml.html.fromstring(f"<div>{platform.post['html']}</div>")
    assert (post["status"], unescape(post["title"]), len(platform.visits)) == ("draft", "Chips & <dips>", request_count)
    assert "三件事 to know" in post["preheader"] + root.xpath("string(//div[@style='display:none'])")
    body = root.text_content()
    assert all(text in body for text in [*BLOCK_TEXTS, *issue.entries.values_list("title", flat=True)])
    [image_url] = root.xpath("//img/@src")
    assert ("cdn.example" in image_url) == (platform.service != "beehiiv")
    assert delivery.post["url"].startswith("http")


@every_platform
def test_lost_responses_duplicate_nothing(platform, issue):
    can_publish = platform.service != "wechat"
    Channel.objects.update(publishes=can_publish)
    lose_response_once(platform, lambda: platform.posts)
    assert sweep_after_backoff().state == "unknown"
    sweep_channels()
    assert Delivery.objects.get().attempts == 1
    lose_response_once(platform, lambda: "right" in platform.post["html"])
    assert correct_headline(issue).state == "unknown"
    if can_publish:
        lose_response_once(platform, lambda: platform.published_count)
        assert sweep_after_backoff().state == "unknown"
    assert sweep_after_backoff().state == "sent"
    assert (platform.created_count, platform.published_count) == (1, can_publish)
    assert "The right headline" in platform.post["html"] and "We had it wrong." in platform.post["html"]


@every_platform
def test_withdrawal_updates_the_post_unless_it_was_edited_there(platform, issue, publisher):
    sweep_channels()
    first = issue.entries.first()
    withdraw(None, first, None, "It was a hoax.")
    assert sweep_after_backoff().state == "sent"
    assert first.links[0]["url"] + '"' not in platform.post["html"] and "It was a hoax." in platform.post["html"]
    assert first.title != platform.post["title"]
    platform.post["html"] += "<p>Typed on the platform</p>"
    correct(None, issue.entries.last(), None, "The right headline", "", "We had it wrong.")
    delivery = sweep_after_backoff()
    assert delivery.state == "failed" and "Typed on the platform" in platform.post["html"]
    assert "edited on the platform" in render_message(Alert.objects.get(resolved_at=None).message)
    actions.retry_failed(publisher, issue)
    assert sweep_after_backoff().state == "failed"
    actions.replace_post(publisher, issue, delivery.pk)
    assert sweep_after_backoff().state == "sent" and "The right headline" in platform.post["html"]
    assert platform.created_count == 1 and not Alert.objects.filter(resolved_at=None)


@every_platform
def test_deleted_post_is_recreated_only_on_request(platform, issue, publisher):
    sweep_channels()
    platform.posts.clear()
    delivery = correct_headline(issue)
    assert (delivery.state, platform.posts) == ("skipped", {})
    actions.replace_post(publisher, issue, delivery.pk)
    assert sweep_after_backoff().state == "sent" and "The right headline" in platform.post["html"]


@every_platform
def test_wrong_key_fails_with_an_alert_that_hides_it(platform, issue):
    assert not check_platform(platform.channel).detail and not platform.posts
    platform.channel.secret = wrong_key = SECRET.replace("0f", "1e")
    platform.channel.save()
    assert "Refused" in render_message(check_platform(platform.channel).detail)
    assert sweep_after_backoff().state == "failed"
    message = render_message(Alert.objects.get().message)
    assert "Refused" in message and wrong_key not in message and "YWRh" not in message


@pytest.mark.parametrize("platform", ["ghost", "wordpress", "listmonk", "buttondown", "beehiiv"], indirect=True)
def test_template_tags_in_a_source_stay_text(platform, issue):
    text = '{{ env "KEY" }} {% debug %} {# a #} %%{uuid}%% https://a.example/@TrackLink [gallery]'
    link = {"source": "A", "url": "https://a.example/?u=%%{uuid}%%{{.Subscriber.Email}}", "title": "", "language": "en"}
    issue.entries.update(title=text, summary=f"<script>{text}", links=[link])
    Digest.objects.update(subject=text)
    sweep_channels()
    stored = " ".join(platform.post[name] for name in ("title", "preheader", "html"))
    assert not any(tag in stored for tag in ("{{", "{%", "{#", "%%{", "@TrackLink", "<script"))
    assert ("[gallery" in stored) == (platform.service != "wordpress")
    assert unescape(platform.post["title"]).replace(WORD_JOINER, "") == text


def test_post_is_published_at_the_send_time_and_never_by_a_correction(platform):
    Channel.objects.update(publishes=True)
    issue = make_issue([make_story()], state="approved")
    sweep_channels()
    assert platform.post["status"] == "draft"
    platform.post["html"] += "<p>Typed on the platform</p>"
    publish(None, issue)
    assert sweep_after_backoff().post["is_published"] and "Typed" in platform.post["html"]
    platform.post.update(status="draft", html=platform.post["html"].removesuffix("<p>Typed on the platform</p>"))
    assert correct_headline(issue).state == "sent"
    assert (platform.post["status"], platform.published_count) == ("draft", 1)


@pytest.mark.parametrize("reason", ["reserved", "old", "edition changed", "approval undone"])
def test_post_stays_a_draft(platform, reason):
    Channel.objects.update(publishes=True)
    issue = make_issue([make_story()], state="approved")
    sweep_channels()
    publish(None, issue)
    if reason == "reserved":
        Edition.objects.update(reserved_for="paid")
    elif reason == "old":
        Digest.objects.update(published_at=timezone.now() - timedelta(days=2))
    elif reason == "edition changed":
        Channel.objects.update(edition=Edition.objects.create(slug="other", name="Other"))
    else:
        Digest.objects.update(state="draft", published_at=None)
    assert (sweep_after_backoff().state, platform.post["status"]) == ("sent", "draft")


@pytest.mark.parametrize(("is_published", "expected"), [(True, "draft"), (False, "published")])
def test_post_refused_at_the_send_time_is_not_published_by_a_correction(platform, is_published, expected):
    Channel.objects.update(publishes=True, secret=SECRET.replace("0f", "1e"))
    issue = make_issue([make_story()], state="published" if is_published else "approved")
    assert sweep_after_backoff().state == "failed"
    Channel.objects.update(secret=SECRET)
    correct_headline(issue) if is_published else publish(None, issue)
    assert (sweep_after_backoff().state, platform.post["status"]) == ("sent", expected)


@pytest.mark.parametrize("platform", ["wordpress"], indirect=True)
def test_wordpress_link_with_brackets_keeps_its_target(platform, issue):
    link = {"source": "A", "url": "https://a.example/?tx_news[id]=7", "title": "", "language": "en"}
    issue.entries.update(links=[link])
    sweep_channels()
    assert {unquote(url) for url in lxml.html.fromstring(platform.post["html"]).xpath("//@href")} == {link["url"]}


@pytest.mark.parametrize("platform", ["listmonk"], indirect=True)
def test_sent_campaign_is_left_unchanged_by_a_correction(platform, issue):
    Channel.objects.update(publishes=True)
    sweep_channels()
    delivery = correct_headline(issue)
    assert delivery.state == "sent" and "has sent it already" in render_message(delivery.detail)
    assert "right" not in platform.post["html"] and not Alert.objects.exists()


def test_crashed_attempt_is_reconciled_but_a_restored_one_waits_for_a_publisher(platform, issue, publisher):
    sweep_channels()
    Delivery.objects.update(state="sending", post=None)
    sweep_channels()
    assert Delivery.objects.get().state == "unknown"
    _mark_messages_unknown()
    assert sweep_after_backoff().state == "unknown"
    actions.resend_unknown(publisher, issue)
    assert (sweep_after_backoff().state, platform.created_count) == ("sent", 1)


def test_outage_and_pause_delay_the_post(platform, issue):
    pause = Pause.objects.create(switch="sending")
    assert sweep_after_backoff().state == "waiting" and not platform.visits
    pause.delete()
    platform.intercept = lambda request, handle: answer({}, 429, **{"Retry-After": 900})
    delivery = sweep_after_backoff()
    assert delivery.state == "waiting" and delivery.next_try_at > timezone.now() + timedelta(minutes=14)
    platform.intercept = lambda request, handle: handle()
    assert sweep_after_backoff().state == "sent"


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (FakeResponse("<h1>Log in</h1>", type="text/html"), "Check the channel's address"),
        (FakeResponse("<h1>Not found</h1>", 404, "text/html"), "Check the channel's address"),
        (answer({"something": "else"}), "not what this platform's API sends"),
        (answer({}, 301, Location="/moved/"), "redirects to http://127.0.0.1"),
    ],
)
def test_wrong_address_is_explained(platform, response, expected):
    platform.intercept = lambda request, handle: response
    assert expected in render_message(check_platform(platform.channel).detail)


def test_new_address_never_touches_a_post_with_the_same_id(platform, issue):
    sweep_channels()
    with FAKE_PLATFORMS["ghost"]() as other:
        other.store_post(title="Theirs", html="<p>Theirs</p>", slug="theirs", status="draft")
        Channel.objects.update(url=other.url())
        assert correct_headline(issue).state == "skipped" and other.post["html"] == "<p>Theirs</p>"


def test_each_edition_and_channel_has_its_own_post_in_its_own_language(platform, issue):
    chinese = Edition.objects.create(slug="zh", name="中文日报", language="zh")
    platform.create_channel(edition=chinese), platform.create_channel()
    Channel.objects.update(created_at=timezone.now() - timedelta(hours=1))
    make_issue([make_story()], edition=chinese)
    sweep_channels()
    assert len({post["slug"] for post in platform.posts.values()}) == 3
    assert sorted("头条" in post["html"] for post in platform.posts.values()) == [False, False, True]


@pytest.mark.parametrize("platform", ["beehiiv"], indirect=True)
@pytest.mark.parametrize("is_kept", [True, False])
def test_beehiiv_creates_a_post_in_the_background(platform, issue, is_kept):
    platform.intercept = lambda request, handle: answer({}, 202) if platform.posts else handle()
    assert sweep_after_backoff().state == "waiting"
    platform.intercept = lambda request, handle: handle()
    if not is_kept:
        platform.posts.clear()
        assert sweep_after_backoff().state == "failed"
        actions.retry_failed(None, issue)
    assert sweep_after_backoff().state == "sent" and len(platform.posts) == 1


@pytest.mark.parametrize("platform", ["wechat"], indirect=True)
@pytest.mark.parametrize(("summary_length", "is_complete"), [(150, True), (900, False)])
def test_long_issue_fits_wechat(platform, summary_length, is_complete):
    issue = make_issue([], subject="题" * 60)
    links = [{"source": "信源", "url": "https://outlet.example/2027/01/a-long-address", "title": "", "language": "zh"}]
    fields = {"digest": issue, "summary": "文" * summary_length, "links": links, "language": "zh"}
    Entry.objects.bulk_create(Entry(position=index, title=f"标题{index}", **fields) for index in range(30))
    assert sweep_after_backoff().state == "sent"
    html = platform.post["html"]
    assert ("标题29" in html, "Read the rest on the web" in html) == (is_complete, not is_complete)


@pytest.mark.parametrize("platform", ["wordpress"], indirect=True)
def test_wordpress_content_is_made_of_editor_blocks(platform, issue):
    add_every_block(issue, stored_image())
    sweep_channels()
    html = platform.post["html"]
    assert html.count("<p>") == html.count("<!-- wp:paragraph -->") and "style=" not in html
    assert '<!-- wp:list-item --><li>one<!-- wp:list {"ordered":false} --><ul><!-- wp:list-item --><li>nested' in html
    assert '<!-- wp:list {"ordered":true,"start":3} --><ol start="3">' in html
