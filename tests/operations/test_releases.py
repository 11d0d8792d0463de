"""The database, backup and pack of every earlier release open whole. `keep_a_release.py` makes them."""

import gzip
import json
import sqlite3
import tomllib
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from digest.models import Category, Tag
from tests.support.operations import run
from tests.support.product import Product

RELEASES = sorted(Path(__file__).with_name("kept").iterdir())
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
FEED = "https://private.example/feed"
UNDONE = {
    *("rewrite", "pin-entry", "move-entry", "reorder-entry", "retag-entry", "remove-entry", "introduce", "merge"),
    *("move", "split", "follow", "reject", "recategorise", "merge-tags", "save-story", "change-as-editor"),
    *("correct", "withdraw"),
}


def without_new_fields(new, old):
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: without_new_fields(new[key], old[key]) for key in old if key in new}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(without_new_fields, new, old, strict=False))
    return new


def edited(exports):
    """What the kept decisions changed. The order of a draft and the scores are worked out anew by each release."""
    return {
        "sources": [source["url"] for source in exports["sources"]],
        "stories": [item["story"] for item in exports["items"]],
        "introductions": [issue["introduction"] for issue in exports["issues"]],
        "entries": [sorted((each["story"], each["title"]) for each in issue["entries"]) for issue in exports["issues"]],
    }


def assert_opens_whole(product, release, *commands):
    expected = json.loads(gzip.decompress((release / "expected.json.gz").read_bytes()))
    commands += (["backup", str(product.folder / "after.jsonl")],)
    arguments = (commands, list(expected["exports"]), expected["decisions_after"])
    arguments += (expected["recovery_codes"][0], expected["push_token"])
    code = f"from tests.support.releases import open_and_undo; open_and_undo(*{arguments!r})"
    product.env["SECRET_KEY"] = "the key of the kept releases"
    found = json.loads(product.run("shell", "--no-imports", "-c", code))
    assert found["secrets"] == {
        "source": ["X-Key: sesame-header", "http://relay:sesame-proxy@proxy.example:3128"],
        "channel": ["https://chat.example/hook/sesame-hook", "sesame-signing"],
        "two_step_key": expected["two_step_key"],
        "recovery_code_works": True,
        "push_token_works": True,
    }
    plain = ["sesame", expected["two_step_key"], *expected["recovery_codes"]]
    stored = (product.folder / "after.jsonl").read_text("utf-8")
    for path in product.folder.rglob("before-upgrade-*"):
        stored += gzip.decompress(path.read_bytes()).decode()
    assert [secret for secret in plain if secret in stored] == []
    # An article's link no longer carries the key of its feed.
    for key in ("exports", "exports_before_decisions"):
        expected[key] = json.loads(json.dumps(expected[key]).replace(f'"{FEED}?key=sesame-query"', f'"{FEED}"'))
    assert "sesame" not in found["public"] and FEED in found["public"]
    assert without_new_fields(found["exports"], expected["exports"]) == expected["exports"]
    assert set(found["undone"]) >= UNDONE
    assert edited(found["exports_after_undo"]) == edited(expected["exports_before_decisions"])
    assert edited(found["exports_after_undo"]) != edited(expected["exports"])


@each_release
@pytest.mark.slow
def test_an_old_database_opens_whole_and_its_decisions_can_be_undone(tmp_path, release):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/copydesk.sqlite3").write_bytes(gzip.decompress((release / "database.sqlite3.gz").read_bytes()))
    assert_opens_whole(Product(tmp_path, DATABASE_URL=""), release, ["migrate"])
    assert len(list(tmp_path.rglob("before-upgrade-*"))) == 1


@pytest.mark.slow
def test_backup_before_upgrade_restores_the_old_database_for_a_rollback(tmp_path):
    def read_secrets(directory):
        queries = ("url, secret, proxy FROM sources_source", "url, secret FROM digest_channel", "url FROM sources_item")
        with closing(sqlite3.connect(directory / "data/copydesk.sqlite3")) as database:
            return [sorted(database.execute(f"SELECT {query}")) for query in queries]

    upgraded, restored = tmp_path / "upgraded", tmp_path / "restored"
    (upgraded / "data").mkdir(parents=True)
    restored.mkdir()
    database = gzip.decompress((RELEASES[0] / "database.sqlite3.gz").read_bytes())
    (upgraded / "data/copydesk.sqlite3").write_bytes(database)
    expected, env = read_secrets(upgraded), {"DATABASE_URL": "", "SECRET_KEY": "the key of the kept releases"}
    Product(upgraded, **env).run("backup", str(tmp_path / "backup.jsonl"))
    Product(restored, **env).run("restore", str(tmp_path / "backup.jsonl"), "--no-migrate")
    assert "sesame-hook" in str(expected) and read_secrets(restored) == expected


@each_release
@pytest.mark.slow
def test_an_old_backup_restores_whole_and_its_decisions_can_be_undone(product, release):
    assert_opens_whole(product, release, ["restore", str(release / "backup.jsonl.gz")])


@each_release
def test_an_old_pack_imports_whole(db, release):
    run("pack", "import", release / "pack.zip", "--overwrite")
    with zipfile.ZipFile(release / "pack.zip") as pack:
        tags, categories = (tomllib.loads(pack.read(f"{name}.toml").decode()) for name in ("tags", "categories"))
    assert "orchards" in tags and set(Tag.objects.values_list("slug", flat=True)) >= set(tags)
    assert set(Category.objects.values_list("slug", flat=True)) == set(categories)
