"""Packs and forms refuse the same settings."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from digest.editorial.packs import import_pack
from digest.models import Category, Edition, Tag
from digest.packs.exporting import export_pack
from digest.packs.files import InvalidPack
from digest.packs.loader import bundled_pack_files, read_pack

pytestmark = pytest.mark.django_db
MANIFEST = 'format = 1\nid = "ai"'


@pytest.mark.parametrize(
    ("settings", "expected_error"),
    [
        ("max_size = 8\nmin_size = 5", "need 12 entries, but the maximum is 8"),
        ("max_size = 15", "aims for more entries"),
        ("min_top = 6", "top stories"),
        ("source_max = 0", "nothing to print"),
        ("story_max = 0", "nothing to print"),
        ('format = "brief"\nstory_max = 3\nquick_link_max = 3', "maximum is 6"),
        ('limits = [{category = "models", minimum = 5, maximum = 4}]', "minimum for Models"),
        ('send_time = "08:00+08:00"', "line 2: Write the send time without an offset"),
        ('send_time = "08:00Z"', "without an offset"),
    ],
)
def test_pack_with_invalid_edition_changes_nothing(settings, expected_error):
    before = export_pack()
    with pytest.raises(InvalidPack, match=expected_error):
        import_pack(None, read_pack({"pack.toml": MANIFEST, "editions.toml": f"[daily]\n{settings}"}))
    assert export_pack() == before


def test_pack_categories_are_validated_against_existing_editions():
    Edition.objects.update(max_size=12, min_size=5)
    with pytest.raises(InvalidPack, match="need 14 entries"):
        import_pack(None, read_pack(bundled_pack_files("news")))


def test_preview_shows_limit_error(desk):
    texts = {"pack.toml": MANIFEST, "editions.toml": "[daily]\nmax_size = 8\nmin_size = 5"}
    uploads = [SimpleUploadedFile(name, text.encode()) for name, text in texts.items()]
    response = desk.post("/admin/packs/import/", {"files": uploads})
    assert response.status_code == 400 and "maximum is 8" in response.text


def test_category_form_refuses_category_that_stops_drafting(desk):
    form = {"name": "Ferries", "slug": "ferries", "position": 1, "keywords": "ferry, harbour"}
    Edition.objects.update(max_size=12, min_size=5)
    assert "need 14 entries" in desk.post("/admin/digest/category/add/", form).text
    Edition.objects.update(max_size=14)
    desk.post("/admin/digest/category/add/", form)
    assert Category.objects.get(slug="ferries").keywords == "ferry\nharbour"


def test_tag_form_splits_aliases_at_commas(desk):
    desk.post("/admin/digest/tag/add/", {"name": "Norvale", "kind": "company", "aliases": "NVL, 诺维尔"})
    assert Tag.objects.get(name="Norvale").spellings == ["Norvale", "NVL", "诺维尔"]
