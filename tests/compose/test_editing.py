from random import Random

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.test.utils import CaptureQueriesContext

from aggregator.text.messages import render_message
from digest.compose.draft_status import DraftStatus
from digest.compose.entry_sync import refresh_draft
from digest.compose.entry_text import refresh_drafts
from digest.editorial import blocks, draft_entries, draft_order, envelope, items, rewrite
from digest.editorial.add_link import add_by_url
from digest.editorial.approve import approve
from digest.editorial.audit import SIDE_EFFECTS, ActionRefused, undo
from digest.editorial.draft_edits import StaleVersion, snapshot
from digest.editorial.merge import merge, record_merge
from digest.editorial.move import move, split
from digest.editorial.tags import tags_of
from digest.models import Category, Digest, Edition, Origin, Story, Writeup
from tests.support.news import make_report
from tests.support.rows import make_story
from tests.support.web import FakeResponse


def titles(digest):
    return [entry.title for entry in digest.entries.all()]


def entry(digest, start):
    return digest.entries.get(title__startswith=start)


def story(start):
    return Story.objects.get(title__startswith=start, merged_into=None)


def side_effects(decision):
    return list(map(render_message, decision.after[SIDE_EFFECTS]))


def test_a_draft_reads_top_stories_first_and_then_by_category(draft):
    assert [(each.section, each.category.slug) for each in draft.entries.all()] == [
        *[("top", "models")] * 2,
        ("main", "models"),
        *[("main", "apps")] * 3,
        *[("main", "funding")] * 3,
    ]
    assert [
        render_message(DraftStatus(draft, [each]).why_not(each))
        for each in Story.objects.filter(entries=None).order_by("id")
    ] == [f"{name} is full: 3 of 3" for name in ("Models", "Products", "Business")]


def test_rebuilding_keeps_every_edit(draft, editor):
    draft_entries.remove(editor, entry(draft, "Heron"), None)
    rewrite.rewrite(editor, entry(draft, "Photo"), None, "Our own headline", "Our own summary.")
    draft_entries.pin(editor, entry(draft, "Office"), None, True)
    draft_order.reorder(editor, entry(draft, "Office"), None, 0)
    draft_order.move(editor, entry(draft, "Glasses"), None, None)
    rewrite.introduce(editor, draft, None, "Good morning.")
    for number, category in enumerate(["apps", "funding"] * 3):
        make_story(make_report(f"Far bigger news {number}", 100, category))
    draft_entries.rebuild(None, draft, None)
    assert "Heron model is released" not in titles(draft) and "Far bigger news 0" in titles(draft)
    assert (entry(draft, "Our own").summary, entry(draft, "Our own").origin) == ("Our own summary.", "editor")
    assert entry(draft, "Glasses").section == "top"
    assert draft.entries.filter(section="main", category__slug="funding").first() == entry(draft, "Office")
    assert draft.introduction == "Good morning."


def test_editors_can_exceed_every_limit_and_the_machine_then_adds_nothing(draft, editor):
    before = titles(draft)
    Edition.objects.update(max_size=9, category_min=0)
    edit = draft_entries.add(editor, Digest.objects.get(), None, story("Mail sorter"), story("Lab files"))
    assert set(titles(draft)) == {*before, "Mail sorter launches", "Lab files to list"}
    assert side_effects(edit.decision) == []
    for each in draft.entries.all():
        draft_order.move(editor, each, None, None)
    make_story(make_report("Far bigger news", 100, "guides"))
    before = titles(draft)
    draft_entries.rebuild(editor, Digest.objects.get(), None)
    assert titles(draft) == before and draft.entries.filter(section="top").count() == 11


def test_fill_the_gaps_keeps_every_entry_and_skips_what_was_taken_out(draft, editor):
    draft_entries.remove(editor, entry(draft, "Photo"), None)
    before = titles(draft)
    make_story(make_report("Far bigger news", 100, "funding"))
    draft_entries.rebuild(editor, draft, None, keep_all=True)
    assert titles(draft) == [*before[:5], "Mail sorter launches", *before[5:]]


def test_trimming_cuts_the_weakest_machine_picks_and_an_empty_draft_can_be_filled(draft, editor):
    before = titles(draft)
    draft_entries.pin(editor, entry(draft, "Office"), None, True)
    draft_entries.trim(editor, draft, None, 4)
    assert titles(draft) == [*before[:3], "Office suite buys startup"]
    draft_entries.trim(editor, draft, None, 0)
    assert titles(draft) == []
    draft_entries.rebuild(editor, draft, None, keep_all=True)
    assert titles(draft) == before


def test_only_the_machines_draft_warns_about_quotas(draft, editor):
    Edition.objects.update(min_top=3, max_top=3)
    draft = Digest.objects.get()
    assert len(DraftStatus(draft).concessions) == 1
    edit = draft_entries.remove(editor, entry(draft, "Heron"), None)
    assert DraftStatus(draft).concessions == []
    undo(editor, edit.decision)
    assert len(DraftStatus(draft).concessions) == 1


def test_swap_takes_the_best_that_fits_and_a_rebuild_keeps_it(draft, editor):
    draft_entries.swap(editor, entry(draft, "Glasses"), None)
    draft_entries.rebuild(editor, draft, None)
    assert titles(draft)[3:6] == ["Phone assistant goes offline", "Mail sorter launches", "Photo labels come in"]


def test_undo_does_not_restore_an_entry_whose_story_was_since_merged_or_rejected(draft, editor):
    merged, rejected = entry(draft, "Glasses"), entry(draft, "Heron")
    removals = [draft_entries.remove(editor, each, None).decision for each in (merged, rejected)]
    merge(editor, [merged.story, story("Photo")])
    items.reject(editor, [rejected.lead_id])
    for decision in removals:
        assert len(side_effects(undo(editor, decision))) == 1
    assert draft.entries.count() == len(set(draft.entries.values_list("story", flat=True))) == 7


def test_a_stale_save_is_refused(draft, editor, publisher):
    seen = draft.version
    rewrite.rewrite(publisher, entry(draft, "Heron"), seen, "First", "")
    with pytest.raises(StaleVersion):
        rewrite.rewrite(editor, entry(draft, "First"), seen, "Second", "")
    with pytest.raises(StaleVersion):
        approve(publisher, draft, seen)
    assert titles(draft)[0] == "First"


EDITS = [
    lambda who, one, other: draft_entries.remove(who, one, None),
    lambda who, one, other: draft_entries.swap(who, one, None),
    lambda who, one, other: draft_entries.pin(who, one, None, not one.pinned),
    lambda who, one, other: draft_entries.add(who, one.digest, None, other),
    lambda who, one, other: draft_entries.merge(who, one, None, other),
    lambda who, one, other: draft_entries.retag(who, one, None, f"Chips, Tag {other.pk}"),
    lambda who, one, other: draft_entries.rebuild(who, one.digest, None),
    lambda who, one, other: draft_entries.rebuild(who, one.digest, None, keep_all=True),
    lambda who, one, other: draft_order.place_stories(who, one.digest, None, [other], lead=True),
    lambda who, one, other: draft_order.reorder(who, one, None, 0),
    lambda who, one, other: draft_order.move(who, one, None, None),
    lambda who, one, other: draft_order.move(who, one, None, other.category),
    lambda who, one, other: rewrite.rewrite(who, one, None, f"Headline {other.pk}", "Ours."),
    lambda who, one, other: rewrite.revert(who, one, None),
    lambda who, one, other: rewrite.confirm(who, one, None),
    lambda who, one, other: rewrite.introduce(who, one.digest, None, other.title),
    lambda who, one, other: blocks.add(who, one.digest, None, "note", {"text": f"On {other.pk}"}, one)[0],
    lambda who, one, other: blocks.change(who, one.digest.blocks.get(title="Ours"), None, {"text": other.title}),
    lambda who, one, other: blocks.step(who, one.digest.blocks.get(title="Ours"), None, down=True),
    lambda who, one, other: blocks.add(who, one.digest, None, "heading", {"title": "Briefly"}, one)[0],
    lambda who, one, other: draft_order.set_form(who, one, None, quick=True),
    lambda who, one, other: envelope.set_subject(who, one.digest, None, subject=other.title),
]
CHANGES_ELSEWHERE = [
    lambda who, one, other: record_merge(who, [one.story, other]),
    lambda who, one, other: split(who, one.story, [one.lead_id]),
    lambda who, one, other: move(who, one.story, [one.lead_id], other),
    lambda who, one, other: items.reject(who, list(one.items.values_list("pk", flat=True))),
    lambda who, one, other: items.recategorise(who, list(one.items.values_list("pk", flat=True)), other.category),
]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow
def test_any_run_of_edits_by_two_people_loses_no_text_and_is_undone_exactly(draft, editor, publisher, seed):
    def state():
        refresh_draft(draft)
        tags = [tags_of([each.lead_id]) for each in draft.entries.all()]
        written = list(Writeup.objects.order_by("id").values("story", "headline", "summary"))
        rows = {(key, name): value for key, row in snapshot(draft).items() for name, value in row.items()}
        return rows | {"written": written, "tags": tags}

    def own_words():
        return {each.pk: (each.title, each.summary) for each in draft.entries.filter(origin=Origin.EDITOR)}

    random, steps = Random(seed), []
    for each in list(draft.entries.all())[::2]:
        merge(None, [each.story, make_story(make_report(f"Also on {each.title}", 60, each.category.slug))])
    rewrite.rewrite(editor, entry(draft, "Photo"), None, "Written first", "By us.")
    blocks.add(publisher, draft, None, "note", {"title": "Ours"}, entry(draft, "Phone"))
    for edit in random.sample(random.sample(EDITS, 4) + random.sample(CHANGES_ELSEWHERE, 3), 7):
        before, words, notes = state(), own_words(), draft.blocks.count()
        who, entries = random.choice([editor, publisher]), list(draft.entries.all())
        one = random.choice(entries + [each for each in entries if each.pk in words] * 4)
        other = random.choice(list(Story.objects.filter(merged_into=None).exclude(category=None).order_by("id")))
        try:
            made = edit(who, one, other)
        except ActionRefused:
            assert state() == before
            continue
        steps.append((before, who, getattr(made, "decision", made)))
        state()
        now, told = own_words(), " ".join(side_effects(steps[-1][2]))
        assert draft.blocks.count() >= notes
        for pk in words.keys() - {one.pk}:
            assert now.get(pk) == words[pk] or (pk not in now and words[pk][0] in told)
        if steps[-1][2].verb != "build":
            assert all(each.title in told for each in entries if each != one and each not in draft.entries.all())
    for before, who, decision in reversed(steps):
        decision.refresh_from_db()
        undo(who, decision)
        assert state() == before


def test_undoing_a_merge_of_two_edited_entries_restores_both_as_they_were(draft, editor):
    rewrite.rewrite(editor, entry(draft, "Heron"), None, "Our heron", "Our words.")
    before = snapshot(draft)
    undo(editor, draft_entries.merge(editor, entry(draft, "Chip"), None, story("Heron")).decision)
    assert snapshot(draft) == before


def test_undoing_a_rejection_brings_the_entry_back_and_keeps_later_edits(draft, editor):
    rewrite.rewrite(editor, entry(draft, "Glasses"), None, "Our glasses", "Our words.")
    rejection = items.reject(editor, [entry(draft, "Our glasses").lead_id])
    assert "Our glasses" not in titles(draft)
    rewrite.rewrite(editor, entry(draft, "Photo"), None, "Our photos", "")
    undo(editor, rejection)
    assert titles(draft)[3:6] == ["Phone assistant goes offline", "Our glasses", "Our photos"]
    assert entry(draft, "Our glasses").summary == "Our words."


def test_a_rewrite_follows_its_article_through_a_split(draft, editor, client):
    merge(editor, [story("Heron"), make_story(make_report("Unrelated news", 60))])
    rewrite.rewrite(editor, entry(draft, "Heron"), None, "Our heron", "Our words.")
    ours = entry(draft, "Our heron")
    new = split(editor, ours.story, [ours.lead_id]).target_id
    assert "Our words." in client.get(f"/stories/{new}/").text
    assert "Our words." not in client.get(ours.story.path).text
    assert entry(draft, "Our heron").story_id == int(new)


def test_a_rewrite_that_moves_to_a_rewritten_story_leaves_both_pages_right(draft, editor, client):
    merge(editor, [story("Heron"), make_story(make_report("Unrelated news", 60))])
    rewrite.rewrite(editor, entry(draft, "Heron"), None, "Our heron", "On the heron.")
    rewrite.rewrite(editor, entry(draft, "Chip"), None, "Our chip", "On the chip.")
    heron, chip = entry(draft, "Our heron"), entry(draft, "Our chip")
    decision = move(editor, heron.story, [heron.lead_id], chip.story)
    assert "On the heron." not in client.get(heron.story.path).text
    undo(editor, decision)
    assert "On the heron." in client.get(heron.story.path).text and "On the chip." in client.get(chip.story.path).text
    assert {"Our heron", "Our chip"} <= set(titles(draft))


def test_screens_outside_the_editor_say_what_left_the_draft(draft, desk):
    chosen = {"action": "reject", "_selected_action": [story("Photo").lead_id]}
    assert "“Photo labels come in” left the draft" in desk.post("/admin/sources/item/", chosen, follow=True).text
    Story.objects.filter(pk=story("Heron").pk).update(withdrawn_at=draft.built_at)
    assert "“Heron model is released” left the draft" in desk.get(f"/admin/issues/{draft.pk}/").text


def test_undo_does_not_trample_a_later_rewrite(draft, editor):
    first = rewrite.rewrite(editor, entry(draft, "Heron"), None, "First", "").decision
    rewrite.rewrite(editor, entry(draft, "First"), None, "Second", "")
    with pytest.raises(ActionRefused, match="changed again"):
        undo(editor, first)


def test_a_merge_elsewhere_leaves_one_entry_with_the_rewrite_and_both_links(draft, editor):
    rewrite.rewrite(editor, entry(draft, "Chip"), None, "Ours", "")
    merge(editor, [story("Heron"), story("Chip")])
    refresh_draft(draft)
    assert "Heron model is released" not in titles(draft)
    assert len(entry(draft, "Ours").links) == 2


def test_the_lead_can_be_changed(draft, editor):
    other = make_report("Another outlet on Heron", 60)
    merge(editor, [story("Heron"), make_story(other)])
    rewrite.change_main_report(editor, entry(draft, "Heron"), None, other.pk)
    draft_entries.rebuild(None, draft, None)
    assert entry(draft, "Another outlet").links[0]["url"] == other.url


def test_a_rejected_item_leaves_the_draft_and_a_new_category_reaches_it(draft, editor):
    items.reject(editor, [entry(draft, "Heron").lead_id])
    items.recategorise(editor, [entry(draft, "Chip").lead_id], Category.objects.get(slug="guides"))
    refresh_draft(draft)
    assert len(titles(draft)) == 8 and titles(draft)[-1] == "Chip maker raises money"


def test_a_models_text_arrives_until_an_editor_goes_back_to_the_extract(draft, editor):
    heron = entry(draft, "Heron")
    written = {"story": heron.story, "language": "en", "origin": Origin.MODEL}
    for expected in ("By the model", "Heron model is released"):
        Writeup.objects.update_or_create(**written, defaults={"headline": "By the model", "summary": "Its words."})
        refresh_drafts([heron.story_id])
        heron.refresh_from_db()
        assert heron.title == expected
        rewrite.revert(editor, heron, None)
    assert Writeup.objects.get(**written).headline == ""


def test_another_language_is_a_headline_until_an_editor_translates_it(draft, editor):
    make_story(make_report("开源框架发布新版本", 99, "guides"))
    draft_entries.rebuild(None, draft, None)
    foreign = entry(draft, "开源")
    assert (foreign.section, foreign.summary) == ("other", "")
    rewrite.rewrite(editor, foreign, None, "Open framework has a new version", "It resumes tasks.")
    translated = entry(draft, "Open framework")
    assert (translated.section, translated.summary) == ("main", "It resumes tasks.")


def test_a_link_added_by_hand_is_fetched_summarised_and_pinned(draft, editor, web):
    text = (
        "The harbour authority said on Monday that its cranes will be scheduled by software from next spring onwards."
    )
    page = f"<html><title>Cranes get a scheduler</title><article><p>{text}</p><p>{text[::-1] * 3}</p></article></html>"
    add_by_url(editor, draft, None, web.put("/cranes", FakeResponse(page, type="text/html")))
    assert (entry(draft, "Cranes").summary, entry(draft, "Cranes").pinned) == (text, True)


def test_only_staff_edit_and_only_publishers_approve(draft, editor, publisher, django_user_model):
    with pytest.raises(PermissionDenied):
        draft_entries.remove(django_user_model.objects.create_user("reader"), entry(draft, "Heron"), None)
    with pytest.raises(PermissionDenied):
        approve(editor, draft)
    decision = approve(publisher, draft)
    with pytest.raises(PermissionDenied):
        undo(editor, decision)
    with pytest.raises(StaleVersion, match="approved"):
        draft_entries.rebuild(None, draft, None)
    assert decision.actor_name == "publisher"


@pytest.mark.parametrize("path", ["/admin/", "/admin/issues/{}/", "/admin/issues/{}/check/", "/admin/sources/item/"])
def test_query_counts_stay_flat_as_the_news_grows(draft, desk, path):
    def queries():
        desk.get(path.format(draft.pk))
        with CaptureQueriesContext(connection) as made:
            assert desk.get(path.format(draft.pk)).status_code == 200
        return len(made)

    few = queries()
    for number in range(12):
        make_story(make_report(f"More news {number}", 70, ["guides", "policy"][number % 2]))
    draft_entries.rebuild(None, draft, None)
    assert queries() == few
