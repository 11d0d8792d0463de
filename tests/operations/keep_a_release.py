"""Adds this release's database, backup, pack and messages to kept/, for later releases to open. Run it once a release:

python tests/operations/keep_a_release.py
"""

import ast
import gzip
import json
import os
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT, KEPT = Path(__file__).parents[2], Path(__file__).with_name("kept")
EXPORTS = ("sources", "items", "issues", "subscribers")
PRIVATE_FEED = """<rss version="2.0"><channel>
<item><title>Larkspur trains a speech model for farm radio</title><link>#post-1</link>
<description>Larkspur released an AI speech model that reads crop prices aloud in nine languages.</description></item>
</channel></rss>"""


def collect():
    """The sample's invented news as real sources, and one source with a password and a key in its address."""
    from django.utils import timezone

    from digest.assess.pipeline import assess_waiting
    from digest.sample.build import _feed
    from digest.stories.grouping import group_waiting, regroup_recent
    from sources.ingest.store import ingest_response
    from sources.models import Source
    from sources.tasks import read_waiting

    now = timezone.now()
    for slug, outlet in tomllib.loads((ROOT / "digest/sample/feeds.toml").read_text("utf-8")).items():
        reports = outlet.pop("reports")
        source = Source.objects.create(url=f"https://{slug}.example/feed", **outlet | {"full_text": "never"})
        ingest_response(source, _feed(source, reports, now), now)
    private = Source.objects.create(
        url="https://reader:sesame-password@private.example/feed?key=sesame-query",
        secret="X-Key: sesame-header",
        proxy="http://relay:sesame-proxy@proxy.example:3128",
        full_text="never",
    )
    ingest_response(private, PRIVATE_FEED.encode(), now)
    read_waiting(1000), assess_waiting(1000), group_waiting(1000, embed=False), regroup_recent(embed=False)
    return private


def add_people():
    from django.contrib.auth.models import User
    from django_otp.oath import totp

    from digest.editorial import crud, sources, two_factor
    from digest.models import Channel, Edition, Subscriber
    from sources.models import Source
    from tests.support.readers import make_readers

    chief = User.objects.create_superuser("chief", "chief@news.example", "an invented password")
    device = two_factor.pending_device(chief, afresh=True)
    codes = two_factor.turn_on(chief, device, f"{totp(device.bin_key):06}")
    Subscriber.objects.filter(email=make_readers(3)[0]).update(state="unsubscribed")
    hook = {"url": "https://chat.example/hook/sesame-hook", "secret": "sesame-signing"}
    crud.add(chief, Channel(name="Newsroom", service="feishu", edition=Edition.main(), **hook))
    moved = Source.objects.create(url="https://old.example/feed", secret="sesame-removed")
    sources.set_fields(chief, moved, url="https://new.example/feed", secret="")
    token = sources.renew_token(chief, Source.objects.create(url="push:script", kind="push", name="A script"))
    return chief, {"two_step_key": device.bin_key.hex(), "recovery_codes": codes, "push_token": token}


def publish_an_issue(chief, private):
    from datetime import timedelta

    from django.utils import timezone

    from digest.editorial import approve, draft_entries
    from digest.models import Edition, Story

    issue = draft_entries.build(chief, Edition.main(), timezone.localdate())
    story = Story.objects.get(lead__source=private)
    for entry in list(issue.entries.exclude(story=story))[5:]:
        draft_entries.remove(chief, entry, None)
    if not issue.entries.filter(story=story).exists():
        draft_entries.add(chief, issue, None, story)
    approve.approve(chief, issue, override="A short issue.")
    approve.publish(chief, issue)
    draft = draft_entries.build(chief, Edition.main(), issue.date + timedelta(days=1))
    for story in Story.objects.filter(merged_into=None, entries=None).order_by("-score", "pk")[:6]:
        draft_entries.add(chief, draft, None, story)
    return issue, draft


def decide(chief, private, issue, draft):
    """Decisions that can all be undone, the last first."""
    from digest.editorial import (
        correct,
        draft_entries,
        draft_order,
        follow,
        items,
        library,
        merge,
        move,
        rewrite,
        sources,
        tags,
    )
    from digest.models import Category, Story, Tag

    free = Story.objects.filter(merged_into=None).exclude(pk__in=issue.entries.values("story")).order_by("-size", "pk")
    large, other, *spare = free.exclude(pk__in=draft.entries.values("story")[:6])
    entries = list(draft.entries.all()[:6])
    rewrite.rewrite(chief, entries[0], None, "An editor's headline", "An editor's summary, 也有中文.")
    draft_entries.pin(chief, entries[1], None, not entries[1].pinned)
    draft_order.move(chief, entries[2], None, Category.objects.get(slug="funding"))
    draft_order.reorder(chief, draft.entries.get(pk=entries[3].pk), None, 0)
    draft_entries.retag(chief, entries[4], None, "Orchards")
    draft_entries.remove(chief, entries[5], None)
    rewrite.introduce(chief, draft, None, "Good morning.")
    kept = merge.merge(chief, [large, other])
    move.move(chief, kept, [kept.members.first().item_id], spare[0])
    move.split(chief, spare[0], [spare[0].members.first().item_id])
    follow.follow(chief, spare[1], spare[2])
    items.reject(chief, [spare[3].lead_id])
    items.recategorise(chief, [spare[4].lead_id], Category.objects.get(slug="guides"))
    tags.merge_tags(chief, Tag.objects.first(), [Tag.objects.exclude(name="Orchards").last()])
    library.save(chief, [spare[5]])
    sources.set_fields(chief, private, url=private.url + "&page=1", rating=4)
    first, second = issue.entries.exclude(lead__source=private)[:2]
    correct.correct(chief, first, None, "A corrected headline", "A corrected summary.", "We had the figure wrong.")
    correct.withdraw(chief, second, None, "The source took it back.")


def storable_messages():
    paths = [path for package in ("aggregator", "digest", "sources") for path in (ROOT / package).rglob("*.py")]
    calls = [node for path in paths for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Call)]
    return sorted({call.args[0].value for call in calls if getattr(call.func, "id", "") == "stored_message"})


def keep(folder):
    from django.db import connection

    from digest.models import Decision
    from tests.support.operations import run
    from tests.support.releases import exports

    run("migrate")
    private, (chief, facts) = collect(), add_people()
    issue, draft = publish_an_issue(chief, private)
    facts |= {"exports_before_decisions": exports(EXPORTS), "decisions_after": Decision.objects.latest("pk").pk}
    decide(chief, private, issue, draft)
    folder.mkdir(parents=True)
    facts["exports"] = exports(EXPORTS)
    (folder / "expected.json.gz").write_bytes(gzip.compress(json.dumps(facts).encode()))
    (folder / "messages.json").write_text(json.dumps(storable_messages(), ensure_ascii=False, indent=0) + "\n")
    run("backup", folder / "backup.jsonl.gz")
    run("pack", "export", folder / "pack.zip", "--with-sources")
    connection.cursor().execute("VACUUM INTO %s", [str(database := folder / "database.sqlite3")])
    (folder / "database.sqlite3.gz").write_bytes(gzip.compress(database.read_bytes()))
    database.unlink()


if __name__ == "__main__":
    import django

    sys.path.insert(0, str(ROOT))
    with tempfile.TemporaryDirectory() as data:
        os.environ |= {"COPYDESK_DATA_DIR": data, "DATABASE_URL": "", "COPYDESK_NETWORKS": "127.0.0.0/8"}
        os.environ |= {"DJANGO_SETTINGS_MODULE": "aggregator.settings", "COPYDESK_EMBEDDING_MODEL": "off"}
        os.environ["SECRET_KEY"] = "the key of the kept releases"
        django.setup()
        from aggregator import __version__

        keep(KEPT / __version__)
