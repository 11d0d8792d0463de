"""The categories of articles and stories."""

import numpy as np
import pytest

from digest.assess.category_updates import update_categories
from digest.assess.meaning_categories import meaning_scores
from digest.assess.pipeline import assess_waiting
from digest.editorial import items as editing
from digest.editorial.packs import import_pack
from digest.models import Assessment, Category, Standard
from digest.models.assessment import MIN_MEANING_SCORE
from digest.packs.loader import bundled_pack_files, read_pack
from digest.stories.grouping import ensure_embedding_model
from tests.support.rows import make_item
from tests.support.stories import group, story_of, story_with_matches

pytestmark = pytest.mark.django_db


def assessed(*titles):
    made = [make_item(title) for title in titles]
    assess_waiting(100)
    return made


def slug_of(item):
    return Assessment.objects.values_list("category__slug", flat=True).get(item=item)


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        ("Quillon raises $250M for its chatbot app", "funding"),
        ("Judge blocks sale of GPU chips", "policy"),
        ("Borealis 发布开源模型 Kestrel", "models"),
    ],
)
def test_what_happened_counts_for_more_than_the_subject(title, slug):
    assert slug_of(*assessed(title)) == slug


def test_an_article_that_fits_nothing_gets_the_default_category_or_none():
    (item,) = assessed("Arsenal beat Chelsea")
    update_categories()
    assert slug_of(item) == "companies"
    Standard.objects.update(default_category=None)
    update_categories()
    assert [slug_of(each) for each in (item, *assessed("Fulham beat Everton"))] == [None, None]


def test_a_new_category_takes_recent_stories_by_its_name_until_it_is_retired():
    (item,) = assessed("Wheat harvest falls short")
    group()
    update_categories()
    Category.objects.create(slug="wheat", name="Wheat")
    update_categories()
    assert story_of(item).category.slug == "wheat"
    Category.objects.filter(slug="wheat").update(retired=True)
    update_categories()
    assert story_of(item).category.slug == "companies"


def test_articles_without_a_clue_do_not_outvote_one_with_and_an_editor_outvotes_all(editor):
    made = assessed("Quillon's big day", "Good news for Quillon", "Quillon raises $250M")
    story = story_with_matches(made, {(0, 1): 0.95, (0, 2): 0.95, (1, 2): 0.95})
    assert story.category.slug == "funding"
    editing.recategorise(editor, [made[0].pk], Category.objects.get(slug="guides"))
    assert story_of(made[0]).category.slug == "guides"


def test_meaning_files_an_article_that_has_no_keyword(tiny_model):
    assert ensure_embedding_model()
    Category.objects.update(retired=True)
    Category.objects.create(slug="farms", name="Farms", description="wheat harvest", keywords="tractor")
    Category.objects.create(slug="labs", name="Labs", description="borealis launches kestrel", keywords="pipette")
    made = assessed("Very fine wheat harvest", "And now Borealis launches Kestrel")
    group()
    assert not update_categories()
    assert [story_of(item).category.slug for item in made] == ["farms", "labs"]


@pytest.mark.parametrize("seed", range(5))
def test_meaning_is_learned_from_keywords_or_a_description_and_other_subjects_fit_nothing(seed):
    chance, subjects = np.random.default_rng(seed), np.repeat(np.arange(4), 30)
    axes = np.eye(384)
    articles = axes[subjects] + axes[10] + chance.normal(0, 0.04, (120, 384))
    articles /= np.linalg.norm(articles, axis=1, keepdims=True)
    keywords = np.zeros((120, 3))
    keywords[:10, 0] = 1
    # The first category has only keywords to go by, the second only its description, and the third has no articles.
    scores = meaning_scores(articles, articles, keywords, axes[[20, 1, 21]])
    filed = np.where(scores.max(axis=1) >= MIN_MEANING_SCORE, scores.argmax(axis=1), -1)
    assert filed.tolist() == [0] * 30 + [1] * 30 + [-1] * 60


def test_a_pack_retires_a_dropped_category_that_is_in_use_and_can_bring_it_back(editor):
    editing.recategorise(editor, [assessed("Any news")[0].pk], Category.objects.get(slug="guides"))
    for pack, retired in (("news", True), ("ai", False)):
        import_pack(None, read_pack(bundled_pack_files(pack)), False)
        assert Category.objects.get(slug="guides").retired == retired
        assert (slug_of(*assessed(f"A tutorial and guides for {pack}")) != "guides") == retired
