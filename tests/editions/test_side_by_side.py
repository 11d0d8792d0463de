from datetime import UTC, date, datetime, time, timedelta

import pytest
import time_machine
from django.utils import timezone
from playwright.sync_api import expect

from digest.delivery.sending import sweep
from digest.models import Digest, Edition
from digest.schedule import collect_for_issues, run_schedule
from tests.support.news import make_report
from tests.support.readers import body, path_in
from tests.support.rows import make_source, make_story
from tests.support.web import FakeResponse, rss

MONDAY, FRIDAY = date(2027, 3, 1), 4
DAYS = [MONDAY + timedelta(days=n) for n in range(14)]
# Each edition's name, page, language and button.
EDITIONS = {
    "daily": ("Copydesk", "/", "en", "Subscribe"),
    "zaobao": ("早报", "/issues/zaobao/", "zh-Hans", "订阅"),
    "weekly": ("The Week", "/issues/weekly/", "en", "Subscribe"),
}


def headlines(language, day):
    pattern = "Lab %s releases model %s" if language == "en" else "第 %s 实验室发布模型 %s"
    return [pattern % (n, 100 + day.day) for n in range(5)]


def subscribe(page, site, mail, slug):
    name, _path, language, button = EDITIONS[slug]
    page.goto(site)
    page.locator("nav.editions").get_by_role("link", name=name).click()
    page.locator("nav.tabs").get_by_role("link", name=button).click()
    page.locator("[name=email]").fill(f"{slug}@example.org")
    page.get_by_role("button", name=button).click()
    expect(page.locator("main")).to_contain_text(f"{slug}@example.org")
    sweep()
    page.goto(site + path_in(mail.messages[-1], "/subscribe/confirm/"))
    page.locator("main button").click()
    page.locator("main a[href^='/preferences/']").click()
    expect(page.locator("html")).to_have_attribute("lang", language)


def run_day(clock, day, sources):
    clock.move_to(datetime.combine(day, time(5), UTC))
    for language in ("en", "zh"):
        for title, source in zip(headlines(language, day), sources, strict=True):
            make_story(make_report(title, 90, source=source))
    for hour in (7, 8):
        clock.move_to(datetime.combine(day, time(hour), UTC))
        collect_for_issues(), run_schedule()
    sweep()


@pytest.mark.slow
def test_two_dailies_and_a_weekly_for_two_weeks(page, live_server, mail, web):
    with time_machine.travel(datetime.combine(MONDAY, time(1), UTC)) as clock:
        Edition.objects.create(slug="zaobao", name="早报", language="zh")
        Edition.objects.create(slug="weekly", name="The Week", weekdays=[FRIDAY], review_of="daily", max_size=10)
        limits = {"min_size": 5, "category_min": 0, "other_language_max": 0}
        Edition.objects.update(unattended=True, send_welcome=False, created_at=timezone.now(), **limits)
        make_source(url=web.put("/feed", FakeResponse(rss([]))))
        sources = [make_source(enabled=False) for _ in range(5)]
        for slug in EDITIONS:
            subscribe(page, live_server.url, mail, slug)
        reviewed = MONDAY
        for day in DAYS:
            seen = len(mail.messages)
            run_day(clock, day, sources)
            recipients = [address for address, _ in mail.raw[seen:]]
            sent = dict(zip(recipients, mail.messages[seen:], strict=True))
            due = ["daily", "zaobao", *["weekly"] * (day.weekday() == FRIDAY)]
            assert sorted(recipients) == sorted(f"{slug}@example.org" for slug in due)
            for slug in due:
                _name, path, language, _button = EDITIONS[slug]
                # Each edition has its own reader, and a cookie keeps a reader in the last edition.
                page.context.clear_cookies()
                page.goto(live_server.url + path)
                assert page.locator("html").get_attribute("lang") == language
                assert page.locator("h1 time").get_attribute("datetime") == str(day)
                printed = page.locator(".headline").all_inner_texts()
                assert all(title in body(sent[f"{slug}@example.org"]) for title in printed)
                if slug == "weekly":
                    # Friday's daily comes out after the weekly is drafted, and so belongs to the next one.
                    week = {title for each in DAYS if reviewed <= each < day for title in headlines("en", each)}
                    assert len(printed) >= 5 and set(printed) <= week
                    reviewed = day
                else:
                    assert sorted(printed) == headlines(language, day)
        for slug, count in {"daily": 14, "zaobao": 14, "weekly": 2}.items():
            page.goto(f"{live_server.url}/issues/{slug}/archive/")
            expect(page.locator(".back-issue")).to_have_count(count)
        assert not Digest.objects.exclude(state="published").exists()
