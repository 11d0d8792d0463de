import os
from pathlib import Path

import pytest

from digest.models import Assessment, Correction, Entry, Fact, Relation
from tests.support.reading import report, story
from tests.support.rows import make_issue, make_source, make_story


@pytest.fixture
def paths(live_server):
    """One page of each layout, with every part that it can have."""
    first = story("芯片" * 30, "Text.", score=10, source=make_source(permits_full_text=True))
    item = report("Chip " + "w" * 80, summary="What happened.", tags=["chips"])
    thread = report("A thread")
    Assessment.objects.filter(item=thread).update(genre="thread")
    told = make_story(item, report("Acme raises $40M"), report("Acme 融资 9000 万美元"), thread, follows=first, heat=1)
    Fact.objects.create(item=item, who="Acme", did="sold", sentence="Acme sold it.")
    Relation.objects.create(story=told, other=story("Much like it"), closeness=1)
    issue = make_issue([told, first, story("Third"), story("Fourth", category="apps")])
    Entry.objects.update(origin="model", reason="It matters.")
    Entry.objects.update(related=[{"item": first.lead_id, "title": item.title, "url": item.url, "source": "Wire"}])
    Correction.objects.create(entry=issue.entries.last(), kind="correction", text="A figure was wrong.")
    fixed = ["/", "/all/", "/hot/", "/topics/", "/archive/", "/search/?q=chip", "/feeds/", "/login/"]
    return [live_server.url + path for path in (*fixed, told.path)]


def test_pages_fit_a_phone_and_load_nothing_from_elsewhere(page, paths, live_server):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.set_viewport_size({"width": 390, "height": 800})
    for url in paths:
        page.goto(url)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, url
        assert len(set(page.locator(".tabs a").evaluate_all("links => links.map(a => a.offsetTop)"))) == 1, url
    assert [url for url in asked if not url.startswith((live_server.url, "data:"))] == []
    page.keyboard.press("Tab")
    assert page.evaluate("document.activeElement.hash") == "#main"


@pytest.mark.skipif(not os.environ.get("AXE_CORE"), reason="AXE_CORE does not name axe-core's axe.min.js")
def test_pages_have_no_accessibility_violation_light_or_dark(page, paths):
    axe, found = Path(os.environ["AXE_CORE"]).read_text("utf-8"), []
    for url in paths:
        page.emulate_media(color_scheme="light")
        page.goto(url)
        page.evaluate(axe)
        results = [page.evaluate("axe.run({resultTypes: ['violations']})")]
        page.emulate_media(color_scheme="dark")
        results.append(
            page.evaluate("axe.run({runOnly: ['color-contrast', 'link-in-text-block'], resultTypes: ['violations']})")
        )
        found += [(url, each["id"], each["nodes"][0]["html"]) for result in results for each in result["violations"]]
    assert found == []
