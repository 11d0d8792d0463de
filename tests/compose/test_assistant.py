import html
import json
import re

import pytest
from playwright.sync_api import expect

from aggregator.models import Receipt
from digest.editorial import rewrite
from digest.editorial.audit import undo
from digest.editorial.draft_edits import snapshot
from digest.models import Decision
from tests.support.chat import FakeLLM, build_verdicts, completion

SUPPORTED = "The source wrote that the Heron model is released to everyone."


@pytest.fixture
def chat(db, web, settings):
    """Its `texts` are what the assistant is answered."""
    service = FakeLLM(web)
    service.texts = [SUPPORTED]
    service.whole = lambda call, answers: (
        completion(json.dumps({"request": {"texts": service.texts}})) if "request" in call.parts else None
    )
    settings.LLM_PROVIDERS = (service.provider,)
    return service


def post_action(desk, draft, **form):
    """Return the page and its signed suggestions."""
    page = desk.post(f"/admin/issues/{draft.pk}/", form | {"entry": draft.entries.first().pk}, follow=True).text
    return html.unescape(page), re.findall(r'name="suggestion" value="([^"]+)"', page)


@pytest.mark.parametrize(
    ("task", "field"), [("instruct", "summary"), ("reason", "reason"), ("introduction", "introduction")]
)
def test_a_suggestion_is_verified_has_receipts_waits_for_acceptance_and_is_undone(
    draft, desk, editor, chat, task, field
):
    before = snapshot(draft)
    page, (signed,) = post_action(desk, draft, do="suggest", task=task, instruction="Be plain")
    assert SUPPORTED in page and snapshot(draft) == before
    assert ("Be plain" in chat.calls[0].system) == (task == "instruct")
    assert sorted(Receipt.objects.values_list("purpose", flat=True)) == ["assist", "verify"]
    post_action(desk, draft, do="accept", suggestion=signed)
    draft.refresh_from_db()
    row = draft if field == "introduction" else draft.entries.first()
    assert getattr(row, field) == SUPPORTED and "model" in (draft.introduction_origin, draft.entries.first().origin)
    undo(editor, Decision.objects.first())
    assert snapshot(draft) == before


def test_only_subjects_that_pass_verification_are_offered(draft, desk, chat):
    chat.texts = ["Heron model is released", "Heron model wins a prize", "Heron model has 900 users"]
    chat.on["review"] = lambda part: build_verdicts(part, lambda sentence: "No prize." * ("prize" in sentence))
    _page, (signed,) = post_action(desk, draft, do="suggest", task="subject")
    post_action(desk, draft, do="accept", suggestion=signed)
    draft.refresh_from_db()
    assert draft.subject == "Heron model is released"
    chat.texts = "not a list"
    page, offered = post_action(desk, draft, do="suggest", task="shorten")
    assert "The assistant has no suggestion. It was empty or too short." in page and offered == []


def test_a_suggestion_does_not_overwrite_a_later_edit(draft, desk, editor, chat):
    _page, (signed,) = post_action(desk, draft, do="suggest", task="style")
    rewrite.rewrite(editor, draft.entries.first(), None, "Ours", "Our words.")
    assert "The text has changed" in post_action(desk, draft, do="accept", suggestion=signed)[0]
    assert draft.entries.first().summary == "Our words."


@pytest.mark.slow
def test_suggestions_are_requested_accepted_and_undone_in_the_browser(desk_page, live_server, draft, chat):
    page, original = desk_page, draft.entries.first().summary
    page.goto(f"{live_server.url}/admin/issues/{draft.pk}/")
    entry, toast = page.locator("#draft [data-entry]").first, page.locator(".issue-toast")
    summary = entry.get_by_label("Summary")
    entry.press("o")
    entry.get_by_label("Say how it should be rewritten.").fill("Be plain")
    page.keyboard.press("Enter")
    expect(toast).to_contain_text(SUPPORTED)
    expect(toast.get_by_role("link", name="Receipt")).to_be_visible()
    expect(summary).to_have_value(original)
    toast.get_by_role("button", name="Accept").click()
    expect(summary).to_have_value(SUPPORTED)
    page.keyboard.press("u")
    expect(summary).to_have_value(original)

    chat.texts = ["Heron model is released", "The Heron model is released"]
    page.keyboard.press("S")
    page.locator("[value=subject][name=task]").click()
    toast.get_by_role("button", name="Accept").last.click()
    expect(page.get_by_label("E-mail subject")).to_have_value(chat.texts[-1])
    # The checks arrive after the action's reply, and fill the arithmetic of the open entry.
    expect(entry.locator("#arithmetic")).to_contain_text("Score of its best article")
