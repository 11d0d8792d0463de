"""editions.toml in a pack."""

from datetime import time

import pytest

from digest.editorial.audit import undo
from digest.editorial.packs import import_pack
from digest.models import Decision, Edition
from digest.packs import preview
from digest.packs.exporting import export_pack
from digest.packs.files import InvalidPack
from digest.packs.loader import read_pack
from digest.packs.plan import PackImportPlan

BRIEF = """
[daily]
name = "Morning"
send_time = "7:15"

[brief]
language = "zh"
format = "brief"
story_max = 0
sign_off = "**Thanks**"
send_time = 06:30:00
weekdays = ["Fri", "monday", 2]
skip_dates = [2027-01-31, "2027/2/1"]
limits = [{category = "models", minimum = 1, maximum = 4}]

[[brief.blocks]]
title = "Jobs"
"""


def pack(editions):
    return read_pack({"pack.toml": 'format = 1\nid = "mine"', "editions.toml": editions})


def test_editions_are_previewed_imported_exported_and_undone(db):
    lines = preview.sections(PackImportPlan(pack(BRIEF)))[0].changes
    assert [(line.what, line.name) for line in lines] == [("Changed", "Morning"), ("New", "brief")]
    import_pack(None, pack(BRIEF))
    brief = Edition.objects.get(slug="brief")
    assert (brief.language, brief.places, brief.send_time, brief.weekdays) == ("zh", (0, 18), time(6, 30), [0, 2, 4])
    assert brief.skip_dates == ["2027-01-31", "2027-02-01"]
    assert (brief.recurring_blocks.get().title, brief.quotas.get().maximum) == ("Jobs", 4)
    assert PackImportPlan(pack(BRIEF)).changes("editions") == []
    exported = export_pack()
    undo(None, Decision.objects.get())
    assert (Edition.main().name, Edition.main().send_time) == ("Copydesk", time(8))
    assert not Edition.objects.filter(slug="brief").exists()
    import_pack(None, read_pack(exported), overwrite=True)
    assert export_pack()["editions.toml"] == exported["editions.toml"]


def test_import_keeps_editors_changes_and_deletes_no_edition(db):
    import_pack(None, pack(BRIEF))
    brief = Edition.objects.get(slug="brief")
    brief.recurring_blocks.update(title="Our jobs")
    import_pack(None, pack(BRIEF.replace("Jobs", "Careers").replace("Thanks", "Bye")))
    brief.refresh_from_db()
    assert (brief.sign_off, brief.recurring_blocks.get().title) == ("**Bye**", "Our jobs")
    import_pack(None, pack(""), overwrite=True)
    assert Edition.objects.count() == 2


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ('fromat = "brief"', "line 2.*Did you mean “format”"),
        ('format = "long"', "line 2.*not a valid choice"),
        ('send_time = "soon"', 'send_time = "08:00"'),
        ("weekdays = []", "monday"),
        ('story_max = "ten"', "whole number"),
        ('reply_to = "nobody"', "valid email"),
        ('blocks = [{kind = "heading"}]', "Write a headline"),
        ('limits = [{category = "sport"}]', "“sport” is not known"),
    ],
)
def test_fault_is_named(db, line, why):
    with pytest.raises(InvalidPack, match=why):
        pack(f"[brief]\n{line}\n")


def test_new_installation_shows_no_local_changes(desk):
    assert "Changed on this desk" not in desk.get("/admin/packs/").text
