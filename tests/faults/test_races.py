"""Real processes that go for the same rows at the same moment."""

import multiprocessing
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from functools import partial

import pytest
from django.db import connections
from django.utils import timezone

from aggregator.db.locks import editorial_transaction
from aggregator.jobs.leases import hold_lease
from aggregator.jobs.models import Heartbeat, Progress
from aggregator.spending import receipts
from aggregator.spending.errors import SpendingDenied
from aggregator.spending.models import Account, Budget, Meter, Receipt
from digest import llm_tasks
from digest.delivery import opt_in, sending, subscribers
from digest.editorial import draft_entries
from digest.editorial.draft_edits import editing
from digest.models import Assessment, Consent, Edition, Subscriber
from sources import item_queue
from sources.models import FetchRun, Item, Sighting, Source, Stage
from sources.tasks import fetch_now
from tests.support.chat import FakeLLM, news, score_every_article
from tests.support.collection import entry, follow, ingest_entries
from tests.support.databases import needs_postgres
from tests.support.product import until
from tests.support.readers import make_readers, states
from tests.support.rows import make_issue

pytestmark = pytest.mark.django_db(transaction=True)
FORK = multiprocessing.get_context("fork")


def together(*jobs):
    """Runs each function in a process of its own, all starting at once, and returns their results."""
    start, results = FORK.Barrier(len(jobs)), FORK.SimpleQueue()

    def run(number):
        connections["default"].ensure_connection()
        start.wait(60)
        results.put((number, jobs[number]()))
        connections.close_all()

    def run_on_a_new_thread(number):
        # After a browser test, this thread has a connection that `close_all` misses and the forks would share.
        with ThreadPoolExecutor() as threads:
            threads.submit(run, number).result()

    connections.close_all()
    processes = [FORK.Process(target=run_on_a_new_thread, args=[number]) for number in range(len(jobs))]
    for process in processes:
        process.start()
    for process in processes:
        process.join(90)
        process.kill()
    assert [process.exitcode for process in processes] == [0] * len(jobs)
    return [result for _, result in sorted(results.get() for _ in jobs)]


def other_clusters(count):
    Heartbeat.objects.bulk_create(Heartbeat(process="io", host=f"other/{n}", at=timezone.now()) for n in range(count))


def test_no_editorial_change_comes_between_anothers_read_and_its_write():
    Progress.objects.create(name="count")

    def count_ten():
        for _ in range(10):
            with editorial_transaction():
                seen = Progress.objects.get().done
                time.sleep(0.003)
                Progress.objects.update(done=seen + 1)

    together(count_ten, count_ten, count_ten)
    assert Progress.objects.get().done == 30


def test_each_article_is_claimed_by_one_worker():
    ingest_entries(Source.objects.create(url="http://a.example/"), *map(entry, range(60)))

    def claim_all():
        return [item.pk for items in iter(lambda: item_queue.claim_items(Stage.NEW, 4), []) for item in items]

    claimed = [pk for some in together(*[claim_all] * 4) for pk in some]
    assert sorted(claimed) == sorted(Item.objects.values_list("pk", flat=True))


def test_the_same_articles_from_four_sources_are_stored_once(web):
    entries = [entry(number) for number in range(30)]
    sources = [follow(web, entries[n * 7 :] + entries[: n * 7], f"/feed{n}") for n in range(4)]
    together(*(partial(fetch_now, source) for source in sources))
    assert (Item.objects.count(), Sighting.objects.count()) == (30, 120)
    assert list(FetchRun.objects.values_list("ok", flat=True)) == [True] * 4


def test_a_budget_is_a_total():
    Budget.objects.all().delete()
    Budget.objects.create(limit=10, measure="calls", period="month", kept=0)

    def spend(worker):
        for call in range(8):
            with suppress(SpendingDenied):
                charge = receipts.Charge(Account.MODEL, "service", "screen", f"{worker} {call}", "model", "request")
                receipts.mark_answered(receipts.reserve(charge), "reply")

    together(*(partial(spend, worker) for worker in range(3)))
    assert (Receipt.objects.count(), Meter.objects.get(period="month").calls) == (10, 10)


def test_three_senders_share_the_list_the_connections_and_the_rate(mail, settings):
    settings.EMAIL_CONNECTIONS, settings.EMAIL_PER_MINUTE = 3, 1800
    issue, people, times = make_issue(), make_readers(45), []
    mail.at_data = lambda address: times.append(time.monotonic())
    other_clusters(2)
    together(*[sending.sweep] * 3)
    assert mail.recipients == people
    assert set(states(issue).values()) == {"sent"}
    assert 1 < len(mail.peers) <= 3
    # Each sender leaves 0.1 s between its messages, and one of them has at least fifteen.
    assert times[-1] - times[0] > 1


def test_a_message_on_its_way_is_lost_only_when_no_other_sender_is_at_work(mail):
    issue, (reader,) = make_issue(), make_readers(1)
    issue.deliveries.create(subscriber=Subscriber.objects.get(), state="sending", tried_at=timezone.now())
    other_clusters(1)
    with hold_lease("send mail"):
        together(sending.sweep)
        assert states(issue) == {reader: "sending"}
    sending.sweep()
    assert states(issue) == {reader: "unknown"}


def test_two_machines_ask_the_language_model_nothing_twice(web, settings):
    chat = FakeLLM(web)
    score_every_article()
    settings.LLM_PROVIDERS, settings.LLM_CONCURRENCY = (chat.provider,), 2
    chat.on["screen"], chat.whole = lambda _: {"score": 30}, lambda *_: time.sleep(0.1)
    for _ in range(32):
        news()
    other_clusters(1)

    def work():
        until(lambda: not llm_tasks.sweep() and Assessment.objects.filter(model_score=30).count() == 32, 60)

    together(work, work)
    asked = Counter(part["headline"] for call in chat.calls for part in call.parts.values())
    assert (len(asked), set(asked.values())) == (32, {1})
    assert set(Receipt.objects.values_list("state", flat=True)) == {"answered"}


def test_a_confirmation_opened_twice_and_an_unsubscribe_leave_one_true_record():
    make_issue()
    people = [Subscriber.objects.create(email=f"reader{n}@example.org") for n in range(15)]

    def confirm_all():
        for person in people:
            opt_in.confirm(opt_in.SignUp(person, [Edition.main().pk]), "")

    together(confirm_all, confirm_all, lambda: [subscribers.mark_unsubscribed(person) for person in people])
    assert set(Subscriber.objects.values_list("state", flat=True)) == {"unsubscribed"}
    for person in people:
        events = list(person.consents.order_by("pk").values_list("event", flat=True))
        assert events in ([Consent.Event.LEFT], [Consent.Event.CONFIRMED, Consent.Event.LEFT])


def test_second_confirmation_with_a_stale_subscriber_records_nothing():
    subscriber = Subscriber.objects.create(email="reader@example.org")
    for stale in (subscriber, Subscriber.objects.get(pk=subscriber.pk)):
        opt_in.confirm(opt_in.SignUp(stale, [Edition.main().pk]), "")
    assert list(subscriber.consents.values_list("event", flat=True)) == [Consent.Event.CONFIRMED]


@needs_postgres
def test_fetching_sending_and_signing_up_go_on_during_an_editorial_change(web, mail):
    source, issue, people = follow(web, [entry("ferries")]), make_issue(), make_readers(3)
    holding, finished = FORK.Event(), FORK.Event()

    def edit():
        with editorial_transaction():
            holding.set()
            return finished.wait(30)

    def work():
        holding.wait(30)
        fetch_now(source)
        sending.send_issue(issue)
        opt_in.request_subscription("new@example.org", [issue.edition], "")
        finished.set()

    assert together(edit, work)[0]
    assert (mail.recipients, source.items.count()) == (people, 1)


@needs_postgres
def test_a_fetch_gives_way_to_an_editor_who_changes_the_same_articles_in_another_order(web):
    source = follow(web, [entry(name, title=f"New {name}") for name in "ab"])
    ingest_entries(source, entry("a"), entry("b"), now=timezone.now() - timedelta(hours=1))
    first, second = Item.objects.order_by("pk")
    holding = FORK.Event()

    def edit():
        with editorial_transaction():
            Item.objects.filter(pk=second.pk).update(boost=5)
            holding.set()
            time.sleep(0.6)
            Item.objects.filter(pk=first.pk).update(boost=5)

    together(edit, lambda: holding.wait(30) and fetch_now(source).updated)
    assert sorted(Item.objects.values_list("title", "boost")) == [("New a", 5), ("New b", 5)]


def test_rebuilds_beside_an_editor_keep_every_rewrite():
    draft = make_issue(state="draft")
    entries = list(draft.entries.all())

    def rebuild_often():
        for _ in range(4):
            draft_entries.rebuild(None, draft, None)

    def rewrite_each():
        for each in entries:
            with editing(None, draft, None, draft_entries.PIN):
                assert draft.entries.filter(pk=each.pk).update(title=f"Mine {each.pk}", edited=["text"])

    draft.entries.update(pinned=True)
    together(rebuild_often, rewrite_each)
    assert set(draft.entries.values_list("title", flat=True)) == {f"Mine {each.pk}" for each in entries}
