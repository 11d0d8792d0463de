import re
import time
from datetime import time as clock
from datetime import timedelta

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from aggregator.config.network import parse_networks
from aggregator.jobs.alerts import raise_alert, resolve_alert
from aggregator.jobs.models import Alert, Pause
from aggregator.text.messages import stored_message
from digest.delivery import actions
from digest.delivery.chat.breaking import is_quiet
from digest.delivery.chat.messages import ChatMessage, MessageBlock, split_into_parts, truncate_to_fit
from digest.delivery.chat.registry import SERVICES
from digest.delivery.sending import send_issue, sweep
from digest.editorial.audit import ActionRefused
from digest.models import Channel, Delivery, Digest, Entry, Memo, Story
from tests.support.channels import FAKE_SERVICES, HOOK, SECRET, FakeChannel, answer
from tests.support.product import free_port
from tests.support.readers import make_readers
from tests.support.rows import make_assessed, make_issue, make_story
from tests.support.web import FakeResponse

pytestmark = pytest.mark.django_db


@pytest.fixture
def sleeps(monkeypatch):
    """Pauses are noted and not taken. Each service's own pace is zero."""
    noted = []
    monkeypatch.setattr(time, "sleep", lambda seconds: seconds and noted.append(seconds))
    for service in SERVICES.values():
        monkeypatch.setattr(service, "pace", 0)
    return noted


def long_issue(count=30, summary="一句不短的中文摘要😀" * 25, **fields):
    digest = make_issue([], **fields)
    Entry.objects.bulk_create(
        Entry(
            digest=digest,
            position=n,
            section="top" if n < 3 else "main",
            title=f"Headline {n}",
            summary=summary,
            language="en",
            links=[{"source": "Outlet", "url": f"http://outlet.example/{n}", "title": "", "language": "en"}],
        )
        for n in range(count)
    )
    return digest


@pytest.mark.parametrize("service", FAKE_SERVICES)
def test_a_long_issue_arrives_signed_whole_in_order_and_once(web, sleeps, service):
    group, issue = FakeChannel(web, service, depth="summaries"), long_issue()
    send_issue(issue), send_issue(issue), sweep()
    assert group.headlines == list(range(30))
    assert "".join(group.texts).count("😀") == 30 * 25
    assert set(group.states) == {"sent"}
    assert len(group.texts) > 1 or service == "webhook"


@pytest.mark.parametrize("service", ["feishu", "dingtalk", "webhook"])
def test_a_wrong_secret_is_an_error_even_inside_a_200(web, sleeps, service):
    group = FakeChannel(web, service, secret="not-the-right-secret")
    send_issue(long_issue(3))
    assert Delivery.objects.get().state == "failed"
    assert group.texts == []
    assert Alert.objects.get().cause == f"channel {group.channel.pk}"


@pytest.mark.parametrize("service", [name for name in FAKE_SERVICES if name != "webhook"])
def test_a_200_from_something_else_is_not_success(web, sleeps, service):
    FakeChannel(web, service).script[1] = FakeResponse("<html>Log in</html>")
    send_issue(long_issue(3))
    assert Delivery.objects.get().state == "failed"


@pytest.mark.parametrize("service", [name for name in FAKE_SERVICES if name != "webhook"])
def test_a_headline_cannot_mention_everyone_or_inject_markup(web, sleeps, service):
    group, issue = FakeChannel(web, service, depth="summaries"), long_issue(1)
    hostile = '@everyone @all <!channel> <@all> <at user_id="all">x</at> ](http://bad.example) <a href="x">y</a>\n# z'
    link = {"source": hostile, "url": "http://outlet.example/a) <!here> |b", "title": "", "language": "en"}
    issue.entries.update(title=hostile, summary=hostile, links=[link])
    send_issue(issue)
    (text,) = group.texts
    assert not re.search(r"@everyone|@all|<[!@a]|\n# z|a\) ", text)
    assert "](http://bad" not in text or service in ("feishu", "telegram")


def test_a_failed_part_holds_back_the_rest_and_the_send_resumes_there(web, sleeps, publisher):
    group, issue = FakeChannel(web, "wecom", depth="summaries"), long_issue(12)
    group.script[2] = answer({"errcode": 93000, "errmsg": f"invalid webhook url {HOOK}0 {SECRET}"})
    send_issue(issue), send_issue(issue), sweep()
    assert group.states == ["sent", "failed", "waiting"]
    kept = str([list(model.objects.values()) for model in (Delivery, Alert, Memo)])
    assert "93000" in kept and SECRET not in kept and "key-in-the-address" not in kept
    issue.entries.filter(position=11).update(withdrawn_at=timezone.now())
    actions.retry_failed(publisher, issue), sweep()
    assert group.headlines == list(range(11))
    assert Alert.objects.get().resolved_at


def test_a_part_that_may_have_arrived_is_not_repeated(web, sleeps):
    group, issue = FakeChannel(web, "wecom", depth="summaries"), long_issue(12)
    group.script[2] = FakeResponse(status=0)
    send_issue(issue), send_issue(issue), sweep()
    assert group.states == ["sent", "unknown", "sent"]
    assert len(group.times) == 3


def test_an_unreachable_channel_waits_and_one_outside_the_networks_fails(web, sleeps, settings):
    down = FakeChannel(web, "slack", url=f"http://127.0.0.1:{free_port()}/hook")
    outside, fine = FakeChannel(web, "slack", url="http://127.0.0.2:9/hook"), FakeChannel(web, "slack")
    settings.NETWORKS = parse_networks("127.0.0.1/32")
    send_issue(long_issue(3))
    assert (down.states, outside.states, fine.states) == (["waiting"], ["failed"], ["sent"])


def test_a_broken_channel_keeps_nothing_from_the_others_or_the_mail(web, sleeps, mail):
    broken, fine = FakeChannel(web, "webhook", name="a", secret="whsec_!"), FakeChannel(web, "slack", name="b")
    people = make_readers(1)
    long_issue(3), sweep()
    assert (broken.texts, fine.headlines, mail.recipients) == ([], [0, 1, 2], people)
    assert Alert.objects.get().cause == f"channel {broken.channel.pk}"


def test_feishu_messages_are_paced(web):
    group = FakeChannel(web, "feishu", depth="summaries")
    send_issue(long_issue())
    assert len(group.times) == 2
    assert group.times[1] - group.times[0] >= 1.2


def test_feishu_throttling_waits_2_3_then_5_seconds_and_then_for_the_sweep(web, sleeps):
    group, issue = FakeChannel(web, "feishu"), long_issue(3)
    group.script = dict.fromkeys(range(1, 5), answer({"code": 11232, "msg": "frequency limited"}))
    send_issue(issue), sweep()
    assert (sleeps, group.states) == ([2, 3, 5], ["waiting"])
    send_issue(issue)
    assert group.headlines == [0, 1, 2]


@pytest.mark.parametrize(
    ("service", "reply", "seconds"),
    [
        ("slack", FakeResponse("rate_limited", 429, headers={"Retry-After": 30}), 30),
        ("telegram", answer({"ok": False, "parameters": {"retry_after": 40}}, 429), 40),
        ("discord", answer({"retry_after": 50.0}, 429), 50),
        ("dingtalk", answer({"errcode": 410100}), 600),
        ("dingtalk", answer({"errcode": 660026}), 600),
        ("wecom", answer({"errcode": 45009}), 60),
    ],
)
def test_a_service_is_left_alone_for_as_long_as_it_asks(web, sleeps, service, reply, seconds):
    group, issue = FakeChannel(web, service), long_issue(3)
    group.script[1] = reply
    send_issue(issue), send_issue(issue)
    assert (len(group.times), group.states) == (1, ["waiting"])
    assert (Channel.objects.get().free_at - timezone.now()).total_seconds() == pytest.approx(seconds, abs=9)


def test_each_channel_gets_what_it_chose_and_only_a_preview_channel_sees_a_draft(web, sleeps):
    top, whole = FakeChannel(web, "slack", scope="top"), FakeChannel(web, "slack", depth="summaries")
    editors, none = FakeChannel(web, "slack", takes="draft"), FakeChannel(web, "slack", takes="nothing")
    off = FakeChannel(web, "slack", enabled=False)
    issue = long_issue(5, "The summary.", state=Digest.State.DRAFT)
    sweep()
    assert (top.texts, whole.texts, editors.headlines) == ([], [], [0, 1, 2, 3, 4])
    assert "Draft" in editors.texts[0]
    Digest.objects.update(state=Digest.State.PUBLISHED, published_at=timezone.now())
    newcomer = FakeChannel(web, "slack")
    sweep()
    assert (top.headlines, whole.headlines) == ([0, 1, 2], [0, 1, 2, 3, 4])
    assert "The summary." not in top.texts[0] and "The summary." in whole.texts[0] and issue.path in top.texts[0]
    assert (len(editors.texts), none.texts, off.texts, newcomer.texts) == (1, [], [], [])


@pytest.mark.parametrize("preview_arrives", [True, False])
def test_a_channel_switched_from_drafts_to_published_issues_gets_the_current_one(web, sleeps, preview_arrives):
    group, issue = FakeChannel(web, "slack", takes="draft"), long_issue(2, state=Digest.State.DRAFT)
    group.script = {} if preview_arrives else {1: FakeResponse(status=500)}
    sweep()
    Channel.objects.update(takes="published")
    Digest.objects.update(state=Digest.State.PUBLISHED, published_at=timezone.now())
    sweep(), sweep()
    assert ["Draft" in text for text in group.texts] == ([True, False] if preview_arrives else [False])
    states = dict(issue.deliveries.values_list("is_preview", "state"))
    assert states == {True: "sent" if preview_arrives else "skipped", False: "sent"}


def test_alerts_and_recoveries_reach_staff_and_the_channels_that_take_them_once(web, sleeps, mail, editor):
    takes, other = FakeChannel(web, "slack", alerts=True), FakeChannel(web, "slack")
    raise_alert("brief", stored_message("Gone before anyone looked.")), resolve_alert("brief")
    raise_alert("disk", stored_message("The disk is full."), "/admin/status/")
    sweep(), sweep(), resolve_alert("disk"), sweep(), sweep()
    subjects = ["Needs attention: The disk is full.", "Resolved: The disk is full."]
    assert [(message["To"], message["Subject"]) for message in mail.messages] == [(editor.email, s) for s in subjects]
    assert [text.splitlines()[0].strip("*") for text in takes.texts] == subjects
    assert other.texts == []


def hot(number, heat, **fields):
    return make_story(make_assessed(f"Headline {number}"), heat=heat, **fields)


def test_breaking_stories_go_once_hottest_first_up_to_the_daily_cap(web, sleeps):
    group = FakeChannel(web, "slack", takes="nothing", breaking_heat=4, breaking_unapproved=True, breaking_cap=3)
    first = hot(1, 5)
    hot(2, 8), hot(3, 3.9), hot(4, 9, withdrawn_at=timezone.now()), hot(5, 9, is_sample=True)
    hot(6, 9, first_seen_at=timezone.now() - timedelta(days=2)), make_issue([hot(7, 9)])
    sweep(), sweep()
    assert group.headlines == [2, 1]
    Story.objects.filter(pk=first.pk).update(merged_into=hot(8, 20))
    hot(9, 7), hot(10, 6), sweep()
    assert group.headlines == [2, 1, 9]


def test_breaking_stories_wait_out_the_quiet_hours(web, sleeps):
    around = [(timezone.now() + timedelta(hours=hours)).time() for hours in (-1, 1)]
    group = FakeChannel(
        web, "slack", breaking_heat=4, breaking_unapproved=True, quiet_from=around[0], quiet_until=around[1]
    )
    hot(1, 5), sweep()
    assert group.texts == []
    Channel.objects.update(quiet_from=around[1], quiet_until=around[0])
    sweep()
    assert group.headlines == [1]


def test_the_sending_switch_holds_issues_and_breaking_stories_but_not_alerts(web, sleeps, mail):
    group, people, issue = (
        FakeChannel(web, "slack", alerts=True, breaking_heat=4, breaking_unapproved=True),
        make_readers(1),
        long_issue(2),
    )
    Pause.objects.create(switch="sending")
    hot(7, 5), raise_alert("disk", stored_message("The disk is full.")), sweep()
    with pytest.raises(ActionRefused, match="paused"):
        send_issue(issue)
    assert (len(group.texts), group.headlines, mail.recipients) == (1, [], [])
    Pause.objects.all().delete(), sweep()
    assert (group.headlines, mail.recipients) == ([7, 0, 1], people)


def test_quiet_hours_may_span_midnight():
    assert [is_quiet(clock(hour), clock(22), clock(7)) for hour in (21, 22, 0, 6, 7)] == [0, 1, 1, 1, 0]


texts = st.builds(lambda text, times: text * times, st.text(max_size=8), st.sampled_from([1, 20, 3000]))


@given(st.sampled_from(list(SERVICES.values())), st.lists(st.tuples(texts, texts, texts), min_size=1, max_size=6))
def test_any_issue_splits_into_parts_that_fit_and_keep_the_order(service, entries):
    blocks = [MessageBlock(n, title, f"http://a.example/{path}", text) for n, (title, path, text) in enumerate(entries)]
    post = ChatMessage("issue", "The Daily", "http://news.example/", "en", tuple(blocks))
    parts = split_into_parts(post, service.fits)
    assert [number for part in parts for number in part] == list(range(len(entries)))
    for part in (post.with_blocks(ids, number, len(parts)) for number, ids in enumerate(parts, 1)):
        assert service.fits(truncate_to_fit(part, service.fits))
        assert len(part.blocks) == 1 or service.fits(part)


def test_telegram_follows_a_group_that_became_a_supergroup(web, sleeps, issue):
    fake = FakeChannel(web, "telegram")
    fake.script[1] = answer({"ok": False, "error_code": 400, "parameters": {"migrate_to_chat_id": -1009876543210}}, 400)
    send_issue(issue)
    assert (Channel.objects.get().chat_id, Delivery.objects.get().state) == ("-1009876543210", "sent")
    assert (len(fake.texts), b'"chat_id":"-1009876543210"' in web.visits[-1].body) == (1, True)
