"""The editors' own blocks, formats, sponsors, and the subject and send time of an issue."""

import random
from datetime import UTC, datetime, time, timedelta

import pytest
from django.utils import timezone

from digest.admin.issues.editor_context import entry_sections
from digest.compose.blocks import rows_by_section
from digest.compose.entry_sync import refresh_draft
from digest.editorial import approve, blocks, draft_entries, draft_order, envelope, rewrite
from digest.editorial.audit import ActionRefused, undo
from digest.models import Block, Category, Digest, Edition, Entry, Publication, Story
from digest.publication.issues import issue_record
from digest.schedule import run_schedule
from sources.models import Item, Source


def printed(draft):
    draft.refresh_from_db()
    return [(block.kind, block.title or block.text) for block in issue_record(draft).blocks]


def note(draft, title, after, actor=None):
    return blocks.add(actor, draft, None, "note", {"title": title}, after)[1]


def rebuilt(draft, **settings):
    Edition.objects.update(**settings)
    return draft_entries.build(None, Edition.main(), draft.date)


def test_note_keeps_its_neighbours_through_removals_and_rebuilds(draft):
    first, second, third = next(rows for rows in rows_by_section(draft).values() if len(rows) == 3)
    note(draft, "Our view", second)
    draft_entries.remove(None, draft.entries.first(), None)
    draft_entries.remove(None, first, None)
    draft_entries.rebuild(None, draft, None)
    titles = [title for _kind, title in printed(draft)]
    assert titles[titles.index(second.title) + 1] == "Our view"
    assert titles.index("Our view") < titles.index(third.title)
    assert not Item.objects.filter(title="Our view").exists() and not Story.objects.filter(title="Our view").exists()


def test_random_block_edits_print_as_the_editor_shows_and_undo_to_the_start(draft, editor):
    chance, start, decisions = random.Random(7), printed(draft), []
    for number in range(16):
        entry, block = chance.choice(list(draft.entries.all())), chance.choice(list(draft.blocks.all()))
        kind = chance.choice(["note", "heading"])
        edit = chance.choice(
            [
                lambda: blocks.add(editor, draft, None, kind, {"title": f"Own {number}"}, entry)[0],  # noqa: B023
                lambda: blocks.step(editor, block, None, chance.random() < 0.6),  # noqa: B023
                lambda: draft_order.reorder(editor, entry, None, chance.randrange(3)),  # noqa: B023
                lambda: draft_order.set_form(editor, entry, None, entry.section != "quick"),  # noqa: B023
            ]
        )()
        decisions.append(edit.decision)
        shown = [
            title
            for section in entry_sections(draft, None)
            for row in section["rows"]
            for title in (row.subheading, (row.entry or row.block).title)
            if title
        ]
        assert shown == [each.title for each in issue_record(draft).blocks if each.id or each.level == 3]
    assert printed(draft) != start
    for decision in reversed(decisions):
        undo(editor, decision)
    assert printed(draft) == start


def test_reordering_never_repeats_a_subheading(draft):
    draft.entries.update(section="main", category=Category.objects.get(slug="apps"))
    last = draft.entries.last()
    Entry.objects.filter(pk=last.pk).update(category=Category.objects.get(slug="devices"))
    assert [title for kind, title in printed(draft) if kind == "heading"] == [
        "Products",
        "Apps and assistants",
        "Devices",
    ]
    Entry.objects.filter(pk=last.pk).update(position=3)
    assert [title for kind, title in printed(draft) if kind == "heading"] == ["Products"]


def test_introduction_and_sign_off_move_like_any_block(draft):
    draft = rebuilt(draft, sign_off="Bye.")
    rewrite.introduce(None, draft, None, "Hello.")
    note(draft, "One more thing", "end")
    assert (printed(draft)[0], printed(draft)[-1]) == (("introduction", "Hello."), ("sign_off", "Bye."))
    blocks.move(None, draft.blocks.get(kind="sign_off"), None, "start", 0)
    blocks.move(None, draft.blocks.get(kind="introduction"), None, "end", 1)
    draft = rebuilt(draft)
    assert (printed(draft)[0], printed(draft)[-1]) == (("sign_off", "Bye."), ("introduction", "Hello."))


def test_formats_split_the_picks_and_an_editors_choice_survives_a_rebuild(draft):
    def sections(digest):
        return [entry.section for entry in digest.entries.all()]

    draft = rebuilt(draft, format="brief", story_max=4, quick_link_max=3, category_min=1)
    assert sections(draft) == ["top"] * 2 + ["main"] * 2 + ["quick"] * 3
    link, story = draft.entries.last(), draft.entries.all()[2]
    rewrite.rewrite(None, story, None, story.title, "**Our** words.")
    draft_order.set_form(None, story, None, quick=True)
    draft_order.set_form(None, link, None, quick=False)
    records = {entry.id: entry for entry in issue_record(rebuilt(draft)).entries}
    assert (records[story.pk].section, records[story.pk].summary, records[link.pk].section) == ("quick", "", "main")
    draft_order.set_form(None, story, None, quick=False)
    assert draft.entries.get(pk=story.pk).summary_markdown == "**Our** words."
    draft.entries.update(edited=[])
    draft = rebuilt(draft, format="headlines", story_max=None, quick_link_max=None)
    assert sections(draft) == ["quick"] * 9
    headings = [title for kind, title in printed(draft) if kind == "heading"]
    assert headings[0] == "Headlines" and len(headings) == 4


def test_copies_follow_their_original_until_they_are_edited_or_taken_out(draft):
    edition, day = draft.edition, timedelta(days=1)
    jobs, share = (edition.recurring_blocks.create(title=title) for title in ("Jobs", "Share"))
    booked = edition.sponsors.create(name="Acme", title="Anvils", first_date=draft.date - day, last_date=draft.date)
    edition.sponsors.create(name="Early", title="Yesterday", first_date=draft.date - day)
    edition.sponsors.create(name="Late", title="Tomorrow", first_date=draft.date + day)

    def own():
        refresh_draft(draft)
        return [title for kind, title in printed(draft) if kind in ("note", "sponsor")]

    assert own() == ["Anvils", "Jobs", "Share"]
    blocks.change(None, draft.blocks.get(title="Jobs"), None, {"title": "Three jobs"})
    removal = blocks.remove(None, draft.blocks.get(title="Share"), None)
    jobs.title, share.title, booked.title = "Careers", "Forward this", "Better anvils"
    for row in (jobs, share, booked):
        row.save()
    draft_entries.rebuild(None, draft, None)
    assert own() == ["Better anvils", "Three jobs"]
    undo(None, removal.decision)
    booked.delete()
    assert own() == ["Three jobs", "Forward this"]


@pytest.mark.parametrize(
    ("kind", "typed", "why"),
    [
        ("note", {}, "Write a headline or some text."),
        ("note", {"text": "x" * 5001}, "the maximum is 5000"),
        ("quick_link", {"title": "A", "url": "javascript:alert(1)"}, "valid URL"),
        ("sponsor", {"title": "A"}, "sponsor's name"),
    ],
)
def test_incomplete_block_is_refused(db, kind, typed, why):
    draft = Digest.objects.create(edition=Edition.main(), date=timezone.localdate())
    with pytest.raises(ActionRefused, match=why):
        blocks.add(None, draft, None, kind, typed, "start")
    assert not Block.objects.exists()


def test_refused_block_comes_back_as_typed(desk, draft):
    form = {"do": "add-block", "version": draft.version, "block": "new", "after": "section-end", "kind": "note"}
    reply = desk.post(f"/admin/issues/{draft.pk}/", form | {"text": "Hard-won words", "url": "not a link"})
    assert "Hard-won words</textarea>" in reply.text and "valid URL" in reply.text


@pytest.mark.parametrize("hour", [3, 15])
def test_issue_goes_out_at_its_own_time(draft, editor, hour):
    Publication.objects.update(time_zone="UTC")
    Edition.objects.update(unattended=True)
    Digest.objects.update(date=timezone.now().date() + timedelta(days=1))
    draft = Digest.objects.get()
    with pytest.raises(Exception, match="ublisher"):
        envelope.set_send_time(editor, draft, None, time(hour))
    envelope.set_send_time(None, draft, None, time(hour))
    due = datetime.combine(draft.date, time(hour), UTC)
    Source.objects.update(last_success_at=timezone.now())
    Digest.objects.update(built_at=due - timedelta(minutes=30))
    assert not approve.is_due(draft, due - timedelta(minutes=1))
    for now, state in ((due - timedelta(minutes=1), "draft"), (due, "published")):
        run_schedule(now)
        assert Digest.objects.get(pk=draft.pk).state == state
