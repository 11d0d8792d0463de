import gzip
import json
from datetime import UTC, datetime, timedelta

import pytest
from django.apps import apps
from django.contrib.auth.models import User
from django.core.management import CommandError
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from aggregator.config.mail import parse_route
from digest.delivery import sending
from digest.delivery.actions import resend_unknown
from digest.delivery.recipients import create_deliveries
from digest.delivery.signed_links import LinkSigner
from digest.editorial.audit import ActionRefused
from digest.models import Channel, Delivery, Digest, Edition, Logo, Publication, Subscriber
from digest.operations.backups import archive, storage
from digest.operations.backups.schema import MigrationSchema
from digest.operations.locks import serving
from digest.sample.build import create_sample_once
from digest.schedule import run_schedule
from sources import search
from sources.models import Item, Source
from tests.support.operations import delete_all_rows, every_row, run
from tests.support.readers import make_readers, path_in
from tests.support.rows import make_issue, make_item, make_source
from tests.support.web import FakeResponse

HEADER = archive.BackupHeader("0.1", datetime(2027, 1, 1, tzinfo=UTC), frozenset({("digest", "0001_initial")}))


@pytest.fixture
def file(tmp_path):
    return tmp_path / "copy.jsonl.gz"


def move(file):
    run("backup", file)
    delete_all_rows()
    return run("restore", file)


def refusal(*words):
    with pytest.raises(CommandError) as raised:
        run(*words)
    return str(raised.value)


def test_every_table_is_backed_up_but_those_about_the_present_moment(db):
    schema = MigrationSchema()
    models = {model._meta.label_lower for model in apps.get_models(include_auto_created=True) if not model._meta.proxy}
    assert models - schema.stored(schema.applied).keys() == {
        *(
            f"aggregator.{name}"
            for name in ("editorialversion", "heartbeat", "lease", "progress", "sweepstate", "tally")
        ),
        *(f"django_q.{name}" for name in ("ormq", "schedule", "task")),
        "sessions.session",
    }


def test_every_value_comes_back_and_is_found_and_new_rows_get_new_ids(db, file, publisher):
    create_sample_once()
    make_readers(2), LinkSigner()
    item = make_item("芯片\u2028line\x85 😀 \\u0000", 'A "quoted"\r\nquokka.', rule_notes=[{"b": 1.5, "a": None}])
    Source.objects.update(typical_gap=timedelta(days=1, microseconds=7))
    Logo.objects.create(publication=Publication.current(), png=bytes(range(256)))
    before, found = every_row(but=["aggregator.lease", "django_q.ormq"]), search.search("model")
    assert "Restored the backup of" in move(file)
    assert every_row(but=["aggregator.lease", "django_q.ormq"]) == before
    assert found and search.search("model") == found
    assert search.search("quokka") == [item.pk]
    assert make_item().pk > item.pk
    assert file.stat().st_mode & 0o077 == 0


def test_a_restore_resends_nothing_and_old_links_work(mail, web, file, client):
    sent = make_issue(date=timezone.now().date() - timedelta(days=2))
    make_readers(2)
    sending.send_issue(sent)
    under_way = make_issue(date=sent.date + timedelta(days=1))
    create_deliveries(under_way, timezone.now())
    hook = web.put("/hook", FakeResponse())
    Channel.objects.create(name="Ours", service="webhook", url=hook, edition=sent.edition)
    not_begun = make_issue()
    assert "still waiting when the backup was made: 5" in move(file)
    sending.sweep()
    run("issue", "send")
    assert (len(mail.raw), web.visits) == (2, [])
    assert set(under_way.deliveries.values_list("state", flat=True)) == {Delivery.State.UNKNOWN}
    client.post(path_in(mail.messages[0], "/unsubscribe/"), {"List-Unsubscribe": "One-Click"})
    assert Subscriber.objects.get(email=mail.raw[0][0]).state == Subscriber.State.UNSUBSCRIBED
    resend_unknown(None, not_begun)
    sending.sweep()
    assert (len(mail.raw), len(web.visits)) == (3, 1)


def test_an_issue_whose_time_has_passed_since_the_backup_is_held_back(mail, file):
    make_readers(1)
    today = timezone.now().date()
    draft, approved, coming = (
        make_issue(state=state, date=today + timedelta(days=days))
        for state, days in (("draft", -2), ("approved", -1), ("approved", 2))
    )
    assert f"{draft} may have gone out since" in move(file)
    Digest.objects.update(state="published", published_at=timezone.now())
    sending.sweep()
    states = [issue.deliveries.get().state for issue in (draft, approved, coming)]
    assert states == ["waiting", "unknown", "sent"]


def test_this_mornings_issue_is_not_made_again_from_last_nights_backup(db, tmp_path):
    now, file = timezone.now(), tmp_path / "night.jsonl"
    send_at = now - timedelta(minutes=1)
    make_source(created_at=now - timedelta(days=9))
    Edition.objects.update(send_time=send_at.time(), unattended=True, created_at=now - timedelta(days=9))
    run("backup", file)
    header, rows = archive.read_header(file), list(archive.read_rows(file))
    with archive.open_for_writing(
        file, archive.BackupHeader("0.1", now - timedelta(hours=5), header.migrations)
    ) as writer:
        writer.write(b"".join(rows).decode())
    delete_all_rows()
    assert "the schedule skips it" in run("restore", file)
    for minutes in (0, 30):
        run_schedule(now + timedelta(minutes=minutes))
    assert not Digest.objects.exists()
    assert Edition.main().skip_dates == [str(send_at.date())]


def test_a_bad_file_is_refused_before_anything_changes(db, file, tmp_path, administrator):
    run("backup", file)
    whole, before = gzip.decompress(file.read_bytes()), every_row()
    header, rest = whole.split(b"\n", 1)
    later = json.loads(header) | {"release": "99.0"}
    later["migrations"].append(["digest", "9999_later"])
    spoilt = {
        file.read_bytes()[:-5]: "cut short or damaged",
        whole[: whole.rindex(b'{"end"')]: "cut short or damaged",
        whole.replace(b"administrator@", b"administratrix@"): "cut short or damaged",
        json.dumps(later).encode() + b"\n" + rest: "newer Copydesk (99.0)",
        b'{"copydesk_backup": 2, "release": "99.0"}\n': "newer Copydesk (99.0)",
        b"": "is not a backup",
        b"SQLite format 3\0": "is not a backup",
    }
    for content, cause in spoilt.items():
        file.write_bytes(content)
        assert cause in refusal("restore", file)
    assert "No such file" in refusal("restore", tmp_path / "missing")
    assert every_row() == before
    assert storage.list_backups() == []


def test_an_installation_with_content_or_at_work_is_left_alone(db, file):
    run("backup", file)
    with serving():
        assert "Stop it" in refusal("restore", file)
    make_source()
    assert "already has sources" in refusal("restore", file)
    assert Source.objects.count() == 1


def test_the_sample_and_a_first_account_give_way_and_are_put_by(db, file):
    run("backup", file)
    make_item(source=make_source(is_sample=True))
    User.objects.create_user("newcomer")
    run("restore", file)
    assert not (Item.objects.exists() or User.objects.exists())
    assert b"newcomer" in gzip.decompress(storage.list_backups("before-restore")[0].path.read_bytes())


def test_a_backup_overwrites_only_a_backup(db, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("Mine")
    assert "is not a backup" in refusal("backup", notes)
    assert "is not a backup" in refusal("backup", tmp_path)
    assert "No such file or directory" in refusal("backup", tmp_path / "missing" / "copy.gz")
    assert notes.read_text() == "Mine"


def test_a_backup_that_fails_leaves_the_last_one_whole(file):
    with archive.open_for_writing(file, HEADER) as writer:
        writer.line({"row": 1})
    with pytest.raises(ZeroDivisionError), archive.open_for_writing(file, HEADER) as writer:
        writer.line({"row": 1 / 0})
    assert list(archive.read_rows(file)) == [b'{"row": 1}\n']
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("name", ["copy.jsonl", "copy.jsonl.gz"])
@settings(max_examples=20)
@given(rows=st.lists(st.text(), max_size=5), cut=st.floats(0, 1, exclude_max=True))
def test_no_beginning_of_a_file_passes_for_the_whole(tmp_path_factory, name, rows, cut):
    path = tmp_path_factory.mktemp("archive") / name
    with archive.open_for_writing(path, HEADER) as writer:
        writer.write("".join(json.dumps({"model": row}, ensure_ascii=False) + "\n" for row in rows))
    assert [json.loads(line)["model"] for line in archive.read_rows(path)] == rows
    assert archive.read_header(path) == HEADER
    whole = path.read_bytes().removesuffix(b"\n")
    path.write_bytes(whole[: int(len(whole) * cut)])
    with pytest.raises(ActionRefused):
        archive.read_header(path), list(archive.read_rows(path))


def test_previewed_issue_is_not_sent_again_after_a_restore(mail, settings, file):
    route, settings.EMAIL_ROUTE = settings.EMAIL_ROUTE, parse_route("")
    make_readers(1), sending.send_issue(make_issue())
    settings.EMAIL_ROUTE = route
    move(file), sending.sweep()
    assert (mail.recipients, Delivery.objects.get().state) == ([], "unknown")
