from datetime import timedelta

import pytest
from django.utils import timezone

from aggregator.jobs.models import Alert, Heartbeat, Pause, Progress, SweepState
from aggregator.text.messages import render_message, stored_message
from digest.delivery import sending
from digest.delivery.actions import pause
from digest.models import Digest, Housekeeping
from digest.operations import system_status
from digest.operations.monitor import check_and_alert
from sources.models import Item, Source, Stage
from tests.support.collection import ago
from tests.support.readers import make_readers
from tests.support.rows import make_issue, make_item, make_source
from tests.support.web import FakeResponse

pytestmark = pytest.mark.usefixtures("workers")


def watch(*minutes):
    for later in minutes:
        check_and_alert(timezone.now() + timedelta(minutes=later))
    return [render_message(alert.message) for alert in Alert.objects.filter(resolved_at=None)]


def test_a_lasting_trouble_is_mailed_once_and_again_when_it_is_over(mail, editor):
    SweepState.objects.create(name="group", error="MemoryError")
    assert watch(0, 5) == []
    for minutes in (10, 15, 20):
        watch(minutes)
        sending.sweep()
    SweepState.objects.update(error="")
    for minutes in (25, 30):
        watch(minutes)
        sending.sweep()
    assert [message["Subject"].partition(" is failing")[0] for message in mail.messages] == [
        "Needs attention: The job “group”",
        "Resolved: The job “group”",
    ]


def test_a_trouble_that_passes_is_never_told():
    for minutes, error in ((0, "Oops"), (5, ""), (10, "Oops"), (15, "")):
        SweepState(name="group", error=error).save()
        watch(minutes)
    assert not Alert.objects.exists()


def held_issue():
    make_readers(1)
    pause(None, make_issue())
    sending.sweep()


CAUSES = {
    "The think workers are not running": (
        lambda: Heartbeat.objects.filter(process="think").update(at=ago(minutes=6)),
        lambda: Heartbeat.objects.create(process="think", host="elsewhere", at=timezone.now()),
    ),
    "Processing is more than an hour behind. Articles waiting: 1": (
        lambda: make_item(first_seen_at=ago(hours=2)),
        lambda: Item.objects.update(stage=Stage.GROUPED),
    ),
    "Articles whose processing failed three times: 1": (
        lambda: make_item(attempts=3),
        lambda: Item.objects.update(attempts=0),
    ),
    "No source can be fetched": (
        lambda: [make_source(failures=1) for _ in range(3)],
        lambda: Source.objects.update(failures=0),
    ),
    "No backup has been made for two days": (
        lambda: make_source(created_at=ago(days=3)),
        lambda: Housekeeping.objects.update(backed_up_at=timezone.now()),
    ),
    "is published, but its sending is paused": (held_issue, lambda: sending.send_issue(Digest.objects.get())),
    "Collection is paused": (
        lambda: Pause.objects.create(switch="collection", since=ago(hours=25)),
        lambda: Pause.objects.all().delete(),
    ),
}


@pytest.mark.parametrize("sentence", CAUSES)
def test_each_cause_has_one_alert_which_ends_with_it(sentence):
    begin, mend = CAUSES[sentence]
    begin()
    (said,) = watch(0, 125, 130)
    assert sentence in said
    mend()
    assert watch(135) == [] and Alert.objects.count() == 1


def test_a_disk_that_hovers_at_the_limit_is_one_alert(monkeypatch):
    (free,) = system_status.free_bytes().values()
    for share, alerts in ((0.7, 0), (1.3, 1), (0.7, 1), (0.3, 0)):
        monkeypatch.setattr(system_status, "MIN_FREE_BYTES", free * share)
        assert len(watch(0)) == alerts


def test_an_embedding_model_that_is_being_tried_again_has_not_recovered(settings, tmp_path):
    settings.EMBEDDING_MODEL = str(tmp_path / "missing")
    Progress.objects.create(name="embedding model", state="failed", message=stored_message("Drafting"))
    assert len(watch(0, 10)) == 1
    Progress.objects.update(state="running")
    assert len(watch(15)) == 1


def test_the_heartbeat_goes_out_and_an_address_that_fails_is_told_without_its_secret(web, settings):
    settings.HEARTBEAT_URL = web.put("/ping/secret", FakeResponse())
    assert watch(0, 5) == [] and [visit.path for visit in web.visits] == ["/ping/secret"] * 2
    web.pages.clear()
    assert watch(10, 75) == ["The heartbeat address answered 404. Check COPYDESK_HEARTBEAT_URL."]
