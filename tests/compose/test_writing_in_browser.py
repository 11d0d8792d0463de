"""Writing in the issue editor, in a real browser."""

import pytest
from playwright.sync_api import expect

PASTE = """(field, html) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/html", html);
  field.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
}"""
FROM_A_DOCUMENT = (
    '<b style="font-weight:normal"><p>See <a href="https://ours.example/a_(b)">our analysis </a>of 2*3, '
    '<span style="font-weight:700">today</span>.</p><ul><li><p>one</p></li><li>two</li></ul></b>'
)


@pytest.mark.slow
def test_editor_writes_a_note_makes_a_quick_link_and_sets_the_subject(desk_page, live_server, draft):
    page, keys = desk_page, desk_page.keyboard
    page.goto(f"{live_server.url}/admin/issues/{draft.pk}/")
    keys.press("j")
    keys.press("n")
    expect(page.locator("#new-block [name=title]")).to_be_focused()
    keys.type("Our view")
    keys.press("Tab")
    keys.type("Why:")
    keys.press("Control+a")
    page.locator("#new-block [data-format=bold]").click()
    keys.press("End")
    keys.type(" ")
    text = page.locator("#new-block textarea")
    text.evaluate(PASTE, FROM_A_DOCUMENT)
    expect(text).to_have_value(
        "**Why:** See [our analysis](https://ours.example/a_%28b%29) of 2\\*3, **today**.\n\n- one\n- two"
    )
    keys.press("Control+Enter")
    note = page.locator(".issue-block")
    expect(note).to_be_focused()
    expect(note.get_by_role("link", name="our analysis")).to_be_visible()
    expect(page.locator("#draft h3").nth(1)).to_have_text("Our view")
    keys.press("J")
    keys.press("J")
    expect(page.locator("[data-section=middle] .issue-block")).to_be_focused()
    note.drag_to(page.locator("[data-entry] .issue-meta").nth(1), source_position={"x": 300, "y": 8})
    expect(page.locator("#draft h3").nth(1)).to_have_text("Our view")

    keys.press("j")
    keys.press("q")
    expect(page.locator("[data-section=quick] [data-entry]")).to_be_focused()
    keys.press("u")
    expect(page.locator("[data-section=quick]")).to_have_count(0)

    keys.press("S")
    expect(page.locator("[name=subject]")).to_be_focused()
    keys.type("Chips, again")
    expect(page.locator("[data-shows=subject]")).to_have_text("Chips, again")
    keys.press("Enter")
    expect(page.locator(".issue-toast")).to_contain_text("Saved")
    draft.refresh_from_db()
    assert draft.subject == "Chips, again"
