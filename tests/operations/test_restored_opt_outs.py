"""A restore never mails someone who has left since the backup."""

import shutil

import pytest
from django.utils import timezone

from aggregator.jobs.models import Alert, Heartbeat
from aggregator.jobs.pause import Switch, paused
from digest.delivery import opt_in, opt_out_journal, subscribers
from digest.delivery.sending import sweep
from digest.models import Consent, Edition, Subscriber
from digest.operations.actions import set_paused
from digest.operations.backups import storage
from tests.support.operations import delete_all_rows, run
from tests.support.readers import make_readers, state_of
from tests.support.rows import make_issue

pytestmark = pytest.mark.django_db


def get_subscriber(email):
    return Subscriber.objects.get(email=email)


def restore_backup(path):
    delete_all_rows()
    return run("restore", path)


@pytest.mark.parametrize("data_directory_name", ["", "new"])
def test_every_kind_of_opt_out_survives_a_restore(mail, settings, tmp_path, data_directory_name):
    left, complained, bounced, erased, switched, imported, staying = make_readers(7)
    backup_path = storage.create_and_rotate("nightly")
    (joined_later,) = make_readers(1, 10)
    for email in (left, joined_later):
        subscribers.mark_unsubscribed(get_subscriber(email))
    subscribers.mark_unsubscribed(get_subscriber(complained), Consent.Event.COMPLAINED)
    subscribers.mark_bounced(bounced, "550 no such user")
    subscribers.erase(get_subscriber(erased))
    subscribers.change_editions(get_subscriber(switched), [], by_reader=True)
    (csv_path := tmp_path / "list.csv").write_text(f"email,status\n{imported},unsubscribed")
    run("subscribers", "import", csv_path, "--confirmed")
    assert b"example.org" not in opt_out_journal.get_journal_path().read_bytes()
    settings.BACKUP_DIR = tmp_path / f"{data_directory_name}backups"

    assert "that were applied: 6" in restore_backup(backup_path)
    csv_path.write_text("\n".join(["email", erased, switched, joined_later]))
    run("subscribers", "import", csv_path, "--confirmed")
    make_issue(), sweep()
    assert mail.recipients == [staying]
    assert (state_of(bounced), Subscriber.objects.filter(email=erased).exists()) == ("bounced", False)


def test_reader_who_rejoined_before_the_backup_stays_subscribed():
    (email,) = make_readers(1)
    subscribers.mark_unsubscribed(subscriber := get_subscriber(email))
    opt_in.confirm(opt_in.SignUp(subscriber, [Edition.main().pk], subscriber.consents.last().pk), "")
    restore_backup(storage.create_and_rotate("nightly"))
    assert (state_of(email), paused(Switch.SENDING)) == ("active", False)


def test_sending_waits_for_the_publisher_without_a_journal(mail, publisher, tmp_path):
    people = make_readers(2)
    run("backup", tmp_path / "copy.jsonl")
    opt_out_journal.get_journal_path().unlink()
    assert "Sending is paused" in restore_backup(tmp_path / "copy.jsonl")
    make_issue(), sweep()
    assert mail.recipients == [publisher.email]
    set_paused(publisher, Switch.SENDING, False), sweep()
    assert set(mail.recipients) == {publisher.email, *people}
    assert not Alert.objects.filter(resolved_at=None).exists()


def test_copied_journal_is_applied_but_not_taken_as_complete(settings, tmp_path):
    early, late = make_readers(2)
    backup_path = storage.create_and_rotate("nightly")
    subscribers.mark_unsubscribed(get_subscriber(early))
    copy_directory = shutil.copytree(settings.BACKUP_DIR, tmp_path / "copy")
    subscribers.mark_unsubscribed(get_subscriber(late))
    settings.BACKUP_DIR = tmp_path / "new"
    restore_backup(copy_directory / backup_path.name)
    assert (state_of(early), paused(Switch.SENDING)) == ("unsubscribed", True)


def test_journal_write_error_stops_no_unsubscribe_and_makes_the_journal_incomplete(settings, tmp_path):
    missed, recorded, _staying = make_readers(3)
    backup_path, settings.BACKUP_DIR = storage.create_and_rotate("nightly"), tmp_path / "unmounted" / "backups"
    subscribers.mark_unsubscribed(get_subscriber(missed))
    assert (state_of(missed), Alert.objects.get(resolved_at=None).cause) == ("unsubscribed", "opt-out journal")
    settings.BACKUP_DIR = backup_path.parent
    subscribers.mark_unsubscribed(get_subscriber(recorded))
    assert "Sending is paused" in restore_backup(backup_path)


def test_journal_of_one_of_several_machines_is_not_taken_as_complete():
    make_readers(1)
    Heartbeat.objects.bulk_create(Heartbeat(process="io", host=host, at=timezone.now()) for host in "ab")
    assert "Sending is paused" in restore_backup(storage.create_and_rotate("nightly"))
