"""History says in words what was changed, and from what to what."""

import re
from datetime import date, time

from django.utils import translation
from django.utils.html import strip_tags

from digest.admin.history_changes import changes
from digest.admin.history_sentences import SENTENCES, sentence
from digest.editorial import blocks, crud, draft_entries, draft_order, envelope, items, merge, rewrite, users
from digest.editorial.audit import registered_actions, undo
from digest.editorial.roles import Role
from digest.models import Category, Decision, Edition, Publication

RAW_VALUE = re.compile(r"\b(True|False|None)\b|\[\]|\['|\{'|\d{4}-\d\d-\d\dT|_id\b")


def latest():
    return [tuple(each) for each in changes(Decision.objects.first())]


def test_a_rewrite_is_a_sentence_with_the_text_before_and_after(draft, editor):
    entry = draft.entries.first()
    title, summary = entry.title, entry.summary
    made = rewrite.rewrite(editor, entry, None, "Herons return", "They are back.").decision
    assert sentence(made) == f"{editor.username} rewrote “Herons return”."
    assert latest() == [
        ("Headline", title, "Herons return", "Herons return"),
        ("Summary", summary, "They are back.", "Herons return"),
        ("Checked", "No", "Yes", "Herons return"),
    ]
    undo(editor, made)
    with translation.override("zh-hans"):
        assert sentence(made) == f"{editor.username} 改写了“Herons return”。"
        assert (latest()[0][:3], latest()[2][:3]) == (("标题", "Herons return", title), ("已核对", "是", "否"))


def test_settings_are_shown_under_their_labels_and_as_people_write_them(db, editor):
    edition = Edition.main()
    edition.unattended, edition.send_time, edition.weekdays = False, time(7), [0]
    edition.save()
    edition.unattended, edition.send_time, edition.weekdays = True, time(18, 30), [5, 6]
    edition.skip_dates = [date(2027, 1, 31).isoformat()]
    crud.change(editor, edition, ["unattended", "send_time", "weekdays", "skip_dates"])
    assert {label: (before, after) for label, before, after, _ in latest()} == {
        "send time": ("07:00", "18:30"),
        "days": ("Monday", "Saturday\nSunday"),
        "dates to skip": ("", "Jan. 31, 2027"),
        "send automatically": ("No", "Yes"),
    }


def test_entries_articles_and_categories_are_named(draft, editor):
    first, second, third = draft.entries.all()[:3]
    guides = Category.objects.get(slug="guides")
    items.recategorise(editor, [first.lead_id], guides)
    assert latest() == [("Category", str(first.category), str(guides), first.lead.title)]
    draft_entries.remove(editor, second, None)
    assert ("In the issue", "Yes", "No", second.title) in latest()
    draft_entries.retag(editor, third, None, "Orchards")
    assert [(label, after) for label, _, after, _ in latest()] == [("Tags", "Orchards")]


def test_the_text_of_a_removed_note_and_of_the_subject_is_listed(draft, editor):
    _edit, note = blocks.add(editor, draft, None, "note", {"title": "Hello", "text": "Our words."}, "start")
    blocks.remove(editor, note, None)
    assert latest() == [("Headline", "Hello", "", ""), ("Text", "Our words.", "", "")]
    envelope.set_subject(editor, draft, None, subject="Big day")
    assert latest() == [("E-mail subject", "", "Big day", "")]


def test_no_page_of_the_history_shows_a_raw_value(draft, desk, administrator, editor):
    entries = list(draft.entries.all())
    draft_entries.pin(editor, entries[0], None, True)
    draft_order.reorder(editor, draft.entries.get(pk=entries[1].pk), None, 0)
    draft_order.move(editor, entries[2], None, Category.objects.get(slug="guides"))
    draft_entries.swap(editor, entries[3], None)
    rewrite.introduce(editor, draft, None, "Good morning.")
    undo(editor, items.reject(editor, [entries[4].lead_id]))
    merge.merge(editor, [entries[5].story, entries[6].story])
    users.set_role(administrator, editor, Role.PUBLISHER)
    for language, heading in (("en", "Before"), ("zh", "之前")):
        Publication.objects.update(language=language)
        for decision in Decision.objects.exclude(verb__in=["add", "build"]):
            page = desk.get(f"/admin/digest/decision/{decision.pk}/change/").text
            table = strip_tags(re.search(r"<table.*desk-changes.*</table>", page, re.S)[0])
            assert heading in table and not RAW_VALUE.search(table), decision.verb


def test_an_editor_does_not_see_an_administrators_values_even_in_their_undo(db, client, administrator, editor):
    publication = Publication.current()
    publication.tagline = "Kept from editors"
    made = crud.change(administrator, publication, ["tagline"], Role.ADMINISTRATOR)
    paths = [f"/admin/digest/decision/{each.pk}/change/" for each in (made, undo(administrator, made))]
    for user, sees in ((administrator, True), (editor, False)):
        client.force_login(user)
        assert ["Kept from editors" in client.get(path).text for path in paths] == [sees, sees]


def test_every_sentence_belongs_to_an_action():
    assert set(SENTENCES) <= {name.partition("-as-")[0] for name in registered_actions()}
