"""No action changes an entry that it did not name, and a rebuild changes nothing that an editor chose."""

from contextlib import suppress
from random import Random

import pytest

from digest.compose.entry_sync import refresh_draft
from digest.editorial import blocks, credits, draft_entries, draft_order, items, muting, rewrite
from digest.editorial.audit import ActionRefused
from digest.editorial.merge import merge
from digest.models import Category, Story
from tests.support.news import make_report
from tests.support.rows import make_source, make_story

# Each takes an editor, an entry and a story outside the draft. It may change only that entry and that story's entry.
ACTIONS = [
    lambda who, entry, story: draft_entries.add(who, entry.digest, None, story),
    lambda who, entry, story: draft_entries.remove(who, entry, None),
    lambda who, entry, story: draft_entries.swap(who, entry, None),
    lambda who, entry, story: draft_entries.merge(who, entry, None, story),
    lambda who, entry, story: draft_entries.pin(who, entry, None, True),
    lambda who, entry, story: draft_entries.retag(who, entry, None, "Adobe"),
    lambda who, entry, story: draft_order.place_stories(who, entry.digest, None, [story, entry.story], lead=True),
    lambda who, entry, story: draft_order.place_stories(who, entry.digest, None, [story], lead=False),
    lambda who, entry, story: draft_order.move(who, entry, None, story.category),
    lambda who, entry, story: draft_order.move(who, entry, None, None),
    lambda who, entry, story: draft_order.reorder(who, entry, None, 0),
    lambda who, entry, story: draft_order.set_form(who, entry, None, quick=entry.section != "quick"),
    lambda who, entry, story: rewrite.rewrite(who, entry, None, f"Ours {entry.pk}", "Our words.", reason="It counts."),
    lambda who, entry, story: rewrite.revert(who, entry, None),
    lambda who, entry, story: rewrite.change_main_report(who, entry, None, entry.links[-1]["item"]),
    lambda who, entry, story: credits.set_entry_credit(who, entry, None, entry.links[-1]["item"], credited=False),
    lambda who, entry, story: blocks.add(who, entry.digest, None, "note", {"text": "A note."}, entry),
    lambda who, entry, story: items.reject(who, [entry.lead_id]),
    lambda who, entry, story: items.recategorise(who, [entry.lead_id], Category.objects.get(slug="apps")),
    lambda who, entry, story: muting.reject_story(who, entry.digest, None, story),
    lambda who, entry, story: muting.mute(who, story.lead.source),
]


def read_entries(digest):
    """Return each entry's columns by id, in reading order."""
    return {row["id"]: row | {"position": None} for row in digest.entries.values()}


def assert_unchanged(before, after, ids):
    assert [row for pk, row in after.items() if pk in ids] == [row for pk, row in before.items() if pk in ids]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_actions_and_rebuilds_change_only_what_they_name(draft, editor, seed):
    random, sources = Random(seed), [make_source() for _ in range(3)]
    actions = Random(0).sample(ACTIONS, len(ACTIONS))[seed::3]
    for step, action in enumerate(random.sample(actions, len(actions))):
        # Better news arrives, from few sources, and one entry's story gains a better article.
        category = random.choice(["models", "apps", "funding"])
        story = make_story(make_report(f"Bigger news {step}", 100, category, source=random.choice(sources)))
        entry, other = random.sample(list(draft.entries.all()), 2)
        merge(None, [entry.story, make_story(make_report(f"Another account {step}", 60, entry.category.slug))])
        late = make_report(f"A better account {step}", 100, other.category.slug)
        Story.objects.get(pk=other.story_id).members.create(item=late, headline=late.title)
        entry, before = draft.entries.get(pk=entry.pk), read_entries(draft)
        with suppress(ActionRefused):
            action(editor, entry, story)
        refresh_draft(draft)
        assert_unchanged(before, read_entries(draft), before.keys() - {entry.pk})
        if step % 2:
            before, keep_all = read_entries(draft), random.random() < 0.3
            chosen = {pk for pk, row in before.items() if keep_all or row["pinned"] or row["edited"]}
            draft_entries.rebuild(editor, draft, None, keep_all)
            assert_unchanged(before, read_entries(draft), chosen)


def test_nothing_replaces_a_removed_credit(draft, editor):
    entry, source = draft.entries.first(), make_source()
    others = [make_story(make_report(title, 60, source=source)) for title in ("One account", "Another account")]
    merge(editor, [entry.story, *others])
    entry.refresh_from_db()
    main, credit = entry.links
    credits.set_entry_credit(editor, entry, None, credit["item"], credited=False)
    draft_entries.rebuild(editor, draft, None)
    merge(editor, [entry.story, make_story(make_report("A third account", 60, source=source))])
    assert draft.entries.get(pk=entry.pk).links == [main]
