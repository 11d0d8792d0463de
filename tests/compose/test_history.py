from datetime import timedelta

import pytest
from django.utils import timezone

from aggregator.text.messages import render_message
from digest.compose.draft_status import DraftStatus
from digest.compose.preflight import preflight
from digest.editorial import correct, draft_entries
from digest.editorial.approve import PreflightBlocked, approve, publish
from digest.editorial.audit import ActionRefused, undo
from digest.editorial.merge import merge
from digest.models import Assessment, Edition, Membership, Relation, Story, Tag, Tagging
from digest.publication.issues import issue_record
from digest.stories.denormalize import refresh_stories
from sources.models import Source, Stage
from tests.support.news import make_report
from tests.support.rows import make_item, make_story

DAY = timedelta(days=1)
LEFT_OVER = {"Protein map grows", "Mail sorter launches", "Lab files to list"}


@pytest.fixture
def issue(draft):
    approve(None, draft)
    publish(None, draft)
    return draft


def tomorrows(issue):
    return draft_entries.build(None, issue.edition, issue.date + DAY)


def titles(digest):
    return {entry.title for entry in digest.entries.all()}


def why_not(digest, story):
    return render_message(DraftStatus(digest, [story]).why_not(story))


def test_a_slow_day_is_filled_from_the_reserve_with_no_repeat(issue):
    second = tomorrows(issue)
    assert titles(second) == LEFT_OVER
    assert all(entry.from_reserve for entry in second.entries.all())


def test_the_reserve_ends_after_seven_days_and_spares_what_an_editor_took_out(draft, editor):
    draft_entries.remove(editor, draft.entries.first(), None)
    approve(None, draft)
    old = Story.objects.get(title="Protein map grows")
    Story.objects.filter(pk=old.pk).update(first_seen_at=timezone.now() - 8 * DAY)
    second = tomorrows(draft)
    assert titles(second) == LEFT_OVER - {old.title}
    assert why_not(second, Story.objects.get(pk=old.pk)) == "More than seven days old"


def test_printed_survives_more_coverage_a_merge_and_a_split(issue, editor):
    heron = Story.objects.get(title__startswith="Heron")
    first = heron.lead
    merge(editor, [heron, make_story(make_report("Everyone is writing on that bird", 100))])
    assert titles(tomorrows(issue)) == LEFT_OVER
    apart = Story.objects.create()
    Membership.objects.filter(item=first).update(story=apart)
    refresh_stories(Story.objects.values_list("pk", flat=True))
    assert why_not(tomorrows(issue), apart) == f"Already printed on {issue.date}"


def test_a_follow_up_is_news_and_links_back(issue):
    make_story(make_report("Heron model is withdrawn"), follows=Story.objects.get(title__startswith="Heron"))
    (follow_up,) = [entry for entry in issue_record(tomorrows(issue)).entries if not entry.from_reserve]
    assert (follow_up.title, follow_up.follows_path) == ("Heron model is withdrawn", issue.path)


def test_a_likely_repeat_is_benched(issue):
    reworded = make_story(make_report("Chip maker raises new money", 99))
    doubted = make_story(make_report("A bird of an algorithm", 99))
    Relation.objects.create(
        story=doubted, other=Story.objects.get(title__startswith="Heron"), closeness=1, near_miss=True
    )
    second = tomorrows(issue)
    assert titles(second) == LEFT_OVER
    assert why_not(second, reworded) == "Possibly printed already: “Chip maker raises money”"
    assert why_not(second, doubted) == "Possibly printed already: “Heron model is released”"


def test_each_edition_has_its_own_memory_language_and_categories(issue, today):
    weekly = Edition.objects.create(slug="weekly", name="周刊", language="zh", weekdays=[0], other_language_max=9)
    weekly.quotas.create(category=Story.objects.get(title__startswith="Chip").category.top, maximum=0)
    make_story(make_report("五天前的新闻", first_seen_at=timezone.now() - 5 * DAY))
    entries = draft_entries.build(None, weekly, today).entries
    assert [(each.title, each.from_reserve) for each in entries.exclude(section="other")] == [("五天前的新闻", False)]
    assert entries.filter(title__startswith="Heron").exists() and not entries.filter(category__slug="funding").exists()


def test_promotions_roundups_and_back_catalogue_stay_out(draft):
    advert = make_story(make_report("Tickets", 99, "guides"))
    Assessment.objects.filter(item=advert.lead).update(is_promotion=True)
    roundup = make_story(make_report("This week", 99, "guides"), is_roundup=True)
    old = make_story(make_report("From years ago", 99, "guides"), back_catalogue=True)
    draft_entries.rebuild(None, draft, None)
    assert [why_not(draft, each)[:14] for each in (advert, roundup, old)] == [
        "Looks like a p",
        "A roundup of s",
        "Old article: i",
    ]


def test_a_garbled_headline_neither_leads_nor_runs_alone(draft):
    alone = make_story(make_report("Bro\ufffd\ufffdken", 99, "guides"))
    make_story(make_report("Sp\ufffdilt", 99, "guides"), make_report("Whole", 60, "guides"))
    draft_entries.rebuild(None, draft, None)
    assert "Whole" in titles(draft) and why_not(draft, alone) == "Its headline is garbled"


def test_one_company_has_three_entries_and_one_top_story(draft):
    for story in Story.objects.filter(score__gte=89):
        Tagging.objects.create(item=story.lead, tag=Tag.objects.get(slug="nvidia"), central=True)
    # Above this floor, none of them is big news.
    Edition.objects.update(floor=85, subject_max=3)
    draft.edition.refresh_from_db()
    draft_entries.rebuild(None, draft, None)
    assert sorted(draft.entries.filter(story__score__gte=89).values_list("section", flat=True)) == [
        "main",
        "main",
        "top",
    ]


def test_an_item_still_in_the_pipeline_is_new_for_the_next_issue(draft):
    waiting = make_item(stage=Stage.NEW)
    draft_entries.rebuild(None, draft, None)
    assert draft.cutoff == waiting.first_seen_at


def test_too_few_entries_block_until_a_publisher_gives_a_reason(issue, publisher):
    short = tomorrows(issue)
    with pytest.raises(PreflightBlocked, match="Only 3 entries"):
        approve(publisher, short)
    assert approve(publisher, short, override="A holiday").after["reason"] == "A holiday"


def test_stale_collection_blocks_only_the_scheduler(draft):
    Source.objects.update(last_success_at=timezone.now() - timedelta(hours=5), last_error={"text": "Down"})
    found = {
        unattended: {render_message(f.message): f.blocks for f in preflight(draft, unattended)}
        for unattended in (False, True)
    }
    assert not any(found[False].values())
    assert {"12 of 12 sources are failing."} <= found[False].keys()
    assert [text for text, blocks in found[True].items() if blocks] == ["No source has been fetched for 5 hours."]


def test_corrections_and_withdrawals_show_at_once_and_in_the_next_issue(issue, publisher, client):
    first, second = issue.entries.all()[:2]
    correct.correct(publisher, first, None, "Heron is only announced", "Not out yet.", "We said released.")
    withdrawal = correct.withdraw(publisher, second, None, "The study was retracted.")
    assert "Weather network" not in client.get("/all/").text
    assert second.links[0]["url"] not in client.get(issue.path).text
    assert "Heron is only announced" in client.get(issue.path).text
    following = tomorrows(issue)
    assert [notice.text for notice in issue_record(following).notices] == [
        "“Heron is only announced” — We said released.",
        f"“{second.title}” — The study was retracted.",
    ]
    approve(None, following, override="Short")
    publish(None, following)
    with pytest.raises(ActionRefused, match="later issue"):
        undo(publisher, withdrawal)
    assert issue_record(tomorrows(following)).notices == ()


def test_a_mistaken_correction_or_withdrawal_can_be_undone(issue, publisher):
    before, first = issue_record(issue), issue.entries.first()
    undo(publisher, correct.correct(publisher, first, None, "Wrong", "Wrong.", "Oops"))
    undo(publisher, correct.withdraw(publisher, first, None, "Oops"))
    assert issue_record(issue) == before
    assert not first.story.writeups.exists() and not Story.objects.exclude(withdrawn_at=None).exists()
