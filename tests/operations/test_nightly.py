from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from aggregator.jobs.models import Alert
from aggregator.text.messages import render_message
from digest.models import Housekeeping
from digest.operations.backups import storage
from digest.operations.nightly import last_night, run_nightly
from sources.models import FetchRun
from tests.support.rows import make_source

DAY = timedelta(days=1)


@pytest.fixture
def night(db):
    """Just after three, in an installation that has had a source for a while."""
    now = timezone.now().replace(hour=3, minute=5)
    make_source(created_at=now - 9 * DAY)
    return now


def names():
    return [copy.path.name for copy in storage.list_backups()]


def test_one_backup_a_night_and_the_oldest_go_but_never_anothers_file(night, settings):
    Housekeeping(pk=1, backups_kept=2).save()
    settings.BACKUP_DIR.mkdir()
    (mine := settings.BACKUP_DIR / "nightly-by-hand.jsonl.gz").touch()
    FetchRun.objects.create(source=make_source(), at=night - 40 * DAY)
    for moment in (night, night + DAY, night + 2 * DAY, night + 2.9 * DAY):
        run_nightly(moment)
    assert names() == [f"nightly-{(night + n * DAY).date()}.jsonl.gz" for n in (2, 1)] + [mine.name]
    assert Housekeeping.current().backed_up_at == night + 2 * DAY
    assert not FetchRun.objects.exists()


def test_a_failed_backup_alerts_once_and_is_tried_again_hourly(night, settings, tmp_path):
    settings.BACKUP_DIR = tmp_path / "unmounted" / "backups"
    run_nightly(night)
    run_nightly(night + timedelta(minutes=61))
    assert "Check COPYDESK_BACKUP_DIR" in render_message(Alert.objects.get(resolved_at=None).message)
    settings.BACKUP_DIR.parent.mkdir()
    run_nightly(night + timedelta(minutes=70))
    assert names() == []
    run_nightly(night + timedelta(minutes=122))
    assert len(names()) == 1 and Alert.objects.get().resolved_at


def test_a_new_installation_makes_none_unless_asked(desk):
    make_source()
    run_nightly()
    assert names() == []
    desk.post("/admin/status/back-up/")
    run_nightly()
    run_nightly()
    (name,) = names()
    assert name in desk.get("/admin/status/").text


@given(
    st.datetimes(datetime(2026, 1, 1), datetime(2030, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001
    | st.integers(0, 200).map(lambda n: datetime(2027, 3, 27, 22, tzinfo=UTC) + timedelta(minutes=10 * n)),
    st.sampled_from(["Europe/Helsinki", "Asia/Shanghai", "America/New_York"]),
)
def test_last_night_is_within_a_day_through_clock_changes(now, zone):
    assert timedelta() <= now - last_night(now, ZoneInfo(zone)).astimezone(UTC) < timedelta(hours=25)
