"""The database fails just as something that cannot be had again is being written down."""

from contextlib import contextmanager

import pytest
from django.db import OperationalError, connection

from aggregator.config.mail import parse_route
from aggregator.jobs.leases import acquire_lease, hold_lease
from aggregator.spending import receipts
from aggregator.spending.models import Meter, Receipt
from digest.delivery.sending import sweep
from tests.support.readers import make_readers, states
from tests.support.rows import make_issue
from tests.support.smtp import MailServer

pytestmark = pytest.mark.django_db(transaction=True)


@contextmanager
def full_disk(at, times=1):
    """Fails the first statements that hold the words `at`."""
    failed = []

    def execute(run, sql, *rest):
        if at in sql and len(failed) < times:
            failed.append(sql)
            raise OperationalError("database or disk is full")
        return run(sql, *rest)

    with connection.execute_wrapper(execute):
        yield
    assert len(failed) == times


def test_a_paid_answer_is_kept_and_counted_once():
    receipt = receipts.reserve(receipts.Charge("model", "llm.example", "screen", "item 1", "m", "asked", 100, 50))
    with full_disk('UPDATE "aggregator_breaker"'):
        receipts.mark_answered(receipt, "the answer", 30, 4)
    assert Receipt.objects.values_list("state", "reply").get() == ("answered", "the answer")
    assert Meter.objects.get(period="month").tokens == 34


def test_messages_that_went_are_not_left_unknown(settings):
    issue, people = make_issue(), make_readers(6)
    with MailServer() as mail:
        settings.EMAIL_ROUTE = parse_route(mail.url)
        with full_disk("SET state = 'sent'", times=2), pytest.raises(OperationalError):
            sweep()
        sweep()
    assert mail.recipients == people
    assert set(states(issue).values()) == {"sent"}


def test_a_lease_is_given_back():
    with full_disk('SET "token" = %s, "expires_at"'), hold_lease("job"):
        pass
    assert acquire_lease("job", "the next")
