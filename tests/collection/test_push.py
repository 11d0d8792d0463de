import pytest
from django.core.management import CommandError, call_command

from aggregator.jobs.models import Pause
from sources.ingest.push_view import new_token
from sources.models import Item, Source
from sources.tasks import fetch_sources
from tests.support.collection import follow, titles


@pytest.fixture
def push(db, client):
    source = Source(url="push:1", kind="push", name="Our script", time_zone="Asia/Shanghai")
    token = new_token(source)
    source.save()
    return lambda data, token=token: client.post(
        "/push", data, "application/json", headers={"Authorization": f"Bearer {token}"}
    )


def test_pushing_again_adds_nothing_and_an_edit_updates(push):
    linked = {
        "url": "https://a.example/1?utm_source=x",
        "title": "Ferry",
        "published_at": "2026-09-22 15:12",
        "points": 9,
    }
    replies = [
        push({"items": [linked, {"id": "n1", "title": title}]}).json() for title in ("Outage", "Outage", "All clear")
    ]
    assert [(reply["new"], reply["updated"]) for reply in replies] == [(2, 0), (0, 0), (0, 1)]
    item = Item.objects.get(url="https://a.example/1")
    assert (titles(), item.published_at.hour, item.engagement) == (["All clear", "Ferry"], 7, 9)
    assert (fetch_sources(everything=True).sources, item.source.runs.count()) == (0, 3)


def test_a_bad_entry_is_named_and_the_rest_are_stored(push):
    reply = push(
        [{"title": "Good"}, {"title": "x", "url": "javascript:x"}, 7, {"title": "x", "published_at": "soon"}]
    ).json()
    assert ([bad["index"] for bad in reply["rejected"]], titles()) == ([1, 2, 3], ["Good"])


@pytest.mark.parametrize(
    ("data", "status"),
    [("{", 400), ({"items": 3}, 400), ({}, 400), ([{}] * 10_001, 413), (" " * 5_000_001, 413)],
    ids=range(5),
)
def test_a_bad_request_is_refused(push, data, status):
    assert (push(data).status_code, titles()) == (status, [])


def test_only_the_token_of_an_enabled_source_opens_it(push):
    assert [push({"title": "x"}, token).status_code for token in ("", "wrong", Source.objects.get().token_digest)] == [
        401
    ] * 3
    Source.objects.update(enabled=False)
    assert (push({"title": "x"}).status_code, titles()) == (401, [])


def test_the_switch_stops_pushes_and_fetching(push, web):
    follow(web, [])
    Pause.objects.create(switch="collection")
    assert (push({"title": "x"}).status_code, fetch_sources(everything=True).sources, web.visits) == (503, 0, [])
    with pytest.raises(CommandError, match="paused"):
        call_command("fetch")
