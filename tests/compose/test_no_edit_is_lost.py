"""Two people work on one draft or article, and neither loses anything that they typed."""

from html.parser import HTMLParser

import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from playwright.sync_api import expect

from digest.editorial import blocks, items, rewrite
from digest.editorial.approve import approve, publish
from digest.editorial.tags import tags_named, tags_of
from digest.models import Assessment, Category, Correction


def hidden_fields(page):
    """The `initial-` fields that a browser without scripts would send back."""
    found = {}

    class Parser(HTMLParser):
        def handle_starttag(self, tag, attrs):
            if (attrs := dict(attrs)).get("name", "").startswith("initial-"):
                found[attrs["name"]] = attrs["value"]

    Parser().feed(page.text)
    return found


def test_a_save_changes_only_the_fields_that_were_edited(draft, desk, editor):
    entry, path = draft.entries.first(), f"/admin/issues/{draft.pk}/"
    form = {
        "initial-headline": entry.title,
        "initial-summary": entry.summary,
        "do": "rewrite",
        "entry": entry.pk,
        "version": draft.version,
    }
    form |= {"headline": entry.title, "summary": "My summary."}
    rewrite.rewrite(editor, entry, None, "Their headline", entry.summary)
    assert desk.post(path, form).status_code == 302
    assert draft.entries.values_list("title", "summary").first() == ("Their headline", "My summary.")

    form |= {"headline": "My <b>headline", "initial-summary": "My summary.", "summary": "Longer."}
    asked = desk.post(path, form)
    assert "Headline was changed while" in asked.text and "<p>My &lt;b&gt;headline</p>" in asked.text
    assert draft.entries.first().summary == "My summary."
    desk.post(path, form | {"initial-headline": "Their headline", "discard": "headline"})
    assert draft.entries.values_list("title", "summary").first() == ("Their headline", "Longer.")


def test_a_block_and_an_article_save_only_the_fields_that_were_edited(draft, desk, editor):
    _edit, note = blocks.add(editor, draft, None, "note", {"title": "Hello", "text": "One\n\nTwo"}, "start")
    path = f"/admin/issues/{draft.pk}/"
    form = hidden_fields(desk.get(path, {"block": note.pk})) | {"do": "save-block", "block": note.pk}
    blocks.change(editor, note, None, {"text": "Theirs"})
    desk.post(path, form | {"title": "Mine", "text": "One\r\n\r\nTwo"})
    note.refresh_from_db()
    assert (note.title, note.text) == ("Mine", "Theirs")

    item, guides = draft.entries.first().lead_id, Category.objects.get(slug="guides")
    path = f"/admin/sources/item/{item}/change/"
    form = hidden_fields(desk.get(path))
    items.recategorise(editor, [item], guides)
    items.reject(editor, [item])
    desk.post(path, form | {"category": form["initial-category"], "tags": "Mine"})
    assert Assessment.objects.values_list("category", "rejected").get(pk=item) == (guides.pk, True)
    assert [tag.name for tag in tags_of([item])] == ["Mine"]
    assert "Tags was changed" in desk.post(path, form | {"category": form["initial-category"], "tags": "Other"}).text


def test_the_editor_offers_back_to_draft_only_when_true(draft, client, editor, publisher):
    path = f"/admin/issues/{draft.pk}/"
    client.force_login(editor)
    approve(publisher, draft)
    assert "Back to draft" not in client.get(path).text
    client.force_login(publisher)
    assert "Back to draft" in client.get(path).text


@pytest.mark.slow
def test_typed_text_outlives_buttons_reloads_logins_and_approval(
    desk_page, live_server, draft, publisher, administrator
):
    page, (first, second) = desk_page, draft.entries.all()[:2]
    url, toast = f"{live_server.url}/admin/issues/{draft.pk}/", page.locator(".issue-toast")
    summary, tags, introduction = (page.locator(f"[name={name}]").first for name in ("summary", "tags", "introduction"))

    page.goto(f"{url}?open={first.pk}")
    page.locator(".issue-introduction summary").click()
    introduction.fill("Good morning.")
    tags.fill("chips")
    tags.press("Enter")
    expect(toast).to_contain_text("Tags saved")
    expect(tags).to_have_value("Chips")
    summary.fill("My summary.")

    rewrite.rewrite(publisher, draft.entries.first(), None, "Their headline", "Their summary.")
    page.reload()
    expect(summary).to_have_value("My summary.")

    Session.objects.all().delete()
    summary.press("Control+Enter")
    expect(toast).to_contain_text("Your login has expired")
    expect(toast.get_by_role("link")).to_have_attribute("href", page.url.removeprefix(live_server.url))
    (again := Client()).force_login(administrator)
    cookies = {"sessionid": again.cookies["sessionid"].value, "csrftoken": "n" * 32}
    page.context.add_cookies(
        [{"name": name, "value": value, "url": url[: url.index("/admin")]} for name, value in cookies.items()]
    )
    summary.press("Control+Enter")
    expect(toast).to_contain_text("You have logged in again")
    summary.press("Control+Enter")
    expect(toast).to_contain_text("Their summary.")
    page.get_by_role("button", name="Save my version").click()
    expect(toast).to_contain_text("Saved.")
    assert draft.entries.values_list("title", "summary").first() == ("Their headline", "My summary.")
    expect(page.locator("#unsaved")).to_be_hidden()

    approve(publisher, draft)
    expect(introduction).to_have_value("Good morning.")
    introduction.press("Control+Enter")
    expect(toast).to_contain_text("has been approved")
    expect(page.locator("#unsaved textarea")).to_have_value("Good morning.")

    publish(publisher, draft)
    page.goto(f"{url}?open={second.pk}")
    page.locator("[name=notice]").fill("A wrong figure.")
    page.keyboard.press("Enter")
    expect(page.locator("[name=notice]")).to_have_value("A wrong figure.\n")
    administrator.is_superuser = False
    administrator.save()
    page.get_by_role("button", name="Publish the correction").click()
    expect(toast).to_contain_text("Only a publisher can do that.")
    assert not Correction.objects.exists()


@pytest.mark.slow
def test_the_spot_check_new_blocks_and_the_article_page_keep_typed_text(desk_page, live_server, draft, editor):
    page, url = desk_page, f"{live_server.url}/admin/issues/{draft.pk}/"
    toast, summaries = page.locator(".issue-toast"), page.locator("[name=summary]")
    page.goto(f"{url}check/")
    summaries.nth(0).fill("First correction.")
    summaries.nth(1).fill("Second correction.")
    summaries.nth(0).press("Control+Enter")
    expect(toast).to_contain_text("Corrected")
    expect(summaries.nth(0)).to_have_value("Second correction.")

    page.goto(f"{url}?after=section-start")
    expect(page.locator(".issue-wording:has(.issue-unsaved) [name=summary]")).to_have_value("Second correction.")
    page.get_by_role("button", name="Discard").click()
    page.locator("[name=text]").fill("A note of ours.")
    page.keyboard.press("Escape")
    page.get_by_role("link", name="Go on editing").click()
    page.locator("[name=text]").press("Control+Enter")
    expect(toast).to_contain_text("Added")
    assert draft.blocks.get(kind="note").text == "A note of ours."
    assert page.evaluate("Object.keys(localStorage).filter((key) => key.startsWith('unsaved'))") == []

    item = draft.entries.first().lead_id
    page.goto(f"{live_server.url}/admin/sources/item/{item}/change/")
    page.locator("#id_tags").fill("Mine")
    items.retag(editor, [item], tags_named(editor, "Theirs"))
    page.reload()
    page.locator("#id_tags").press("Enter")
    page.get_by_role("button", name="Keep their version").click()
    expect(page.locator("#id_tags")).to_have_value("Theirs")
