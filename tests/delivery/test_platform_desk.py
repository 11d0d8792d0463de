"""The desk's screens for publishing platforms."""

import pytest
from django.db import connection

from digest.delivery.channels import sweep_channels
from digest.models import Channel, Decision, Edition
from tests.support.platforms import SECRET, FakeGhost
from tests.support.readers import make_readers

ADD_URL = "/admin/digest/channel/add/?service="


@pytest.fixture
def ghost(db):
    with FakeGhost() as server:
        yield server


def submit_form(desk, path, **fields):
    response = desk.post(path, {"name": "Blog", "edition": Edition.main().pk, "enabled": "on"} | fields)
    return {} if response.status_code == 302 else response.context["adminform"].form.errors


def test_key_is_encrypted_hidden_and_bound_to_its_address(desk, ghost):
    assert not submit_form(desk, f"{ADD_URL}ghost", url=ghost.url("/ghost/#/site"), secret=f" {SECRET} ")
    channel = Channel.objects.get()
    assert (channel.service, channel.url, channel.secret, channel.publishes) == ("ghost", ghost.url(), SECRET, False)
    assert "accepted the key" in desk.post(f"/admin/channel/{channel.pk}/test/", follow=True).text
    change_url = f"/admin/digest/channel/{channel.pk}/change/"
    assert "enter the key again" in submit_form(desk, change_url, url=ghost.url("/other"))["secret"][0]
    assert not submit_form(desk, change_url, url=ghost.url(), audience="missing")
    assert Channel.objects.get().secret == SECRET
    assert "no active newsletter" in desk.post(f"/admin/channel/{channel.pk}/test/", follow=True).text
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM digest_channel")
        stored = str([cursor.fetchall(), *Decision.objects.values()])
    assert SECRET not in stored + desk.get(change_url).text


@pytest.mark.parametrize(
    ("service", "fields", "invalid_fields"),
    [
        ("ghost", {"url": "blog.example", "secret": "a content API key"}, {"secret"}),
        ("wordpress", {"url": "https://ada:key@blog.example"}, {"url", "account", "secret"}),
        ("listmonk", {"url": "lists.example", "account": "a", "secret": "b", "audience": "News"}, {"audience"}),
        ("listmonk", {"url": "lists.example", "account": "a", "secret": "b", "audience": "3，7"}, set()),
        ("buttondown", {"secret": "key", "publishes": "on"}, {"publishes"}),
        ("beehiiv", {"account": "../other", "secret": "key"}, {"account"}),
        ("wechat", {"account": "wx1", "secret": "key"}, set()),
    ],
)
def test_form_validates_each_platforms_settings(desk, service, fields, invalid_fields):
    Edition.objects.update(reserved_for="paid")
    assert set(submit_form(desk, ADD_URL + service, **fields)) == invalid_fields


def test_publisher_sends_an_earlier_issue_as_a_draft_and_editors_get_its_link(client, ghost, issue, editor, publisher):
    channel, delivery_url = ghost.create_channel(publishes=True), f"/admin/delivery/{issue.pk}/"
    for user, expected_count in [(editor, 0), (publisher, 1), (publisher, 1)]:
        client.force_login(user)
        client.post(delivery_url, {"action": f"send-draft {channel.pk}"})
        sweep_channels()
        assert ghost.created_count == expected_count
    assert ghost.post["status"] == "draft"
    client.force_login(editor)
    for path in (delivery_url, f"/admin/issues/{issue.pk}/"):
        assert f'href="{ghost.url("/ghost/#/editor/post/1")}"' in client.get(path).text
    assert "No channel gets this edition" in client.get(f"{delivery_url}chat/").text


def test_missing_mail_server_is_reported_only_if_someone_subscribes(desk, ghost, issue):
    ghost.create_channel()
    paths = ("/admin/", f"/admin/delivery/{issue.pk}/")
    assert not any("No mail server" in desk.get(path).text for path in paths)
    make_readers(1)
    assert all("No mail server" in desk.get(path).text for path in paths)
