"""Every upload form, in a browser. The `page` fixture fails the test if choosing a file causes a script error."""

from io import BytesIO

import pytest
from django.urls import reverse
from PIL import Image
from playwright.sync_api import expect

from digest.models import Example, Logo, Publication, Subscriber
from digest.packs.loader import bundled_pack_files
from sources.models import Source

TYPED = "[...document.querySelectorAll('input[type=text]:enabled')].map(input => input.value)"


def choose(page, url, files):
    page.goto(url)
    before = page.evaluate(TYPED)
    chosen = [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files.items()]
    page.set_input_files("input[type=file]", chosen)
    expect(page.locator("label:has(input[type=file]) input[type=text]")).to_have_value(chosen[0]["name"])
    assert page.evaluate(TYPED) == before


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).first.click()


@pytest.mark.slow
def test_each_upload_form_works_at_the_first_try(desk_page, live_server):
    page = desk_page

    def at(name, *args):
        return live_server.url + reverse(f"admin:{name}", args=args)

    choose(page, at("sources_import"), {"feeds.txt": b"http://127.0.0.1:9/feed"})
    press(page, "Import")
    assert Source.objects.get().url == "http://127.0.0.1:9/feed"

    choose(page, at("examples_import"), {"a.jsonl": b'{"title": "A ferry", "label": "select", "by": "person"}'})
    press(page, "Import")
    assert Example.objects.get().title == "A ferry"

    choose(page, at("packs"), {name: text.encode() for name, text in bundled_pack_files("blank").items()})
    press(page, "See the differences")
    expect(page.locator("input[name=carried]")).to_have_count(1)

    Image.new("RGB", (8, 8)).save(logo := BytesIO(), "PNG")
    choose(page, at("digest_publication_change", Publication.current().pk), {"logo.png": logo.getvalue()})
    press(page, "Save")
    assert bytes(Logo.objects.get().png).startswith(b"\x89PNG")

    people = "E-Mail;Name;Empfang\na@x.org;Jürgen;WAHR\nb@x.org;Bob;FALSCH\n"
    choose(page, at("subscribers_import"), {"people.csv": people.encode("cp1252")})
    press(page, "Preview the import")
    expect(page.get_by_role("alert")).to_contain_text("Column 3, “Empfang”, may say who has left")
    expect(page.get_by_role("button", name="Import subscribers")).to_have_count(0)
    page.get_by_label("Empfang").select_option("unsubscribed")
    press(page, "Update the preview")
    # A choice that has not been previewed gives a new preview, whichever button is pressed.
    page.get_by_label("Empfang").select_option("subscribed")
    for stored in (0, 2):
        page.get_by_label("These people have agreed").check()
        press(page, "Import subscribers")
        assert Subscriber.objects.count() == stored
    assert set(Subscriber.objects.values_list("name", "state")) == {("Jürgen", "active"), ("Bob", "unsubscribed")}
