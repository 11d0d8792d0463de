import json
from datetime import timedelta
from io import BytesIO

import pytest
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from digest.editorial.correct import withdraw
from digest.editorial.merge import merge
from digest.models import Assessment, Fact, Relation, Story, Writeup
from digest.publication.colours import DARK_BACKGROUND, LIGHT_BACKGROUND, contrast, readable_colour
from digest.web import articles, fonts
from sources.models import Body, Source
from tests.support.reading import headlines, parsed, report, story
from tests.support.rows import make_issue, make_source, make_story
from tests.support.web import FakeResponse

pytestmark = pytest.mark.django_db


def wording(client, told, query=""):
    answer = client.get(f"/api/v1/stories/{told.pk}{query}").json()["story"]
    return [answer[name] for name in ("title", "summary", "origin")]


def test_wording_is_the_editors_then_the_models_then_the_leads_field_by_field(client):
    told = make_story(report("Lead headline", summary="Lead extract."), report("中文标题", summary="中文摘要。"))
    assert wording(client, told) == ["Lead headline", "Lead extract.", "extract"]
    assert wording(client, told, "?lang=zh") == ["中文标题", "中文摘要。", "extract"]
    Writeup.objects.create(story=told, language="en", origin="editor", headline="Editor's headline")
    assert wording(client, told) == ["Editor's headline", "Lead extract.", "editor"]
    assert "language model" not in client.get(told.path).text
    Writeup.objects.create(story=told, language="en", origin="model", headline="Model's", summary="Model's summary.")
    assert wording(client, told) == ["Editor's headline", "Model's summary.", "model"]
    for path in (told.path, "/selected/", "/feeds/selected.xml", "/feeds/selected.md"):
        assert "Written by a language model" in client.get(path).text


def test_rejecting_the_lead_takes_down_what_a_model_wrote_from_it(client):
    lead, second = report("Wrong"), report("Right", summary="True.")
    told = make_story(lead, second)
    Writeup.objects.create(story=told, language="en", origin="model", summary="False.", support=[{"item": lead.pk}])
    Assessment.objects.filter(item=lead).update(rejected=True)
    assert wording(client, told) == ["Right", "True.", "extract"]


def test_story_page_has_coverage_facts_timeline_and_related(client):
    first, item = story("It begins", news_at=timezone.now() - timedelta(2)), report("</script> goes on", tags=["chips"])
    told = make_story(item, report("A second view"), follows=first)
    make_story(report("It ends"), follows=told)
    Relation.objects.create(story=told, other=story("Much like it"), closeness=0.8)
    Fact.objects.create(item=item, who="Acme", did="bought", what="a mill", sentence="Acme has bought a mill.")
    page = parsed(client.get(told.path))
    assert page.xpath("//ol[@class='timeline']//a/text()") == ["It begins", "</script> goes on", "It ends"]
    assert page.xpath("//ul[@class='plain-list']//a/text()") == ["Much like it"]
    assert page.xpath("//ul[@class='key-points']//b/text()") == ["Acme bought a mill"]
    assert page.xpath("//*[@id='coverage']//li/a/text()") == ["A second view"]
    assert page.xpath("//ul[@class='chips']//@href") == ["/tags/chips/"]
    assert json.loads(page.xpath("//script/text()")[0])["headline"] == "</script> goes on"
    assert page.xpath("//link[@rel='canonical']/@href") == [f"http://news.example{told.path}"]
    assert page.xpath("//meta[@property='og:image']/@content") == [f"http://news.example{told.path}share.png"]
    assert Image.open(BytesIO(client.get(f"{told.path}share.png").content)).size == (1200, 630)


def test_merged_story_redirects(client):
    heir = story("Heir")
    gone = Story.objects.create(merged_into=heir)
    assert client.get(gone.path).url == heir.path
    assert wording(client, gone)[0] == "Heir"


def test_sample_is_marked_unlinked_and_kept_from_search_engines(client):
    told = make_story(report("Invented chip", source=make_source(is_sample=True)), is_sample=True, heat=1)
    for path in (
        told.path,
        "/all/",
        "/selected/",
        "/hot/",
        "/search/?q=chip",
        "/sources/",
        "/feeds/all.xml",
        "/feeds/selected.json",
    ):
        text = client.get(path).text
        assert "Invented sample" in text or "are invented" in text, path
        assert "http://outlet" not in text, path
    assert parsed(client.get(told.path)).xpath("//meta[@name='robots']/@content") == ["noindex"]
    assert told.path not in client.get("/sitemap-stories-1.xml").text
    assert client.get("/api/v1/changes").json()["changes"] == []


def test_address_that_is_not_http_is_never_linked(client):
    told = story("Odd", url="javascript:alert(1)")
    assert not any("javascript:" in client.get(path).text for path in (told.path, "/all/", "/feeds/all.md"))


def test_images_in_full_text_come_only_through_the_signed_proxy(client, web):
    Image.new("RGB", (2, 2)).save(png := BytesIO(), "PNG")
    web.put("/a.png", FakeResponse(png.getvalue(), type="text/html"))
    web.put("/b.svg", FakeResponse("<svg xmlns='http://www.w3.org/2000/svg'/>", type="image/png"))
    web.put("/c.png", FakeResponse(png.getvalue() + bytes(articles.MAX_IMAGE_BYTES), type="image/png"))
    item = story("Open", "Text.", source=make_source(permits_full_text=True), url=web.url("/post")).lead
    markup = f'<img src="a.png" srcset="{web.url("/x")} 2x"><img src="/b.svg"><img src="c.png"><video src="/v"></video>'
    Body.objects.filter(item=item).update(html=f"<p onclick='x()'>Text.</p>{markup}<script>x()</script>")
    response = client.get(f"/items/{item.pk}/")
    good, *bad = sources = parsed(response).xpath("//main//@src | //main//@srcset")
    assert [each.partition("?")[0] for each in sources] == [
        f"/items/{item.pk}/image"
    ] * 3 and "x()" not in response.text
    assert (client.get(good)["Content-Type"], client.get(good).content) == ("image/png", png.getvalue())
    assert [client.get(each).status_code for each in bad] == [404, 404]
    web.visits.clear()
    assert client.get(good.replace("a.png", "other.png")).status_code == 404
    Source.objects.update(permits_full_text=False)
    assert (client.get(good).status_code, web.visits) == (404, [])


def test_share_image_draws_chinese_and_keeps_punctuation_off_the_start_of_lines():
    if not (font := fonts.font_for("苹果", 60)):
        pytest.skip("this machine has no font for Chinese")
    assert bytes(font.getmask("苹")) != bytes(font.getmask("果"))
    assert fonts.wrap_text("苹果发布，《芯片》 GPT-5 同日上线了吗", font, 330, 3) == ["苹果发", "布，《芯", "片》…"]


@given(st.binary(min_size=3, max_size=3))
def test_any_accent_is_made_readable(colour):
    for paper in (LIGHT_BACKGROUND, DARK_BACKGROUND):
        assert contrast(tuple(bytes.fromhex(readable_colour(colour.hex(), paper)[1:])), paper) >= 4.5


def test_withdrawing_an_entry_whose_story_was_merged_takes_down_the_whole_story(client):
    printed, larger = story("Printed"), make_story(report("Later"), report("Later still"))
    entry = make_issue([printed]).entries.get()
    heir = merge(None, [larger, printed])
    withdraw(None, entry, None, "It was untrue.")
    assert headlines(client.get("/all/")) == []
    for told in (printed, larger, heir):
        response = client.get(told.path, follow=True)
        assert response.status_code == 410 and "It was untrue." in response.text
