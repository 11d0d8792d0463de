"""An editor's morning on 300 items, by keyboard alone."""

import random

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from digest.editorial import draft_entries
from digest.editorial.tags import tags_of
from digest.models import Digest, Doubt, Edition, Story
from tests.support.news import make_report
from tests.support.rows import make_source, make_story


def a_day():
    pick, sources = random.Random(1), [make_source(last_success_at=timezone.now()) for _ in range(30)]
    words = ["heron", "chip", "court", "robot", "glasses", "deal", "study", "agent", "search", "flood", "tutor", "grid"]
    slugs = ["models", "apps", "funding", "policy", "guides"]
    for number in range(100):
        title, score = f"Story {number}: {' '.join(pick.sample(words, 4))}", pick.randint(40, 95)
        make_story(*(make_report(title, score, slugs[number % 5], source=source) for source in pick.sample(sources, 3)))


@pytest.mark.slow
def test_an_editors_morning_by_keyboard(desk_page, live_server, today):
    page = desk_page
    a_day()
    draft = draft_entries.build(None, Edition.main(), today)
    one, other = (entry.lead for entry in draft.entries.all()[:2])
    Doubt.objects.create(first=one, second=other, chance=0.5, weight=90, raised_at=draft.built_at)
    toast, focused = page.locator(".issue-toast"), page.locator(".issue-row:focus-within")

    def press(*keys, until=None):
        for key in keys:
            page.keyboard.press(key)
        if until:
            expect(toast).to_contain_text(until)

    def entry():
        return draft.entries.get(pk=focused.get_attribute("data-entry"))

    page.goto(f"{live_server.url}/admin/")
    with page.expect_navigation():
        press("d")
    page.get_by_role("button", name="Same story").click()
    expect(page.locator("#draft .issue-row")).to_have_count(29)
    assert Story.objects.get(members__item=one) == Story.objects.get(members__item=other)
    page.locator("h1, #board").first.click(position={"x": 1, "y": 1})

    press("j", "g")
    expect(page.get_by_label("Tags")).to_be_focused()
    page.keyboard.type("chips")
    press("Enter", until="Tags saved")
    assert [tag.name for tag in tags_of([entry().lead_id])] == ["Chips"]

    press(*"jjjjjjj")
    swapped = entry()
    press("s", until="Swapped")
    assert entry().category == swapped.category and not draft.entries.filter(story=swapped.story).exists()

    press("o")
    expect(focused.get_by_role("region", name="The source's text")).to_contain_text("what the source wrote")
    press("e")
    expect(focused.get_by_label("Summary")).to_be_focused()
    press("Control+a")
    page.keyboard.type("In our own words.")
    press("Escape", until="Saved")
    rewritten = entry()

    press("j")
    removed = entry()
    press("x", until="Taken out")
    press("u", until="Undone")
    assert draft.entries.filter(pk=removed.pk).exists()

    press("r", until="Rebuilt")
    expect(page.locator("#draft .issue-row")).to_have_count(30)
    press("A")
    expect(page.get_by_role("button", name="Approve").first).to_be_focused()
    press("Enter")
    expect(page.locator(".issue-bar .desk-badge")).not_to_contain_text("Draft")
    assert Digest.objects.get().state != "draft"
    assert draft.entries.get(pk=rewritten.pk).summary == "In our own words."
    assert not draft.entries.filter(story=swapped.story).exists()


def test_dragging_reorders_and_moves_between_sections(desk_page, live_server, draft):
    desk_page.set_viewport_size({"width": 1360, "height": 2400})
    desk_page.goto(f"{live_server.url}/admin/issues/{draft.pk}/")

    def row(text):
        return desk_page.locator("#draft .issue-row", has_text=text)

    row("Photo labels").locator(".issue-meta").drag_to(row("Phone assistant").locator(".issue-meta"))
    expect(desk_page.locator("#draft h3").nth(3)).to_have_text("Photo labels come in")
    row("Chip maker").locator(".issue-meta").drag_to(desk_page.get_by_role("heading", name="Tools"))
    expect(desk_page.locator("#draft h3").last).to_have_text("Chip maker raises money")
