import json
from datetime import timedelta
from itertools import product

import numpy as np
import pytest
import time_machine
from django.utils import timezone

from aggregator.jobs.models import Progress
from aggregator.llm.embeddings.vectors import unit
from digest.assess.field_relevance import field_relevance, fit_field_weights
from digest.assess.pipeline import assess_waiting
from digest.editorial import draft_entries
from digest.editorial.packs import import_pack
from digest.field.groups import propose_groups
from digest.field.keywords import telling_terms, terms_of
from digest.field.proposal import make_proposal
from digest.models import Assessment, Category, Decision, Edition, FieldProposal, Lesson, Standard
from digest.packs.exporting import export_pack
from digest.packs.loader import BUNDLED_PACKS, bundled_pack_files, read_pack
from sources.models import Item, Source
from tests.support.chat import FakeLLM, completion
from tests.support.news import make_news
from tests.support.rows import make_issue, make_item, make_source, make_story

pytestmark = pytest.mark.django_db
PLACES = ["Arlen", "Brisk", "Corvo", "Dunlo", "Elgra", "Fenwick", "Gorse", "Hallin", "Ister", "Jorvik"]
ENERGY = ["Solar power farm with cheap panels opens near {}", "Offshore wind power turbines approved off {}"]
OTHER = ["OpenAI launches AI model for agents in {}", "Football club wins league match at {}"]
FIELD = "Solar and wind power"


def collect(*titles):
    now = timezone.now()
    items = [make_item(title, source=make_source(last_success_at=now, last_fetch_at=now)) for title in titles]
    assess_waiting(500)
    return [make_story(Item.objects.get(pk=item.pk)) for item in items]


def mixed_news():
    collect(*(pattern.format(place) for pattern, place in product(ENERGY + OTHER, PLACES)))


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_a_publisher_takes_a_used_ai_desk_to_another_field(page, live_server, client, publisher):
    old = make_news()
    published = make_issue(old[:6], date=timezone.localdate() - timedelta(days=1))
    Lesson.objects.create(skill="tags", state="in use")
    mixed_news()
    Source.objects.update(last_fetch_at=timezone.now())
    client.force_login(publisher)
    page.context.add_cookies(
        [{"name": "sessionid", "value": client.cookies["sessionid"].value, "url": live_server.url}]
    )

    page.goto(f"{live_server.url}/admin/field/")
    page.get_by_label("What is your publication about?").fill(FIELD)
    page.get_by_role("button", name="Propose categories").click()
    page.get_by_text("Collecting and sorting the articles").wait_for()
    make_proposal()
    page.reload()
    for word, name in (("Solar power farm", "Solar"), ("Offshore wind", "Wind")):
        for group in page.locator(".field-group", has=page.locator("li", has_text=word)).all():
            group.locator("select").select_option("keep")
            group.get_by_role("textbox", name="Name").fill(name)
    page.get_by_role("button", name="See a draft").click()
    preview = page.locator(".field-draft").inner_text()
    assert "Solar power farm" in preview and "OpenAI" not in preview and "Football" not in preview
    assert not Category.objects.filter(slug="solar").exists()
    page.get_by_role("button", name="Save and draft").click()
    page.wait_for_url("**/draft-now/*")
    draft_entries.build(None, Edition.main(), timezone.localdate())
    Progress.objects.update(state=Progress.State.DONE)
    page.wait_for_url("**/admin/issues/*/")

    # One of the old stories is about a power deal, and so belongs to the new field too.
    entries = Edition.main().issues.get(state="draft").entries.exclude(title__contains="power deal")
    assert len(entries) >= 16
    assert {(entry.title.split()[0], entry.category.name) for entry in entries} == {
        ("Solar", "Solar"),
        ("Offshore", "Wind"),
    }
    assert all(entry.title in client.get(published.path).text for entry in published.entries.all())
    assert Category.objects.get(slug="models").retired and not Lesson.objects.in_use().exists()


def test_groups_are_merged_and_a_replaced_proposal_is_not_saved(desk):
    mixed_news()
    desk.post("/admin/field/", {"description": FIELD})
    make_proposal()
    proposal = FieldProposal.objects.get()
    form = {"proposal": proposal.pk, "save": ""}
    for number, group in enumerate(proposal.groups, 1):
        use = {1: "2", 2: "1"}.get(number, "out")
        form |= {
            f"{number}-use": use,
            f"{number}-name": f"Models {number}",
            f"{number}-keywords": f"word{number}，both",
        }
        assert group["keywords"]
    assert "nothing was changed" in desk.post("/admin/field/categories/", form | {"proposal": 0}, follow=True).text
    desk.post("/admin/field/categories/", form)
    (category,) = Category.objects.filter(retired=False)
    assert (category.name, category.keywords.split()) == ("Models 1", ["word1", "both", "word2"])
    assert Standard.current().field == FIELD


def test_publisher_can_undo_new_field(client, publisher):
    client.force_login(publisher)
    mixed_news()
    Edition.objects.update(max_size=12, min_size=5)
    expected = export_pack()
    client.post("/admin/field/", {"description": FIELD})
    make_proposal()
    proposal = FieldProposal.objects.get()
    form = {"proposal": proposal.pk, "save": ""}
    for number in range(1, len(proposal.groups) + 1):
        form |= {f"{number}-use": "keep", f"{number}-name": f"Group {number}"}
    client.post("/admin/field/categories/", form)
    assert Standard.current().field == FIELD and Edition.main().category_min < 2
    client.post("/admin/undo/", {"decisions": Decision.objects.get(verb="save-field").pk})
    restored = export_pack()
    assert {name: sorted(text.splitlines()) for name, text in restored.items()} == {
        name: sorted(text.splitlines()) for name, text in expected.items()
    }


def test_proposal_waits_for_grouping_and_shows_progress(desk):
    mixed_news()
    desk.post("/admin/field/", {"description": FIELD})
    queued = make_item("Solar power farm opens")
    with time_machine.travel(timezone.now() + timedelta(hours=1)):
        make_proposal()
        assert "Articles grouped: 40 of 41." in desk.get("/admin/field/categories/").text
        assess_waiting(1)
        make_story(Item.objects.get(pk=queued.pk))
        make_item("A later article does not delay the proposal")
        make_proposal()
    assert FieldProposal.objects.get().groups


def test_groups_unrelated_to_description_are_not_accepted(desk):
    collect(*(pattern.format(place) for pattern, place in product(OTHER, PLACES)))
    desk.post("/admin/field/", {"description": FIELD})
    make_proposal()
    assert {group["in_field"] for group in FieldProposal.objects.get().groups} == {False}


def test_a_language_model_names_the_groups_and_a_bad_answer_changes_nothing(web, settings):
    chat = FakeLLM(web)
    settings.LLM_PROVIDERS = (chat.provider,)
    answer = {"in_field": True, "name": "Solar", "name_zh": "光伏", "description": "Panels.", "keywords": ["光伏"]}
    chat.whole = lambda call, answers: completion(json.dumps({"g0": answer, "g1": {"name": 7}}))
    mixed_news()
    FieldProposal.objects.create(description=FIELD)
    make_proposal()
    first, second, *_ = FieldProposal.objects.get().groups
    assert (len(chat.calls), first["name_zh"], first["keywords"][0]) == (1, "光伏", "光伏")
    assert second["name"] and second["name_zh"] == ""


def test_too_few_articles_are_said_so(desk):
    desk.post("/admin/field/", {"description": FIELD})
    make_proposal()
    assert "too few articles" in desk.get("/admin/field/categories/").text


def test_the_blank_pack_imports_at_the_first_try_and_its_keywords_count(desk):
    old = make_news()
    make_issue(old[:3], date=timezone.localdate() - timedelta(days=1))
    shown = desk.post("/admin/packs/import/", {"shipped": "blank"}).context
    assert desk.post("/admin/packs/import/", {name: shown[name] for name in ("mark", "carried")}).status_code == 302
    Standard.objects.update(keywords="solar")
    Category.objects.create(slug="energy", name="Energy", keywords="solar farm")
    solar, football = collect("A solar farm opens", "Arsenal beat Chelsea")
    assert (solar.category.slug, football.category, football.score) == ("energy", None, 20)
    draft = draft_entries.build(None, Edition.main(), timezone.localdate())
    assert [entry.title for entry in draft.entries.all()] == ["A solar farm opens"]


def test_changed_keywords_apply_to_the_next_draft():
    import_pack(None, read_pack(bundled_pack_files("security")))
    (story,) = collect("Norvale opens a solar farm")
    draft_entries.build(None, Edition.main(), timezone.localdate())
    Standard.objects.update(keywords="solar")
    assert draft_entries.build(None, Edition.main(), timezone.localdate()).entries.get().story == story
    assert Assessment.objects.get().score > 50


@pytest.mark.parametrize(
    "pack, title, category",
    [
        ("security", "Cisco patches a zero-day flaw in its firewall", "vulnerabilities"),
        ("security", "某医院确认患者数据泄露", "breaches"),
        ("tech", "Norvale raises $40 million for its app startup", "tech-business"),
        ("tech", "台积电新晶圆厂开始生产芯片", "infrastructure"),
    ],
)
def test_the_tech_and_security_packs_sort_their_news(pack, title, category):
    assert pack in BUNDLED_PACKS
    import_pack(None, read_pack(bundled_pack_files(pack)))
    story, football = collect(title, "Arsenal beat Chelsea")
    assert (story.category.slug, story.score >= 50, football.score) == (category, True, 20)


def test_deleting_a_category_that_was_printed_explains_itself(desk):
    make_issue()
    printed, unused = (Category.objects.get(slug=slug).pk for slug in ("models", "research"))
    assert "Tick “Retired”" in desk.get(f"/admin/digest/category/{printed}/delete/", follow=True).text
    assert desk.post(f"/admin/digest/category/{unused}/delete/", {"post": "yes"}).status_code == 302
    assert not Category.objects.filter(pk=unused).exists()


def subjects(*sizes):
    """Unit vectors around one axis for each subject, and each one's subject."""
    subject = np.repeat(np.arange(len(sizes)), sizes)
    return unit(np.eye(32)[subject] + np.random.default_rng(1).normal(0, 0.1, (len(subject), 32))), subject


def test_meaning_finds_the_field_without_keywords_and_discounts_a_stray_one():
    vectors, subject = subjects(40, 40, 40)
    marked = ((subject == 0) & (np.arange(120) % 3 == 0)) | (np.arange(120) == 50)
    found = field_relevance(vectors, marked * 1.0, vectors, marked * 1.0, np.zeros(32))
    assert ((found >= 0.45) == (subject == 0)).all()
    weights = fit_field_weights(vectors[:80], subject[:80] == 0)
    assert ((vectors @ weights >= 0.5) == (subject == 0)).all()


def test_the_groups_near_the_description_are_proposed_and_every_story_is_in_one():
    vectors, subject = subjects(30, 30, 60)
    groups = propose_groups(vectors, unit(np.eye(32)[0] + np.eye(32)[1]))
    assert sorted(row for group in groups for row in group.rows) == list(range(120))
    assert {row for group in groups if group.in_field for row in group.rows} == set(range(60))
    assert all(len(set(subject[group.rows])) == 1 for group in groups)


def test_keywords_are_whole_phrases_that_the_rest_do_not_use():
    inside = ["White House signs a bill", "White House report out", "光伏电站并网", "新的光伏电站开工"]
    found = telling_terms(list(map(terms_of, inside)), [terms_of("A bill for the phone")] * 3, 5, 0.6)
    assert sorted(found) == ["White House", "光伏电站"]
