import re
from datetime import timedelta

import pytest
from django.utils import timezone

from digest.calibration.labels_from_decisions import collect_all_examples
from digest.editorial import draft_entries
from digest.editorial.audit import undo
from digest.editorial.items import retag
from digest.models import Assessment, Category, Decision, Doubt, Edition, Example, Story, Tag
from sources.models import Rule
from tests.support.news import make_news, make_report
from tests.support.rows import make_story
from tests.support.web import FakeResponse

TEXT = "The harbour authority said on Monday that its cranes will be scheduled by software from next spring onwards."
PAGE = f"<html><title>Cranes get a scheduler</title><article><p>{TEXT}</p><p>{TEXT[::-1] * 3}</p></article></html>"


def list_titles(desk, draft, **filters):
    return [row["text"].title for row in desk.get(f"/admin/issues/{draft.pk}/stories/", filters).context["stories"]]


def post_action(desk, draft, **form):
    draft.refresh_from_db()
    return desk.post(f"/admin/issues/{draft.pk}/", form | {"version": draft.version}, follow=True)


def get_story(start):
    return Story.objects.get(title__startswith=start)


def test_stories_are_listed_best_first_and_filtered(draft, desk):
    rows = desk.get(f"/admin/issues/{draft.pk}/").context["stories"]
    assert [row["story"] for row in rows] == list(Story.objects.order_by("-score"))
    assert [row["is_ticked"] for row in rows] == [True, True, True, False] * 3

    make_story(make_report("开源框架发布新版本", 70, "guides"))
    Assessment.objects.filter(item=get_story("Protein").lead).update(genre="paper")
    since = desk.get(f"/admin/issues/{draft.pk}/").context["last_visit"].isoformat()
    category = Category.objects.get(slug="guides").top.pk
    for filters in ({"since": since}, {"language": "zh"}, {"category": category}):
        assert list_titles(desk, draft, **filters) == ["开源框架发布新版本"]
    for filters in ({"genre": "paper"}, {"source": get_story("Protein").lead.source_id}):
        assert list_titles(desk, draft, **filters) == ["Protein map grows"]
    assert len(list_titles(desk, draft, unticked="on")) == 4
    assert list_titles(desk, draft, q="nothing has these words") == []
    assert len(list_titles(desk, draft, category="<x>", since="never", offset="-1")) == 13


def test_bulk_actions_tick_untick_lead_and_demote(draft, desk):
    protein, mail, lab, heron = map(get_story, ("Protein", "Mail", "Lab", "Heron"))
    post_action(desk, draft, do="empty")
    post_action(desk, draft, do="add", story=[protein.pk, mail.pk])
    post_action(desk, draft, do="set-quick", story=[mail.pk])
    post_action(desk, draft, do="set-lead", story=[lab.pk, heron.pk])
    expected = [(lab.pk, "top"), (heron.pk, "top"), (protein.pk, "main"), (mail.pk, "quick")]
    assert list(draft.entries.values_list("story", "section")) == expected
    post_action(desk, draft, do="untick", story=[lab.pk, mail.pk])
    assert list(draft.entries.values_list("story", "section")) == expected[1:3]
    assert "Select at least one story" in post_action(desk, draft, do="add").text


def test_action_reply_holds_only_changed_entries_and_the_checks_follow(draft, desk):
    path, entry = f"/admin/issues/{draft.pk}/", draft.entries.all()[3]
    known = " ".join(re.findall(r'data-hash="(\w+)"', desk.get(path).text))
    form = {"do": "rewrite", "entry": entry.pk, "headline": "Our headline", "version": draft.version}
    headers = {"X-Board-Only": "without-checks", "X-Known-Hashes": known}
    reply = desk.post(path, form, headers=headers, follow=True).text
    checked = desk.get(path, headers=headers | {"X-Board-Only": "with-checks"}).text
    for page in (reply, checked):
        assert re.findall(r'data-entry="(\d+)"', page) == [str(entry.pk)] and page.count("data-keep></article>") == 8
    assert "Pre-send checks" in checked and "Pre-send checks" not in reply


def test_a_related_story_is_offered_under_its_event_and_can_become_an_entry(draft, desk):
    heron, mail = get_story("Heron"), get_story("Mail")
    draft.candidates.filter(story=mail).update(gathered_under=heron)
    assert mail.title not in list_titles(desk, draft)
    assert f'name="related-item" value="{mail.lead_id}"' in desk.get(f"/admin/issues/{draft.pk}/").text
    assert "related-item" not in post_action(desk, draft, **{"related-item": mail.lead_id}).text
    assert draft.entries.get(story=mail).pinned and mail.title in list_titles(desk, draft)


@pytest.mark.parametrize("kind", ["source", "subject"])
def test_muting_hides_a_story_from_the_list_and_the_machine_until_it_is_undone(draft, desk, editor, kind):
    story, tag = get_story("Protein"), Tag.objects.create(slug="protein", name="Protein")
    retag(editor, [story.lead_id], [tag], [])
    post_action(desk, draft, **{f"mute-{kind}": story.lead.source_id if kind == "source" else tag.pk})
    muting = Decision.objects.first()
    assert story.title not in list_titles(desk, draft)
    draft_entries.remove(editor, draft.entries.first(), None)
    draft_entries.rebuild(editor, draft, None, keep_all=True)
    assert not draft.entries.filter(story=story).exists()
    undo(editor, muting)
    assert story.title in list_titles(desk, draft) and not Rule.objects.filter(name__startswith="Muted").exists()


def test_less_like_this_takes_the_story_out_and_is_one_negative_example(draft, desk):
    post_action(desk, draft, do="less", story=get_story("Heron").pk)
    collect_all_examples()
    assert not draft.entries.filter(story=get_story("Heron")).exists()
    assert list(Example.objects.values_list("skill", "label")) == [("selection", "reject")]


def test_same_story_is_asked_only_about_two_entries_and_again_after_an_undo(draft, desk, editor):
    def count_questions():
        return desk.get(f"/admin/issues/{draft.pk}/").text.count('class="issue-question"')

    heron, chip, mail, lab = (get_story(start).lead for start in ("Heron", "Chip", "Mail", "Lab"))
    doubt, *_ = (
        Doubt.objects.create(first=first, second=second, chance=0.5)
        for first, second in ((heron, chip), (heron, mail), (mail, lab))
    )
    assert count_questions() == 1 and "Same story?</h" not in desk.get("/admin/").text
    post_action(desk, draft, do="answer", doubt=doubt.pk, answer="same")
    assert (count_questions(), draft.entries.count()) == (0, 8)
    undo(editor, Decision.objects.first())
    assert (count_questions(), draft.entries.count()) == (1, 9)


@pytest.mark.parametrize("has_draft", [True, False])
def test_a_shared_page_reaches_the_next_issue_with_its_note(desk, web, today, has_draft):
    make_news(first_seen_at=timezone.now() - timedelta(minutes=5))
    if has_draft:
        draft_entries.build(None, Edition.main(), today)
    url = web.put("/cranes", FakeResponse(PAGE, type="text/html"))
    form = desk.get("/admin/save/", {"text": f"Ask <Ann> {url}"}).context["form"].initial
    assert form == {"url": url, "title": "", "note": "Ask <Ann>"}
    saved = desk.post("/admin/save/", form | {"edition": Edition.main().pk}, follow=True)
    assert not saved.context["form"].errors and len(saved.context["waiting"]) == (not has_draft)
    draft = draft_entries.build(None, Edition.main(), today)
    assert draft.entries.get(title="Cranes get a scheduler").pinned
    assert "Ask &lt;Ann&gt;" in desk.get(f"/admin/issues/{draft.pk}/").text
    assert "Ann" not in desk.get(f"/admin/issues/{draft.pk}/page/").text
    refused = desk.post("/admin/save/", {"url": "not an address", "note": "Mine", "edition": Edition.main().pk})
    assert refused.context["form"].errors["url"] and "Mine" in refused.text
