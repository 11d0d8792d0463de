"""Themes, the logo, an operator's own templates, and the copies of an issue for other tools."""

import copy
import random
from io import BytesIO

import lxml.html
import pytest
from django.core.management import call_command
from PIL import Image

from aggregator.text.rich_text import Span
from digest.delivery.mail.render import render_full_issue_email, render_issue_email
from digest.editorial.website import set_logo
from digest.images.logo import logo_for
from digest.models import Edition, Publication
from digest.publication.issues import issue_record
from digest.web import fonts, long_image
from tests.support.images import picture, stored_image, wordmark
from tests.support.reading import parsed, publication
from tests.support.rows import make_assessed, make_issue, make_story


@pytest.fixture
def issue(db):
    return make_issue()


def mail_of(issue, muted=()):
    return lxml.html.fromstring(render_issue_email(issue_record(issue), muted).html)


def test_mail_has_the_logo_the_footer_and_top_headlines_that_lead_to_their_entries(issue, client):
    set_logo(None, wordmark("black"))
    publication(name="Brief", logo_has_name=True, footer="© Brief Ltd")
    mail = mail_of(issue)
    [logo] = mail.xpath("//h1//img")
    assert (logo.get("alt"), mail.xpath("string(//h1)").strip()) == ("Brief", "")
    assert client.get(logo.get("src")).content == logo_for(wordmark("black"), "mail").png
    assert "© Brief Ltd" in mail.text_content() and "© Brief Ltd" in render_issue_email(issue_record(issue)).text
    entries, links = issue_record(issue).entries, mail.xpath("//div[@class='contents']//a")
    assert [link.text for link in links] == [entry.title for entry in entries[:5]]
    assert [link.get("href") for link in links] == [f"#{name}" for name in mail.xpath("//a/@name")]
    assert entries[0].title not in mail_of(issue, [entries[0].category_slug]).xpath("//a/text()")


@pytest.mark.parametrize(
    ("logo", "plates"),
    [
        (wordmark("#101828"), {"dark": 255, "mail": 255}),
        (wordmark("white"), {"light": 28, "mail": 28}),
        (wordmark("#e8590c"), {}),
        (picture(colour="black", form="PNG"), {}),
    ],
    ids=["dark", "white", "orange", "opaque"],
)
def test_logo_gets_a_plate_only_where_it_would_vanish(logo, plates):
    made = {place: logo_for(logo, place).png for place in ("light", "dark", "mail")}
    assert {
        place: Image.open(BytesIO(png)).getpixel((40, 3))[0] for place, png in made.items() if png != logo
    } == plates


def test_static_copy_has_the_theme_and_both_logos(issue, tmp_path):
    set_logo(None, wordmark("black"))
    publication(theme="cards")
    call_command("export", "site", tmp_path, verbosity=0)
    page = lxml.html.parse(tmp_path / "about" / "index.html")
    files = page.xpath("//link[@rel='stylesheet']/@href | //source/@srcset | //img/@src")
    assert len(files) == 5 and all((tmp_path / "about" / name).is_file() for name in files)


@pytest.mark.parametrize("theme", Publication.Theme.values)
def test_thirty_stories_fit_in_a_message_that_has_a_dark_mode(db, theme):
    publication(theme=theme)
    issue = make_issue([make_story(make_assessed(summary="一句很长的摘要。" * 12)) for _ in range(30)])
    link = {"source": "Outlet", "url": "https://outlet.example/" + "a" * 70, "title": "", "language": "en"}
    issue.entries.update(links=[link] * 3)
    letter, left_out = render_full_issue_email(issue_record(issue))
    assert left_out == 0 and "prefers-color-scheme: dark" in letter.html


def test_preview_shows_a_theme_and_colour_without_saving_them(issue, desk):
    page = parsed(desk.get("/admin/appearance/?theme=plain&accent=%23004488"))
    assert page.xpath("//link[@rel='stylesheet']/@href")[1:] == ["/static/site/themes/plain.css", "/theme/004488.css"]
    mails = {desk.get(f"/admin/appearance/?outlet=mail&theme={theme}&accent=%23004488") for theme in Publication.Theme}
    assert len({parsed(mail).xpath("//h2/@style")[0] for mail in mails if "#004488" in mail.text}) == 3
    assert desk.get("/admin/appearance/?theme=../base").status_code == 404
    assert (Publication.current().theme, Publication.current().accent) == ("newspaper", "#b3261e")


def test_operators_templates_and_styles_override_ours(issue, client, settings, tmp_path):
    files = {
        "site/custom.css": ".headline { color: navy }",
        "mail/custom.css": "h3 { color: navy } @media (max-width: 400px) { h3 { color: teal !important } }",
        "mail/issue.html": '{% extends "mail/issue.html" %}'
        "{% block foot %}<p>Made in Leith</p>{{ block.super }}{% endblock %}",
        "blocks/mail/story.html": '<h3>Story: {{ entry.title }}</h3>{% include "blocks/mail/image.html" %}',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    templates = copy.deepcopy(settings.TEMPLATES)
    assert templates[0]["DIRS"][0] == settings.DATA_DIR / "templates"
    templates[0]["DIRS"][0] = tmp_path
    settings.TEMPLATES = templates
    address = parsed(client.get("/")).xpath("//link[@rel='stylesheet']/@href")[-1]
    assert "?v=" in address and client.get(address).text.endswith(files["site/custom.css"])
    mail = mail_of(issue)
    assert "navy" in mail.xpath("//h3/@style")[0] and "teal" in mail.xpath("string(//style)")
    assert "Made in Leith" in mail.text_content() and "Unsubscribe" in mail.text_content()
    assert mail.xpath("//h3[starts-with(., 'Story: ')]")


def copies(desk, issue):
    page = parsed(desk.get(f"/admin/issues/{issue.pk}/copy/"))
    return {area.get("id").removeprefix("as-"): area.text for area in page.xpath("//div[@id='copy']//textarea")}


def test_wechat_copy_has_inline_styles_embedded_images_and_links_as_numbered_notes(issue, desk):
    Edition.objects.update(language="zh")
    urls = [entry.links[0]["url"] for entry in issue.entries.all()]
    text = f"[同一篇]({urls[0]}) [公众号](https://mp.weixin.qq.com/s/a) <script>"
    issue.blocks.create(kind="note", section="end", text=text)
    issue.blocks.create(kind="image", section="end", image=stored_image(), credit="本刊")
    root = lxml.html.fromstring(copies(desk, issue)["wechat"])
    assert not root.xpath("//div | //style | //script | //*[@class]") and root.xpath("//h3/@style")
    assert root.xpath("//a/@href") == ["https://mp.weixin.qq.com/s/a"]
    assert root.xpath("//sup/text()") == [f"[{n}]" for n in (1, 2, 3, 4, 5, 6, 1)]
    assert root.xpath("//p[starts-with(., '[')]/text()") == [f"[{n}] {url}" for n, url in enumerate(urls, 1)]
    assert root.xpath("//img/@src")[0].startswith("data:image/jpeg;base64,/9j/")
    assert "图片：本刊" in root.text_content() and "退订" not in root.text_content()


def test_html_and_markdown_copies_are_the_whole_issue(issue, desk):
    made = copies(desk, issue)
    assert made["markdown"] == desk.get(issue.path[:-1] + ".md").text
    assert lxml.html.fromstring(made["html"]).xpath("//strong/a/text()") == [e.title for e in issue.entries.all()]


def test_long_image_grows_with_the_issue_up_to_its_limit(issue, desk):
    def size():
        return Image.open(BytesIO(desk.get(f"/admin/issues/{issue.pk}/long.png").content)).size

    width, short = size()
    issue.blocks.create(kind="image", section="end", image=stored_image())
    assert width == 1080 and size() == (1080, short + 36 + 535)
    issue.blocks.create(kind="note", section="end", text="line\n" * 900)
    assert short + 36 + 535 < size()[1] < long_image.MAX_HEIGHT


def test_wrapped_lines_keep_every_word_and_fit():
    chance, font = random.Random(2), fonts.font_for("a", 20)
    for _ in range(50):
        words = ["a ", " be", "long-ish ", "x" * 60, ", ", "5.2% "]
        spans = [Span("".join(chance.choices(words, k=5)), bold=chance.random() < 0.5) for _ in range(3)]
        lines = ["".join(span.text for span in line) for line in fonts.wrap_spans(spans, font, font, 400)]
        assert "".join("".join(lines).split()) == "".join("".join(span.text for span in spans).split())
        assert max(font.getlength(line.rstrip()) for line in lines) <= 402
