"""Backups in whole installations: across migrations, across databases, and while others write."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connections

from digest.operations.backups import archive
from digest.operations.backups.create import back_up
from sources.models import Item
from tests.support.databases import needs_postgres
from tests.support.operations import plain_exports
from tests.support.product import Product, free_port
from tests.support.rows import make_item

FILL = """
from digest.sample.build import create_sample_once
from tests.support.readers import make_readers
from tests.support.rows import make_issue
create_sample_once(), make_issue(), make_readers(3)
"""
EXPORT = """
from django.core.management import call_command
from sources import search
for kind in %r:
    call_command("export", kind)
print(search.search("model"), search.search("模型"))
"""
LATER_RELEASE = """
from django.db import migrations, models

def shout(apps, editor):
    for source in apps.get_model("sources", "Source").objects.all():
        source.name = source.name.upper() + source.mark
        source.save()
        apps.get_model("sources", "Later").objects.create(source_id=source.pk)

class Migration(migrations.Migration):
    dependencies = [("sources", %r)]
    atomic = False
    operations = [
        migrations.AddField("source", "mark", models.TextField(db_default="!")),
        migrations.CreateModel("Later", [("source_id", models.IntegerField(primary_key=True))]),
        migrations.RunPython(shout),
    ]
"""


def python(product, code):
    return product.run("shell", "--no-imports", "-c", code)


def exports(product):
    return python(product, EXPORT % plain_exports())


@needs_postgres
def test_an_installation_moves_to_postgresql_and_back(tmp_path):
    first, last = (Product(tmp_path / name, DATABASE_URL="") for name in ("first", "last"))
    middle, file = Product(tmp_path / "middle"), tmp_path / "copy.jsonl.gz"
    first.run("migrate")
    python(first, FILL)
    expected = exports(first)
    assert expected.count("\n") > 50
    for origin, destination in ((first, middle), (middle, last)):
        origin.run("backup", file)
        destination.run("restore", file)
        assert exports(destination) == expected
    python(middle, "from sources.models import Source; Source.objects.create(url='http://new.example/')")


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(transactional_db, tmp_path):
    with ThreadPoolExecutor(1) as other:
        back_up(file := tmp_path / "copy.jsonl", lambda done, total: other.submit(make_item).result(20))
        other.submit(connections.close_all)
    assert Item.objects.count() > 3
    assert not any(b'"sources.item"' in row or b'"sources.body"' in row for row in archive.read_rows(file))


@pytest.mark.slow
def test_an_upgrade_backs_up_first_and_that_file_restores_through_the_new_migration(tmp_path):
    old, file = Product(tmp_path / "old", DATABASE_URL=""), tmp_path / "old/data/backups"
    old.run("migrate")
    with closing(sqlite3.connect(tmp_path / "old/data/copydesk.sqlite3")) as database:
        (latest,) = database.execute("SELECT max(name) FROM django_migrations WHERE app = 'sources'").fetchone()
    (listing := tmp_path / "list.txt").write_text("url,name\nhttp://127.0.0.1/feed,The Quiet Times\n")
    old.run("sources", "import", listing)

    root, release = Path(__file__).parents[2], tmp_path / "release"
    shutil.copytree(root / "sources", release / "sources")
    (release / "sources/migrations/9000_later.py").write_text(LATER_RELEASE % latest)
    # With PYTHONSAFEPATH the checkout is no longer first on the path, so the copy with the new migration is used.
    later = {"PYTHONSAFEPATH": "1", "PYTHONPATH": f"{release}:{root}"}
    upgraded, fresh = Product(old.folder, DATABASE_URL="", **later), Product(tmp_path / "fresh", **later)
    assert "before migrating" in upgraded.run("migrate")
    (copy,) = file.iterdir()
    fresh.run("migrate")
    fresh.run("restore", copy)
    assert [source["name"] for source in fresh.export("sources")] == ["THE QUIET TIMES!"]
    assert "newer Copydesk" in old.run("migrate", status=1)
    assert "newer Copydesk" in old.run("serve", "--only", "io", status=1)


@pytest.mark.parametrize("command", [["serve", "--only", "io"], ["fetch"]])
def test_a_database_that_cannot_be_reached_is_named_without_a_traceback(tmp_path, command):
    said = Product(tmp_path, DATABASE_URL=f"postgres://user:hush@127.0.0.1:{free_port()}/news").run(*command, status=1)
    assert "correct DATABASE_URL" in said
    assert "Traceback" not in said and "hush" not in said
