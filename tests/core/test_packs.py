from digest.models import Category, Edition, Standard, Tag
from digest.packs.install import install
from sources.models import Source


def test_migrate_leaves_a_usable_publication(db):
    tops = Category.objects.filter(parent=None)
    assert [top.name for top in tops] == ["Models", "Products", "Business", "Policy and safety", "Research", "Tools"]
    assert all((top.children.exists() or top.keywords) and top.name_zh for top in tops)
    assert [(edition.language, str(edition.send_time)) for edition in Edition.objects.all()] == [("en", "08:00:00")]
    assert not Source.objects.exists()


def test_a_second_migrate_keeps_editors_changes(db):
    Tag.objects.filter(slug="openai").delete()
    Standard.objects.update(core_threshold=33)
    install()
    assert not Tag.objects.filter(slug="openai").exists()
    assert Standard.current().core_threshold == 33
