from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from aggregator.llm.gateway import LLMRequest, ask
from aggregator.spending.models import Receipt
from digest.editorial.audit import record_decision
from digest.editorial.crud import ADD
from digest.models import Assessment, Example, Housekeeping, Membership, Saved, Signature, Story, Tag, Tagging
from digest.operations.indexing import index_everything
from digest.operations.retention import prune
from digest.stories.grouping import group_waiting
from digest.tasks import read_and_assess
from sources import search
from sources.models import Body, FetchRun, Item, Source
from tests.support.chat import FakeLLM
from tests.support.collection import entry, ingest_entries
from tests.support.rows import make_assessed, make_issue, make_source, make_story

TEXT = "The harbour board met on Monday. " * 12 + "A quokka attended."


def after(days):
    return prune(timezone.now() + timedelta(days=days))


@pytest.fixture
def story(db):
    story = make_story(*(make_assessed(text=TEXT, score=10, summary="A ferry was bought.") for _ in range(2)))
    index_everything(lambda done, total: None)
    return story


def second(story):
    return story.members.exclude(item=story.lead).get().item


def test_old_text_goes_and_what_readers_see_is_still_found(story, client):
    assert after(89) == {}
    assert after(91) == {"texts": 2}
    assert (search.search("quokka"), len(search.search("ferry")), len(search.search("harbour"))) == ([], 2, 2)
    Source.objects.update(permits_full_text=True)
    page = client.get(story.path).text
    assert "A ferry was bought." in page and "/items/" not in page


def test_an_old_unselected_story_goes_with_those_merged_into_it(story, client):
    Story.objects.create(merged_into=story)
    selected = make_story(make_assessed(score=90))
    assert after(366)["stories"] == 1
    assert list(Story.objects.all()) == [selected] and Item.objects.count() == 1
    assert search.search("harbour") == []
    assert (client.get(story.path).status_code, client.get("/all/").status_code) == (404, 200)


KEEPERS = {
    "printed": lambda story: make_issue([story]),
    "printed before a split": lambda story: make_issue([make_story()]).entries.get().items.add(second(story)),
    "saved": lambda story: Saved.objects.create(story=story),
    "saved before a merge": lambda story: Saved.objects.create(story=Story.objects.create(merged_into=story)),
    "rewritten": lambda story: story.writeups.create(language="en", origin="editor", headline="Ours"),
    "rejected": lambda story: Assessment.objects.filter(item=second(story)).update(editor_rejected=True),
    "recategorised": lambda story: Assessment.objects.update(editor_category=story.category),
    "tagged": lambda story: Tagging.objects.create(item=second(story), tag=Tag.objects.first(), by="editor"),
    "moved": lambda story: Membership.objects.filter(item=second(story)).update(locked=True),
    "withdrawn": lambda story: Story.objects.update(withdrawn_at=timezone.now()),
    "story in the history": lambda story: record_decision(None, ADD, story),
    "item in the history": lambda story: record_decision(None, ADD, second(story)),
    "an example": lambda story: Example.objects.create(item=second(story), label="select"),
}


@pytest.mark.parametrize("how", KEEPERS)
def test_what_was_printed_saved_or_edited_stays_whole(story, how):
    KEEPERS[how](story)
    after(4000)
    assert Body.objects.filter(item__membership__story=story, text=TEXT).count() == 2


def test_text_that_is_a_page_of_the_site_stays(story):
    Source.objects.filter(pk=story.lead.source_id).update(permits_full_text=True)
    after(91)
    assert list(Body.objects.values_list("item", flat=True)) == [story.lead_id]


def test_pruned_entries_never_come_back_as_new(db):
    source = make_source(full_text="never", tier="extra")
    notices = [{"title": f"Notice {name}", "description": TEXT} for name in ("of tides", "about parking")]
    entries = [entry("ferries", description=TEXT), entry("buses", guid="b-1234"), *notices]
    assert ingest_entries(source, *entries) == 4
    read_and_assess()
    group_waiting(10)
    assert after(31) == {"vectors": 4} and not Signature.objects.exists()
    after(91)
    assert ingest_entries(source, *entries) == 0 and not Body.objects.exists()
    after(366)
    assert ingest_entries(source, *entries, entry("trams")) == 1
    assert Item.objects.get().title == "News of trams"


def test_a_pruned_reply_keeps_its_cost_and_is_not_taken_for_an_answer(db, web, settings):
    settings.LLM_PROVIDERS = (FakeLLM(web).provider,)
    request = LLMRequest("test", "one", 0, "JSON", '{"ok": {}}', {}, 30)
    answer = ask(request).text
    assert after(91) == {"replies": 1}
    assert list(Receipt.objects.values_list("reply", "input_tokens")) == [("", 100)]
    assert ask(request).text == answer != ""


def test_zero_keeps_for_ever_but_the_fetch_log_is_kept_for_a_month(story):
    Housekeeping(pk=1, text_days=0, story_days=0).save()
    FetchRun.objects.create(source=story.lead.source)
    assert (after(30), after(4000)) == ({}, {"runs": 1})
    with pytest.raises(ValidationError, match="at least 30 days"):
        Housekeeping(text_days=29).full_clean()
