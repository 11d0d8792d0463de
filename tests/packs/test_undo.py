import pytest

from digest.editorial.audit import ActionRefused, undo
from digest.editorial.packs import import_pack
from digest.models import Assessment, Category, Decision, Edition, Example, Lesson, Standard
from digest.packs.components import PARTS
from digest.packs.loader import bundled_pack_files, read_pack
from sources.models import Rule
from tests.support.rows import make_assessed, make_issue

pytestmark = pytest.mark.django_db


def import_bundled(name, overwrite=False):
    return Decision.objects.get(pk=import_pack(None, read_pack(bundled_pack_files(name)), overwrite).pk)


def get_pack_state():
    return {name: (part.current(), part.installed()) for name, part in PARTS.items()}


@pytest.mark.parametrize(("name", "overwrite"), [("news", False), ("blank", True)])
def test_undo_restores_every_part_and_learning(desk, name, overwrite):
    make_issue()
    Rule.objects.create(name="No ferries", keywords="ferry")
    Category.objects.filter(slug="models").update(keywords="ours")
    lesson = Lesson.objects.create(skill="tags", state="in use")
    example = Example.objects.create(skill="tags", key="1", label=[])
    scores = Assessment.objects.filter(item=make_assessed())
    scores.update(model_score=81, model_relevant=True, model_category=Category.objects.get(slug="apps"))
    expected = get_pack_state()
    decision = import_bundled(name, overwrite)
    assert get_pack_state() != expected and not Lesson.objects.in_use().exists()
    desk.post("/admin/undo/", {"decisions": decision.pk})
    assert get_pack_state() == expected
    assert Lesson.objects.in_use().get() == lesson and Example.objects.get(dropped=False) == example
    assert scores.values_list("model_score", "model_category__slug").get() == (81, "apps")
    assert desk.get(f"/admin/digest/decision/{decision.undone_by.pk}/change/").status_code == 200


def test_undo_keeps_later_edits_and_requires_undoing_later_import():
    field = Standard.current().field
    first, second = import_bundled("news"), import_bundled("security")
    Standard.objects.update(core_threshold=33)
    Rule.objects.create(name="No ferries", keywords="ferry")
    with pytest.raises(ActionRefused, match="later change"):
        undo(None, first)
    undo(None, second)
    undo(None, first)
    assert (Standard.current().field, Standard.current().core_threshold) == (field, 33)
    assert Rule.objects.filter(name="No ferries").exists()


def test_undo_disables_added_edition_that_has_issues():
    decision = import_pack(None, read_pack({"pack.toml": 'format = 1\nid = "ai"', "editions.toml": "[weekly]"}))
    issue = make_issue(edition=Edition.objects.get(slug="weekly"))
    undo(None, decision)
    assert not Edition.objects.get(issues=issue).enabled
