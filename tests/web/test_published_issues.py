"""A published issue changes only by a dated notice, and every feed that carried the story carries the notice."""

from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.utils import timezone

from digest.editorial import correct, items
from digest.editorial.approve import publish
from digest.editorial.audit import ActionRefused, undo
from digest.models import Digest, Edition, Membership
from digest.publication.issues import issue_record, latest_issue
from sources.models import Item, Verdict
from tests.support.reading import report, story
from tests.support.rows import make_issue, make_story

pytestmark = pytest.mark.django_db
FEEDS = ["all", "selected", "tags/chips", "categories/models"]


def by_an_editor(editor):
    items.reject(editor, list(Item.objects.values_list("pk", flat=True)))


def by_a_rule(editor):
    Item.objects.update(verdict=Verdict.BLOCKED)
    items.recompute_assessments(Item.objects.values_list("pk", flat=True))


@pytest.mark.parametrize("reject", [by_an_editor, by_a_rule])
def test_rejecting_articles_leaves_a_published_issue_whole(client, editor, reject):
    issue = make_issue()
    before = [(entry.title, entry.links) for entry in latest_issue().entries]
    reject(editor)
    assert len(before) == 6 and [(entry.title, entry.links) for entry in latest_issue().entries] == before
    assert before[0][0] not in client.get("/all/").text
    assert 'href="/stories/' not in client.get(issue.path).text, "those pages are gone"


def test_what_the_first_release_hid_stays_hidden_after_an_upgrade(client, editor):
    kept, rejected, alone = report("Chip unveiled"), report("Chip shown"), report("Model released")
    issue = make_issue([make_story(kept, rejected), make_story(alone), make_story(report("Robot walks"))])
    items.reject(editor, [rejected.pk, alone.pk])
    import_module("digest.migrations.0013_keep_hidden_entries_hidden").take_down_rejected(apps, None)
    read = latest_issue()
    assert [[link.title for link in entry.links] for entry in read.entries] == [["Chip unveiled"], ["Robot walks"]]
    assert read.notices == () and "Model released" not in client.get(issue.path).text


def test_articles_rejected_between_approval_and_publication_are_not_printed(editor):
    kept, rejected, alone = report("Chip unveiled"), report("Chip shown"), report("Model released")
    issue = make_issue([make_story(kept, rejected), make_story(alone)], state=Digest.State.APPROVED)
    items.reject(editor, [rejected.pk, alone.pk])
    publish(None, issue)
    assert [[link.title for link in entry.links] for entry in latest_issue().entries] == [["Chip unveiled"]]


def test_an_approved_issue_with_every_article_rejected_is_not_published(editor):
    issue = make_issue(state=Digest.State.APPROVED)
    by_an_editor(editor)
    with pytest.raises(ActionRefused, match="Every entry"):
        publish(None, issue)
    assert latest_issue() is None and issue.entries.count() == 6


def test_every_issue_that_loses_an_entry_by_a_withdrawal_gets_the_notice():
    first, second = report("Chip unveiled"), report("Chip shown")
    printed = make_story(first, second)
    daily, weekly = make_issue([printed]), make_issue([printed], Edition.objects.create(slug="weekly", name="Weekly"))
    weekly.entries.update(lead=second)
    Membership.objects.filter(item=second).update(story=story("Another chip"))
    correct.withdraw(None, daily.entries.get(), None, "It never happened.")
    assert [notice.text for notice in issue_record(weekly).notices] == ["“Chip unveiled” — It never happened."]


@pytest.mark.parametrize("form", ["xml", "json", "md"])
def test_article_and_story_feeds_carry_corrections_and_withdrawals(client, form):
    entry = make_issue([story("Zebra chip unveiled", tags=["chips"])]).entries.get()
    story("Plain app news", category="funding")

    def carrying(words):
        return [name for name in [*FEEDS, "categories/funding"] if words in client.get(f"/feeds/{name}.{form}").text]

    correct.correct(None, entry, None, entry.title, "A grey chip.", "We had the colour wrong")
    assert carrying("We had the colour wrong") == FEEDS
    withdrawal = correct.withdraw(None, entry, None, "There was no such chip")
    assert carrying("There was no such chip") == carrying("Zebra chip unveiled") == FEEDS
    assert carrying("A grey chip") == []
    undo(None, withdrawal)
    assert carrying("There was no such chip") == []


def test_a_withdrawal_takes_the_id_of_the_post_that_it_replaces(client):
    entry = make_issue([story("Zebra chip unveiled", tags=["chips"])]).entries.get()

    def ids():
        return [[post["id"] for post in client.get(f"/feeds/{name}.json").json()["items"]] for name in FEEDS]

    before = ids()
    correct.withdraw(None, entry, None, "There was no such chip.")
    assert ids() == before and all(before)


def test_an_issue_dated_far_ahead_is_neither_approved_nor_published():
    day = timezone.localdate() + timedelta(days=3650)
    issue = make_issue(state=Digest.State.DRAFT, date=day)
    with pytest.raises(CommandError, match="too early"):
        call_command("issue", "publish", "--date", str(day))
    assert Digest.objects.get().state == Digest.State.DRAFT
    Digest.objects.update(state=Digest.State.APPROVED)
    with pytest.raises(ActionRefused, match="too early"):
        publish(None, issue)


def test_the_next_issue_of_a_weekly_may_be_published_early():
    day = timezone.localdate() + timedelta(days=5)
    weekly = Edition.objects.create(slug="weekly", name="Weekly", weekdays=[day.weekday()])
    publish(None, make_issue(edition=weekly, state=Digest.State.APPROVED, date=day))
    assert latest_issue().date == day


def test_issues_already_published_under_a_future_date_do_not_take_the_front_page():
    today, ahead = make_issue(), timezone.now() + timedelta(days=3)
    make_issue(date=today.date + timedelta(days=3650))
    make_issue(date=ahead.date(), published_at=ahead)
    assert latest_issue().id == today.pk


def test_api_notice_has_the_headline_apart_from_the_editors_text(client):
    issue = make_issue([story("Chip unveiled"), story("Ferries get a terminal")])
    correct.withdraw(None, issue.entries.get(title="Chip unveiled"), None, "It never happened.")
    (notice,) = client.get("/api/v1/issues/latest").json()["notices"]
    assert (notice["headline"], notice["text"]) == ("Chip unveiled", "It never happened.")
