from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone
from django.utils.module_loading import import_string

from aggregator.jobs.sweeps import SWEEPS, Sweep, register
from digest.delivery.chat.registry import SERVICES
from digest.delivery.sending import sweep
from digest.delivery.watchlists import notify_watchers
from digest.editorial.merge import record_merge
from digest.models import Assessment, Channel, Decision, Membership, Memo, Story, Watch, WatchMatch
from sources.models import Body
from tests.support.channels import FakeChannel
from tests.support.readers import body
from tests.support.rows import make_assessed, make_story

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def no_pace(monkeypatch):
    monkeypatch.setattr(SERVICES["slack"], "pace", 0)


def story(title, **fields):
    return make_story(make_assessed(title), **fields)


def run():
    notify_watchers()
    sweep()


def test_an_editor_is_told_of_each_story_once_in_either_language(mail, editor, client):
    story("Nvidia before the watch was made")
    client.force_login(editor)
    for name, aliases in (("Nvidia", ""), ("Jensen Huang", "黄仁勋")):
        form = {"name": name, "aliases": aliases, "when": "at_once", "enabled": "on"}
        assert client.post("/admin/digest/watch/add/", form).status_code == 302
    first = story("英伟达发布新芯片 <b>")
    story("Ferries are late")
    run(), run()
    (message,) = mail.messages
    assert message["Subject"] == "Nvidia: 1 new story" and "&lt;b&gt;" in body(message, "html")
    assert first.lead.url in body(message) and "before the watch" not in body(message)

    later = make_assessed("黄仁勋介绍新芯片")
    Membership.objects.create(item=later, story=first, headline=later.title)
    record_merge(None, [first, story("Nvidia shows its new chip")])
    run()
    assert len(mail.messages) == 1
    story("黄仁勋访问日本")
    run()
    assert [each["Subject"] for each in mail.messages[1:]] == ["Nvidia, Jensen Huang: 1 new story"]


@pytest.mark.parametrize(
    ("name", "aliases", "headline", "text", "expected"),
    [
        ("Norvale", "", "A plant opens", "It opened today.\n" * 500 + "Norvale owns it.", True),
        ("Norvale", "NVL, Norvale Group，诺维尔", "诺维尔开设新厂", "", True),
        ("Norvale", "Norvale, Inc.", "Acme Inc. opens a plant", "", False),
        ("Nestle", "", "Nestlé sells a brand", "", True),
        ("Ørsted", "", "Orsted sells a wind farm", "", True),
        ("WHO", "", "The Man Who Sold a Bridge", "He is the man who sold it.", False),
        ("WHO", "", "WHO's chief resigns", "", True),
    ],
    ids=range(7),
)
def test_watch_matches_body_aliases_accents_and_acronyms(editor, name, aliases, headline, text, expected):
    Watch.objects.create(name=name, aliases=aliases, editor=editor)
    make_story(make_assessed(headline, text))
    notify_watchers()
    assert WatchMatch.objects.exists() is expected


def test_article_is_searched_again_only_after_it_or_the_watch_changes(editor, client):
    watch = Watch.objects.create(name="Norvale", editor=editor)
    first, second = story("A plant opens"), story("Acme hires a chef")
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        notify_watchers()
        Body.objects.filter(item=first.lead).update(text="Norvale owns it.")
        notify_watchers()
        assert not WatchMatch.objects.exists()
        Assessment.objects.filter(item=first.lead).update(changed_at=timezone.now())
        notify_watchers()
        assert WatchMatch.objects.get().item == first.lead
        client.force_login(editor)
        form = {"name": "Norvale", "aliases": "Acme", "when": "at_once", "enabled": "on"}
        client.post(f"/admin/digest/watch/{watch.pk}/change/", form)
        notify_watchers()
    assert WatchMatch.objects.latest("pk").item == second.lead


def test_a_daily_watch_sends_one_list_a_day(mail, editor):
    with time_machine.travel(timezone.now().replace(hour=9), tick=False) as clock:
        Watch.objects.create(name="Norvale", editor=editor, when="daily")
        for title in ("Norvale opens a plant", "Norvale hires a chef"):
            story(title)
            run()
        assert mail.messages == []
        clock.shift(timedelta(hours=23, minutes=59))
        run(), run()
    assert [each["Subject"] for each in mail.messages] == ["Norvale: 2 new stories"]


def test_a_watch_never_writes_to_a_channel_that_readers_see(web, mail, editor):
    group = FakeChannel(web, "slack", takes="draft")
    Watch.objects.create(name="Norvale", editor=editor, channel=Channel.objects.get())
    story("Norvale opens a plant"), run()
    Channel.objects.update(takes="published")
    story("Norvale hires a chef"), run()
    assert len(group.texts) == 1 and "opens a plant" in group.texts[0]
    assert mail.recipients == [editor.email]


def test_editors_see_only_their_own_watches(client, editor, publisher):
    theirs = Watch.objects.create(name="A secret takeover", editor=publisher)
    client.force_login(editor)
    assert "takeover" not in client.get("/admin/digest/watch/").text
    assert client.get(f"/admin/digest/watch/{theirs.pk}/change/").status_code == 302


def test_a_breaking_story_waits_for_a_publisher(web, mail, client, editor, publisher):
    group = FakeChannel(web, "slack", breaking_heat=4)
    for number in (1, 2, 3):
        story(f"Headline {number}", heat=9 - number)
    sweep(), sweep()
    assert group.texts == [] and mail.recipients == [publisher.email] * 3
    first, second, third = Memo.objects.filter(awaits_approval=True).order_by("pk")
    client.force_login(publisher)
    assert "Breaking stories" in client.get("/admin/").text and "Headline 1" in client.get("/admin/breaking/").text
    client.post("/admin/breaking/", {"memo": first.pk, "send": ""})
    client.post("/admin/breaking/", {"memo": second.pk})
    assert "no longer waiting" in client.post("/admin/breaking/", {"memo": second.pk, "send": ""}, follow=True).text
    Story.objects.filter(title="Headline 3").update(withdrawn_at=timezone.now())
    client.post("/admin/breaking/", {"memo": third.pk, "send": ""})
    sweep(), sweep()
    assert group.headlines == [1]
    assert Decision.objects.filter(verb="dismiss-breaking", actor=publisher).count() == 1


def test_the_editors_own_channel_gets_breaking_stories_at_once(web):
    group = FakeChannel(web, "slack", takes="draft", breaking_heat=4)
    story("Headline 1", heat=5), sweep()
    assert group.headlines == [1]


def test_the_sweep_is_registered_under_a_name_of_its_own():
    assert import_string(SWEEPS["watchlists"].work) is notify_watchers
    with pytest.raises(ValueError, match="Two sweeps"):
        register(Sweep("watchlists", "another.function"))
