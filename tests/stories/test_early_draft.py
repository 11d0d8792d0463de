"""A draft that is made before the embedding model has arrived."""

from django.utils import timezone

from aggregator.text.messages import render_message
from digest.compose.preflight import preflight
from digest.editorial import draft_entries
from digest.models import Edition
from digest.schedule import rebuild_drafts_awaiting_embeddings
from digest.stories.grouping import ensure_embedding_model, regroup_recent
from digest.stories.locked import locked_story_ids
from tests.support.news import make_news
from tests.support.stories import FUNDING, grouped


def says_so(draft):
    draft.refresh_from_db()
    return any("before the embedding model" in render_message(finding.message) for finding in preflight(draft))


def test_it_says_so_and_is_rebuilt_once_the_news_has_been_grouped_with_the_model(db, tiny_model):
    grouped(*FUNDING)
    make_news()
    draft = draft_entries.build(None, Edition.main(), timezone.localdate())
    stories, built = [entry.story_id for entry in draft.entries.all()], draft.built_at
    rebuild_drafts_awaiting_embeddings()
    assert says_so(draft) and locked_story_ids(stories) == set(stories)

    assert ensure_embedding_model()
    rebuild_drafts_awaiting_embeddings()
    assert says_so(draft) and draft.built_at == built
    assert locked_story_ids(stories) == set()

    regroup_recent()
    rebuild_drafts_awaiting_embeddings()
    assert not says_so(draft) and draft.built_at > built


def test_a_draft_that_an_editor_has_changed_is_neither_regrouped_nor_rebuilt(db, tiny_model, editor):
    make_news()
    draft = draft_entries.build(None, Edition.main(), timezone.localdate())
    stories, built = {entry.story_id for entry in draft.entries.all()}, draft.built_at
    draft_entries.pin(editor, draft.entries.last(), None, True)
    assert draft.awaits_embeddings and ensure_embedding_model()
    assert locked_story_ids(stories) == stories
    regroup_recent()
    rebuild_drafts_awaiting_embeddings()
    assert not says_so(draft) and draft.built_at == built


def test_an_opened_draft_is_not_rebuilt_but_says_when_the_model_is_ready(desk, tiny_model):
    make_news()
    draft = draft_entries.build(None, Edition.main(), timezone.localdate())
    assert "The embedding model is not ready" in desk.get(f"/admin/issues/{draft.pk}/").text
    assert ensure_embedding_model()
    regroup_recent()
    rebuild_drafts_awaiting_embeddings()
    page = desk.get(f"/admin/issues/{draft.pk}/")
    assert "Rebuild the draft to use it." in page.text and page.context["digest"].built_at == draft.built_at


def test_with_the_model_turned_off_it_waits_for_nothing(db, settings):
    settings.EMBEDDING_MODEL = "off"
    make_news()
    draft = draft_entries.build(None, Edition.main(), timezone.localdate())
    assert not draft.awaits_embeddings and not says_so(draft)
