"""An editor takes a full morning of invented news to an approved issue, counting each click, tap and key."""

import os
from itertools import combinations, product
from pathlib import Path
from random import Random

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from digest.editorial import draft_entries
from digest.models import Apart, Category, Edition, Publication, Story
from tests.support.news import drop_pack_weights
from tests.support.rows import make_assessed, make_source, make_story

MAX_ACTIONS = 25
NEWS = {
    "en": (
        ["Halden Labs", "Orrery", "Brightwater", "Kestrel Systems", "Norhaven", "Tessel", "Marlowe AI", "Quillon"],
        [
            "releases a small model for",
            "raises $40 million for",
            "opens its toolkit for",
            "is questioned over",
            "publishes a benchmark on",
        ],
        ["flood warnings", "court transcripts", "crop disease"],
        "{0} {1} {2}",
        "{0} said on Monday that its work on {2} took two years. Twelve partners have tested it since spring.",
        ["Harbour Post", "Circuit Daily", "The Ledger", "Field Notes", "Northern Wire", "Signal"],
    ),
    "zh": (
        ["青岚科技", "星槎智能", "远汀实验室", "白鹭云", "知微数据", "长庚系统", "云杉网络", "澄江研究院"],
        ["发布小模型，用于", "融资四千万元，投向", "开放工具包，支持", "被监管问询，涉及", "公布评测结果，聚焦"],
        ["洪水预警", "庭审记录", "作物病害"],
        "{0}{1}{2}",
        "{0}周一表示，{2}项目历时两年。今年春季以来，已有十二家合作方参与测试。",
        ["港湾日报", "芯闻", "账本周刊", "田野笔记", "北方电讯", "信号"],
    ),
}


def make_morning(language):
    companies, verbs, subjects, headline, text, outlets = NEWS[language]
    random, now = Random(1), timezone.now()
    drop_pack_weights()
    Publication.objects.filter(pk=Publication.current().pk).update(language=language)
    Edition.objects.update(language=language)
    sources = [make_source(name=f"{outlets[n % 6]} {n // 6 + 1}", last_success_at=now) for n in range(24)]
    slugs = list(Category.objects.filter(children=None).values_list("slug", flat=True))
    for parts in product(companies, verbs, subjects):
        title, summary, score = headline.format(*parts), text.format(*parts), random.randint(50, 90)
        fields = {"score": score, "category": random.choice(slugs), "summary": summary}
        chosen = random.sample(sources, 2 if score > 86 else 1)
        make_story(*(make_assessed(title, summary, source=source, **fields) for source in chosen))
    # These headlines share so many words that the draft would gather most of them as related links.
    leads = sorted(Story.objects.values_list("lead", flat=True))
    Apart.objects.bulk_create(Apart(first_id=first, second_id=second) for first, second in combinations(leads, 2))
    return draft_entries.build(None, Edition.main(), timezone.localdate())


@pytest.mark.slow
@pytest.mark.parametrize("language", ["en", "zh"])
@pytest.mark.parametrize("width", [1360, 390])
def test_a_full_morning_takes_at_most_25_actions(browser, live_server, desk, width, language):
    draft, is_phone, actions, errors = make_morning(language), width < 500, [], []
    context = browser.new_context(viewport={"width": width, "height": 860}, has_touch=is_phone, is_mobile=is_phone)
    context.add_cookies([{"name": "sessionid", "value": desk.cookies["sessionid"].value, "url": live_server.url}])
    page = context.new_page()
    page.on("pageerror", lambda error: errors.append(error))
    entries = page.locator("#draft [data-entry]")

    def press(target, text=None):
        """`text` replaces what the field holds."""
        actions.append(locator := page.locator(target) if isinstance(target, str) else target)
        locator.tap() if is_phone else locator.click()
        if text:
            page.keyboard.press("Control+a")
            page.keyboard.insert_text(text)

    def wait_until_idle():
        page.wait_for_selector("#board:not([aria-busy])")

    def save_screenshot(name):
        if directory := os.environ.get("SCREENSHOT_DIRECTORY"):
            page.screenshot(path=Path(directory) / f"{name}-{language}-{width}.png")

    page.goto(f"{live_server.url}/admin/")
    press("a[data-key=d]")
    page.wait_for_url("**/issues/*/")
    page.evaluate("window.isSamePage = true")
    assert draft.entries.count() > 14
    save_screenshot("draft")
    press("[name=count]", "14")
    press(".issue-size form button")
    expect(entries).to_have_count(14)
    kept = list(draft.entries.values_list("story", flat=True))

    # Three swaps by the editor's own choice, with no wait between the presses, and a new lead.
    if is_phone:
        press("button[data-tab=stories]")
    unticked = page.locator("#story-list .issue-row:has([aria-checked=false])")
    added = [int(unticked.nth(index).get_attribute("data-story")) for index in range(3)]
    for old, new in zip(kept[-3:], added, strict=True):
        press(f"#story-{old} .story-tick")
        press(f"#story-{new} .story-tick")
    press(f"#story-{added[0]} [value=set-lead]")
    wait_until_idle()
    expect(entries.first).to_have_attribute("data-story", str(added[0]))
    save_screenshot("stories")
    if is_phone:
        press("button[data-tab=draft]")
    for story in kept[-5:-3]:
        press(f"#draft [data-story='{story}'] [value=swap]")
    texts = {"headline": "我们的标题", "summary": "我们的摘要。", "reason": "这很重要。"}
    if language == "en":
        texts = {"headline": "Our own headline", "summary": "Our own summary.", "reason": "It is the first."}
    for index, (name, text) in enumerate(texts.items()):
        press(entries.nth(index).locator(f"[name={name}]"), text)
    save_screenshot("writing")
    press(".issue-inbox summary")
    expect(page.locator("[name=subject]")).to_be_focused()
    page.keyboard.insert_text("Floods, 洪水")
    press("[value=subject]")
    press("summary[data-key=A]")
    save_screenshot("approving")
    press(page.locator("form:has([value=approve]) button").first)
    wait_until_idle()
    expect(page.locator(".issue-bar .desk-badge.good")).to_be_visible()

    assert page.evaluate("window.isSamePage && document.documentElement.scrollWidth <= innerWidth")
    context.close()
    draft.refresh_from_db()
    lead, second, third, *others = draft.entries.all()
    stories = {entry.story_id for entry in (lead, second, third, *others)}
    assert draft.state != "draft" and draft.subject == "Floods, 洪水" and lead.story_id == added[0]
    assert len(stories) == 14 and stories & set(kept) == set(kept[:-5]) and stories > set(added)
    assert [lead.title, second.summary, third.reason] == list(texts.values())
    assert len(actions) <= MAX_ACTIONS and errors == []
    print(f"{len(actions)} actions")
