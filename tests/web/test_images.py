"""The top story's image: where it comes from, where it is printed, and when it is served."""

import random
from datetime import timedelta
from io import BytesIO

import lxml.html
import pytest
from django.core.management import call_command
from django.utils import timezone
from PIL import Image

from aggregator.config.network import parse_networks
from digest.delivery.mail.render import render_issue_email
from digest.images.resize import BadImage, resize_image
from digest.images.top_story import sweep
from digest.models import Digest, Edition, StoredImage
from digest.operations.retention import prune
from digest.publication.issues import issue_record
from sources.models import Source
from tests.support.images import picture, stored_image
from tests.support.operations import delete_all_rows, run
from tests.support.reading import parsed, publication
from tests.support.rows import make_assessed, make_issue, make_item, make_story
from tests.support.web import FakeResponse


@pytest.fixture
def draft(db, web, settings):
    """Its top story has two articles, whose feeds name /0.jpg and /1.jpg. Nothing is at those addresses yet."""
    settings.HOST_SPACING = 0
    items = [make_assessed(url=web.url(f"/article{n}"), image_url=web.url(f"/{n}.jpg")) for n in range(2)]
    return make_issue([make_story(*items), make_story()], state=Digest.State.DRAFT)


@pytest.fixture
def issue(draft, web):
    web.put("/0.jpg", FakeResponse(picture((2400, 1350))))
    sweep()
    Digest.objects.update(state=Digest.State.PUBLISHED, published_at=timezone.now())
    return Digest.objects.get()


def top_image(digest):
    return issue_record(Digest.objects.get(pk=digest.pk)).top[0].image


def outlet(digest, number):
    return digest.entries.first().links[number]["source"]


def test_feeds_image_is_resized_credited_and_served_by_us_in_every_outlet(issue, web, client):
    image, fetched = top_image(issue), len(web.visits)
    mail = render_issue_email(issue_record(issue)).html
    feed = client.get("/feeds/issues.json").json()["items"][0]["content_html"]
    for html, address in ((client.get(issue.path).text, image.path), (mail, image.url), (feed, image.url)):
        assert lxml.html.fromstring(html).xpath("//img/@src") == [address] and f"Image: {outlet(issue, 0)}" in html
    assert f"![]({image.url})" in client.get(issue.path[:-1] + ".md").text
    assert client.get("/api/v1/issues/latest").json()["blocks"][1]["image_url"] == image.url
    assert Image.open(BytesIO(client.get(image.path).content)).size == (1200, 675)
    assert len(web.visits) == fetched


def test_pages_image_replaces_a_thumbnail_unless_the_sources_pages_are_never_fetched(draft, web):
    web.put("/0.jpg", FakeResponse(picture((150, 150))))
    web.put("/large.png", FakeResponse(picture((900, 500), form="PNG")))
    text = "The harbour reopened on Monday, after a week of repairs to its two cranes."
    page = f'<html><head><meta property="og:image" content="/large.png"></head><body><article><p>{text}</p></article>'
    web.put("/article0", FakeResponse(page, type="text/html"))
    sweep()
    assert top_image(draft).width == 900
    StoredImage.objects.all().delete()
    Source.objects.update(full_text=Source.FullText.NEVER)
    sweep()
    assert top_image(draft) is None


@pytest.mark.parametrize("fault", ["not an image", "banner", "portrait", "placeholder", "robots", "source off"])
def test_unusable_image_gives_way_to_the_next_articles(draft, web, fault):
    files = {"not an image": b"<svg/>", "banner": picture((1200, 100)), "portrait": picture((600, 900))}
    web.put("/0.jpg", FakeResponse(files.get(fault, picture())))
    web.put("/1.jpg", FakeResponse(picture()))
    source = draft.entries.first().lead.source
    if fault == "placeholder":
        for _ in range(2):
            make_item(source=source, image_url=web.url("/0.jpg"))
    web.put("/robots.txt", FakeResponse("User-agent: *\nDisallow: /0.jpg" if fault == "robots" else ""))
    Source.objects.filter(pk=source.pk).update(use_images=fault != "source off")
    sweep()
    fetched = len(web.visits)
    sweep()
    assert (top_image(draft).credit, len(web.visits)) == (outlet(draft, 1), fetched)


def test_failing_server_is_tried_three_times(draft, web):
    web.put("/0.jpg", FakeResponse(status=503))
    for _ in range(5):
        sweep()
        sweep()
        StoredImage.objects.update(next_try_at=None)
    assert [visit.path for visit in web.visits].count("/0.jpg") == 3


def test_image_outside_the_allowed_networks_is_not_fetched(draft, web, settings):
    settings.NETWORKS = parse_networks("127.0.0.2/32")
    web.put("/0.jpg", FakeResponse(picture()))
    sweep()
    assert (top_image(draft), web.visits) == (None, [])


@pytest.mark.parametrize(
    "change",
    [lambda: Edition.objects.update(source_images=False), lambda: Digest.objects.update(state="approved")],
    ids=["edition off", "approved"],
)
def test_nothing_is_fetched_for(draft, web, change):
    change()
    sweep()
    assert web.visits == []


@pytest.mark.parametrize("way", ["source", "edition", "withdrawal"])
def test_switching_off_or_withdrawing_stops_serving_a_published_image(issue, client, way):
    path = top_image(issue).path
    Source.objects.update(use_images=way != "source")
    Edition.objects.update(source_images=way != "edition")
    issue.entries.filter(position=0).update(withdrawn_at=timezone.now() if way == "withdrawal" else None)
    assert (parsed(client.get(issue.path)).xpath("//img"), client.get(path).status_code) == ([], 404)


def test_image_leaves_with_its_articles_credit(issue):
    issue.entries.filter(position=0).update(links=issue.entries.first().links[1:])
    assert top_image(issue) is None


def test_mail_program_gets_a_private_sites_image(issue, client):
    publication(private=True)
    assert client.get(top_image(issue).path).status_code == 200


@pytest.mark.slow
def test_static_copy_and_backup_have_the_image(issue, client, tmp_path):
    path = top_image(issue).path
    served = client.get(path).content
    call_command("export", "site", tmp_path / "site", verbosity=0)
    [source] = lxml.html.parse(tmp_path / "site" / "index.html").xpath("//img/@src")
    assert (tmp_path / "site" / source).read_bytes() == served
    run("backup", tmp_path / "backup")
    delete_all_rows()
    run("restore", tmp_path / "backup")
    assert client.get(path).content == served


def test_only_images_that_no_issue_uses_are_pruned_after_a_month(issue):
    issue.blocks.create(kind="image", image=stored_image())
    unused = stored_image()
    assert "images" not in prune(timezone.now())
    assert prune(timezone.now() + timedelta(days=40))["images"] == 1
    assert StoredImage.objects.count() == 2 and not StoredImage.objects.filter(pk=unused.pk)


def test_photo_is_turned_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "Private name"
    resized = resize_image(picture((800, 400), exif=exif, comment="Private note"))
    assert (resized.width, resized.height) == (400, 800) and b"Private" not in resized.jpeg


@pytest.mark.parametrize(
    ("mode", "colour", "form", "grey"),
    [("RGBA", (0, 0, 0, 0), "PNG", 255), ("I;16", 32768, "PNG", 128), ("CMYK", (0, 0, 0, 255), "JPEG", 0)],
)
def test_other_colour_modes_keep_their_look(mode, colour, form, grey):
    jpeg = resize_image(picture((40, 40), colour, form, mode)).jpeg
    assert Image.open(BytesIO(jpeg)).convert("L").getpixel((9, 9)) == pytest.approx(grey, abs=2)


def test_damaged_file_is_resized_or_refused():
    chance, refused = random.Random(5), 0
    for form in ("JPEG", "PNG", "GIF", "WEBP", "AVIF"):
        whole = picture((40, 30), form=form)
        for _ in range(40):
            damaged = bytearray(whole[: chance.choice([len(whole), chance.randrange(1, len(whole))])])
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
            try:
                assert resize_image(bytes(damaged)).jpeg.startswith(b"\xff\xd8")
            except BadImage:
                refused += 1
    assert 50 < refused < 200
