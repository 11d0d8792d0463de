from datetime import UTC, datetime, timedelta, timezone
from email.utils import format_datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sources.parsing.dates import parse_date
from tests.support.collection import NOW

SHANGHAI = ZoneInfo("Asia/Shanghai")


def read(written, zone="Asia/Shanghai", **hints):
    moment = parse_date(written, ZoneInfo(zone), NOW, **hints)
    return moment and f"{moment:%Y-%m-%d %H:%M}"


@pytest.mark.parametrize(
    "written",
    [
        *("Tue, 22 Sep 2026 15:12:00 CST", "Tue, 22 Sep 2026 15:12:00 GMT+8", "Tue, 22 Sep 26 03:12:00 EDT"),
        *(
            "2026年9月22日 15:12",
            "2026年09月22日 星期二 下午3:12",
            "２０２６年９月２２日１５时１２分",
            "2026/9/22 15:12:00",
        ),
        *("2026.09.22 15:12", "2026-09-22T07:12:00.123456789Z", "2026-09-22 15:12:00  +0800", "20260922T071200Z"),
        *(
            "2026-09-22T12:42+05:30",
            "2026-09-22 07:12:00 +0000 UTC",
            "2026-09-22T00:12:00-07",
            "2026-09-22T07:12:00 UTC",
        ),
        *(
            "Tue, Sep 22 2026 03:12:00 PM",
            "September 22nd, 2026 at 3:12 p.m.",
            "22-Sep-2026 15:12",
            "Sept. 22, 2026 3:12am ET",
        ),
        *("Tue Sep 22 07:12:00 +0000 2026", "Tue Sep 22 15:12:00 CST 2026", "Tue Sep 22 2026 09:12:00 GMT+0200 (CEST)"),
        *(
            "周二, 22 九月 2026 15:12:00 +0800",
            "周二, 22 9月 2026 07:12:00 GMT",
            "22.09.2026 15:12",
            "9/22/2026 3:12 PM",
        ),
        *("mar, 22 set 2026 09:12:00 +0200", "22 septembre 2026 15:12", "Вт, 22 сен 2026 10:12:00 +0300"),
        *("martes, 22 de septiembre de 2026 15:12", "Tuesday, September 22, 2026 - 15:12", "Tue, 09/22/2026 - 15:12"),
        *(
            "9月22日 15:12",
            "09-22 15:12",
            "昨天 15:12",
            "发布时间：2026-09-22 15:12 来源：本站",
            1790061120,
            "1790061120000",
        ),
    ],
)
def test_every_spelling_of_one_moment(written):
    assert read(written) == "2026-09-22 07:12"


@pytest.mark.parametrize(
    ("written", "zone", "meant"),
    [
        ("Tue, 22 Sep 2026 15:12:00 CST", "UTC", "2026-09-22 21:12"),
        ("Tue, 22 Sep 2026 15:12:00 IST", "Europe/Dublin", "2026-09-22 14:12"),
        ("北京时间 2026-09-22 15:12", "UTC", "2026-09-22 07:12"),
        ("01/02/2026", "America/New_York", "2026-01-02 05:00"),
        ("01/02/2026 14:00 EST", "UTC", "2026-01-02 19:00"),
        ("01/02/2026 14:00 PT", "Europe/London", "2026-01-02 22:00"),
        ("01/02/2026 14:00 -0500", "Asia/Shanghai", "2026-01-02 19:00"),
        ("13/02/2026 14:00 EST", "UTC", "2026-02-13 19:00"),
        ("01/02/2026 2:00 pm CET", "America/New_York", "2026-02-01 13:00"),
        ("01/02/2026 14:00", "America/Sao_Paulo", "2026-02-01 17:00"),
        ("01/02/2026", "Europe/London", "2026-02-01 00:00"),
        ("Sep 22, 2026 12:05 AM", "UTC", "2026-09-22 00:05"),
        ("2026-09-22 24:00:00", "UTC", "2026-09-23 00:00"),
        ("Mi, 14 Okt 2026 10:00:00 +0200", "UTC", "2026-10-14 08:00"),
        ("Mi, 14 Okt 2026 10:00:00 CST", "Asia/Shanghai", "2026-10-14 02:00"),
        ("12月30日", "UTC", "2025-12-30 00:00"),
        ("3小时前", "UTC", "2026-09-23 09:00"),
        ("5 minutes ago", "UTC", "2026-09-23 11:55"),
    ],
)
def test_what_the_zone_and_the_present_settle(written, zone, meant):
    assert read(written, zone) == meant


def test_cst_in_a_chinese_entry_is_china():
    assert read("Tue, 22 Sep 2026 15:12:00 CST", "UTC", chinese=True) == "2026-09-22 07:12"


@pytest.mark.parametrize(
    "written", [None, "", "soon", "0", "2026", "2026-13-45", "0001-01-01T00:00:00Z", "Thu, 01 Jan 1970 00:00:00 GMT"]
)
def test_what_is_no_date_gives_none(written):
    assert read(written) is None


@given(st.datetimes(datetime(1972, 1, 1), datetime(2100, 1, 1)), st.integers(-47, 56))  # noqa: DTZ001
def test_standard_spellings_round_trip(local, quarters):
    moment = local.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=15 * quarters)))
    for written in (moment.isoformat(), format_datetime(moment)):
        assert parse_date(written, SHANGHAI, NOW) == moment.astimezone(UTC)
