"""Uploading and removing images in the issue editor."""

from io import BytesIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from PIL import Image

from digest.editorial import draft_entries
from digest.editorial.audit import ActionRefused, undo
from digest.images.top_story import sweep
from digest.models import Decision, Digest, Edition, StoredImage
from digest.publication.issues import issue_record
from sources.models import Item
from tests.support.images import picture, stored_image
from tests.support.news import make_news
from tests.support.rows import make_issue
from tests.support.web import FakeResponse


@pytest.fixture
def draft(db):
    make_news()
    return draft_entries.build(None, Edition.main(), timezone.localdate())


def press(client, digest, action, file=None, **fields):
    digest.refresh_from_db()
    upload = {"image": SimpleUploadedFile("图 1.jpg", file)} if file else {}
    data = {"do": action, "version": digest.version, **fields, **upload}
    return client.post(f"/admin/issues/{digest.pk}/", data, follow=True)


def images(digest):
    return [block.image for block in issue_record(Digest.objects.get(pk=digest.pk)).blocks if block.image]


def undo_last():
    undo(None, Decision.objects.filter(undone_by=None, undoes=None).first())


def test_image_block_is_added_replaced_and_restored(desk, draft):
    page = press(desk, draft, "add-block", picture(), kind="image", title="A <chart>", credit="Our desk")
    [first], block = images(draft), draft.blocks.get(kind="image")
    assert first.path in page.text
    for preview in (f"issues/{draft.pk}/page", f"delivery/{draft.pk}/mail"):
        assert "A &lt;chart&gt; · Image: Our desk" in desk.get(f"/admin/{preview}/").text
    press(desk, draft, "save-block", block=block.pk, title="Renamed")
    assert images(draft) == [first]
    press(desk, draft, "save-block", picture((600, 900)), block=block.pk)
    assert Image.open(BytesIO(desk.get(images(draft)[0].path).content)).size == (600, 900)
    assert desk.get(first.path).status_code == 404
    undo_last()
    assert images(draft) == [first]


@pytest.mark.parametrize(("file", "words"), [(None, "Choose an image file"), (b"<svg/>", "not a JPEG")])
def test_bad_upload_is_explained_and_keeps_the_caption(desk, draft, file, words):
    page = press(desk, draft, "add-block", file, kind="image", title="My caption", after="section-start")
    assert words in page.text and 'value="My caption"' in page.text and not StoredImage.objects.exists()


def test_uploaded_image_survives_a_rebuild_and_a_later_upload_is_not_undone(desk, draft):
    entry = draft.entries.last()
    press(desk, draft, "upload-image", picture(), entry=entry.pk, credit="First")
    earlier = Decision.objects.first()
    press(desk, draft, "upload-image", picture(), entry=entry.pk, credit="Second")
    Edition.objects.update(source_images=False)
    press(desk, draft, "rebuild")
    assert [image.credit for image in images(draft)] == ["Second"]
    with pytest.raises(ActionRefused):
        undo(None, earlier)


def test_removed_image_stays_out_until_that_is_undone(desk, draft, web):
    entry = draft.entries.first()
    Item.objects.filter(pk=entry.lead_id).update(image_url=web.put("/a.jpg", FakeResponse(picture())))
    sweep()
    [image] = images(draft)
    press(desk, draft, "remove-image", entry=entry.pk)
    sweep()
    assert images(draft) == []
    undo_last()
    assert images(draft) == [image]


def test_only_a_publisher_removes_a_published_image(client, editor, publisher):
    issue = make_issue()
    issue.entries.filter(position=0).update(image=stored_image())
    block = issue.blocks.create(kind="image", image=stored_image())
    for user, left in ((editor, 2), (publisher, 0)):
        client.force_login(user)
        press(client, issue, "take-down-image", entry=issue.entries.first().pk)
        press(client, issue, "take-down-image", block=block.pk)
        assert len(images(issue)) == left
    assert client.get(f"/admin/digest/decision/{Decision.objects.first().pk}/change/").status_code == 200
    undo_last()
    undo_last()
    assert len(images(issue)) == 2
