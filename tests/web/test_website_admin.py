from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from PIL import Image

from digest.editorial.audit import undo
from digest.models import Decision, Edition, Publication, ReaderToken, Tag, Topic
from tests.support.reading import headlines, parsed, publication, story

SETTINGS = "/admin/digest/publication/1/change/"
FORM = {"name": "晨报", "language": "zh", "time_zone": "Asia/Shanghai", "accent": "#FFEE00", "low_score": 40}
FORM |= {"theme": "cards"}


def test_name_language_colour_and_logo_reach_the_pages(desk):
    Image.new("CMYK", (900, 900)).save(jpeg := BytesIO(), "JPEG")
    logo = SimpleUploadedFile("logo.jpg", jpeg.getvalue())
    assert desk.post(SETTINGS, FORM | {"logo": logo, "about_zh": "关于<我们>"}).status_code == 302
    page = parsed(desk.get("/about/"))
    assert (page.get("lang"), page.findtext(".//title"), Edition.main().name) == ("zh-Hans", "关于 · 晨报", "晨报")
    assert "关于<我们>" in page.text_content()
    assert Image.open(BytesIO(desk.get(*page.xpath("//img/@src")).content)).size == (192, 192)
    assert "--accent:#ffee00" in desk.get(page.xpath("//link[@rel='stylesheet']/@href")[2]).text
    desk.post(SETTINGS, FORM | {"remove_logo": "on"})
    assert (parsed(desk.get("/about/")).xpath("//img"), desk.get("/logo.png").status_code) == ([], 404)


@pytest.mark.parametrize(
    "fault",
    [
        {"accent": "red;}"},
        {"time_zone": "Mars/Olympus"},
        {"logo": SimpleUploadedFile("logo.png", b"<svg/>")},
        {"logo": SimpleUploadedFile("logo.png", bytes(10_000_001))},
    ],
)
def test_bad_setting_is_named_and_changes_nothing(desk, fault):
    assert set(desk.post(SETTINGS, FORM | fault).context["adminform"].form.errors) == set(fault)
    assert Publication.current().name == "Copydesk"


def test_only_an_administrator_sets_the_audience(client, editor):
    client.force_login(editor)
    assert [client.get(path).status_code for path in (SETTINGS, "/admin/digest/readertoken/add/")] == [403, 403]


def test_token_is_shown_once_and_can_be_revoked(desk):
    publication(private=True)
    (token,) = parsed(desk.post("/admin/digest/readertoken/add/", {"name": "Bot"})).xpath("//input[@id='token']/@value")
    assert token not in str([*ReaderToken.objects.values(), *Decision.objects.values()])
    assert Client().get(f"/api/v1/hot?token={token}").status_code == 200
    desk.post("/admin/digest/readertoken/", {"action": "revoke", "_selected_action": ReaderToken.objects.get().pk})
    assert Client().get(f"/api/v1/hot?token={token}").status_code == 401


def test_member_logs_in_to_a_private_site_but_not_to_the_desk(client, django_user_model):
    publication(private=True)
    django_user_model.objects.create_user("member", password="a long password")
    arrived = client.post(client.get("/hot/").url, {"username": "member", "password": "a long password"})
    assert (arrived.url, client.get("/hot/").status_code, client.get("/admin/").status_code) == ("/hot/", 200, 302)
    client.post("/logout/")
    assert client.get("/hot/").status_code == 302
    assert client.get("/subscribe/").status_code in (302, 403)


def test_new_topic_has_its_stories_at_once_and_its_tags_can_be_undone(desk, django_capture_on_commit_callbacks):
    story("Tagged", tags=["ibm"])
    form = {"name": "Blue", "slug": "blue"}
    assert "at least one keyword" in desk.post("/admin/digest/topic/add/", form).text
    with django_capture_on_commit_callbacks(execute=True):
        desk.post("/admin/digest/topic/add/", form | {"tags": Tag.objects.get(slug="ibm").pk})
    assert headlines(desk.get("/topics/blue/")) == ["Tagged"]
    undo(None, Decision.objects.first())
    topic = Topic.objects.get(slug="blue")
    assert not topic.tags.exists()
    desk.post(f"/admin/digest/topic/{topic.pk}/delete/", {"post": "yes"})
    assert desk.get("/topics/blue/").status_code == 404


def test_visitor_chooses_a_language_and_returns_only_to_this_site(client, db):
    assert client.get("/language/zh-hans/?next=/hot/%3Flang%3Den").url == "/hot/"
    assert parsed(client.get("/hot/")).findtext(".//h1") == "报道最多"
    assert client.get("/language/en/?next=//elsewhere.example/").url == "/"
