"""A rebuild while others write. The solver never runs inside a transaction, and no write is lost."""

import pytest
from django.db import connection
from django.utils import timezone

from digest.compose import drafts
from digest.editorial import draft_entries, items, rewrite
from digest.editorial.draft_edits import StaleVersion
from digest.models import Edition, Origin, Story, Writeup


@pytest.fixture
def write_during_solver(db, monkeypatch):
    """Return a function that registers `write(run_index)` to follow each solver run, and returns the list of runs."""
    select, expected_depth, runs = drafts.select_around_kept, len(connection.atomic_blocks), []

    def register(write):
        def select_and_write(*arguments):
            assert len(connection.atomic_blocks) == expected_depth
            runs.append(picks := select(*arguments))
            write(len(runs) - 1)
            return picks

        monkeypatch.setattr(drafts, "select_around_kept", select_and_write)
        return runs

    return register


def list_titles(digest):
    return list(digest.entries.values_list("title", flat=True))


def test_rebuild_retries_until_edits_stop_and_keeps_each_edit(draft, editor, write_during_solver):
    entries = list(draft.entries.all()[:5])

    def rewrite_entry(index):
        if index < len(entries):
            rewrite.rewrite(editor, draft.entries.get(pk=entries[index].pk), None, f"Edit {index}", "Our summary.")

    runs = write_during_solver(rewrite_entry)
    draft_entries.rebuild(None, draft, None)
    assert len(runs) == 6
    assert list_titles(draft)[:5] == [f"Edit {index}" for index in range(5)]
    assert draft.entries.count() == 9


def test_rebuild_from_an_outdated_version_is_refused(draft, editor, write_during_solver):
    entry = draft.entries.first()
    write_during_solver(lambda index: index or rewrite.rewrite(editor, entry, None, "Edited", "Our summary."))
    with pytest.raises(StaleVersion):
        draft_entries.rebuild(editor, draft, draft.version)
    assert list_titles(draft)[0] == "Edited"


def test_first_draft_is_saved_with_current_text_while_stories_keep_changing(draft, today, write_during_solver):
    story_id = draft.entries.first().story_id
    draft.delete()

    def update_stories(index):
        Writeup.objects.create(story_id=story_id, language="en", origin=Origin.EDITOR, headline="New headline")
        Story.objects.update(changed_at=timezone.now())

    runs = write_during_solver(update_stories)
    titles = list_titles(draft_entries.build(None, Edition.main(), today))
    assert (len(runs), len(titles), titles[0]) == (1, 9, "New headline")


def test_pick_rejected_during_the_solver_is_replaced(draft, editor, today, write_during_solver):
    entry = draft.entries.first()
    draft.delete()
    write_during_solver(lambda index: index or items.reject(editor, [entry.lead_id]))
    titles = list_titles(draft_entries.build(None, Edition.main(), today))
    assert len(titles) == 9
    assert entry.title not in titles


def test_candidate_deleted_during_the_solver_is_not_stored(draft, write_during_solver):
    story = Story.objects.filter(entries=None).first()
    runs = write_during_solver(lambda index: Story.objects.filter(pk=story.pk).delete())
    draft_entries.rebuild(None, draft, None)
    assert len(runs) == 1
    assert set(draft.candidates.values_list("story", flat=True)) == set(Story.objects.values_list("pk", flat=True))
