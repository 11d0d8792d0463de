"""On SQLite, the record that precedes a message is on disk before the message leaves."""

import os

import pytest
from django.db import connection

from aggregator.spending import receipts
from aggregator.spending.models import Receipt
from digest.delivery import opt_in, subscribers
from digest.delivery.sending import send_issue, sweep
from digest.models import Delivery, Edition, Memo, Subscriber
from tests.support.channels import FakeChannel
from tests.support.readers import make_readers

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL flushes every commit"),
]


@pytest.fixture
def record_flushes(monkeypatch):
    """Returns a function that starts a list with the result of `get_snapshot` at each flush of the write-ahead log."""

    def start_recording(get_snapshot):
        snapshots, fsync = [], os.fsync

        def record_flush(descriptor):
            fsync(descriptor)
            if os.path.samestat(os.fstat(descriptor), os.stat(f"{connection.settings_dict['NAME']}-wal")):
                assert not connection.in_atomic_block
                snapshots.append(get_snapshot())

        monkeypatch.setattr(os, "fsync", record_flush)
        return snapshots

    return start_recording


def test_each_delivery_is_flushed_before_it_is_sent(mail, web, issue, settings, record_flushes):
    settings.EMAIL_CONNECTIONS, channel = 1, FakeChannel(web, "slack")
    make_readers(2)
    snapshots = record_flushes(
        lambda: (Delivery.objects.filter(state="sending").count(), len(channel.texts) + len(mail.raw))
    )
    send_issue(issue)
    assert snapshots == [(1, 0), (1, 1), (1, 2)]


def test_notification_is_flushed_before_it_is_sent(mail, record_flushes):
    opt_in.request_subscription("ann@example.org", [Edition.main()], "")
    snapshots = record_flushes(lambda: (Memo.objects.get().state, len(mail.raw)))
    sweep()
    assert snapshots == [("sending", 0)]


def test_opt_out_is_flushed(record_flushes):
    make_readers(1)
    snapshots = record_flushes(lambda: Subscriber.objects.get().state)
    subscribers.mark_unsubscribed(Subscriber.objects.get())
    assert snapshots == ["unsubscribed"]


def test_receipt_is_flushed_before_the_paid_call_and_after_its_answer(record_flushes):
    snapshots = record_flushes(lambda: Receipt.objects.get().state)
    receipt = receipts.reserve(receipts.Charge("model", "llm.example", "screen", "item 1", "small", "request"))
    receipts.mark_answered(receipt, "reply")
    assert snapshots == ["sent", "answered"]
