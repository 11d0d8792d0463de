"""The invariants that must hold after the faults. Each check yields the violations that it finds."""

import re
from collections import Counter
from datetime import timedelta

from django.db.models import Q

from aggregator.jobs.models import Alert, SweepState
from aggregator.spending.models import Receipt
from digest.models import Delivery, Digest, Entry, Memo, Question
from fault_run.poisoned import MARK
from sources import search
from sources.models import Item, Sighting, Source, Stage

MAX_PUBLICATION_DELAY = timedelta(hours=2)
TRIES = 3


def every_entry_is_stored_once(world):
    stored, published = Counter(Item.objects.values_list("url", flat=True)), {link for link, _ in world.served}
    yield from (f"{link} is stored {stored[link]} times" for link in published | set(stored) if stored[link] != 1)
    if len(published) != world.events:
        yield f"{world.events - len(published)} entries were never fetched"
    seen = set(Sighting.objects.values_list("item__url", "source__url"))
    yield from (f"{link} is not credited rightly to {feed}" for link, feed in seen ^ world.served)
    for item in Item.objects.all():
        if item.pk not in search.search(item.title):
            yield f"search does not find {item.url}"


def each_day_has_one_issue(send_times):
    issues = list(Digest.objects.order_by("date"))
    if [issue.date for issue in issues] != list(send_times):
        yield f"the issues are dated {[str(issue.date) for issue in issues]}"
    for issue in issues:
        due = send_times.get(issue.date)
        if not (due and issue.published_at and due <= issue.published_at <= due + MAX_PUBLICATION_DELAY):
            yield f"the issue of {issue.date}, due at {due}, was published at {issue.published_at}"
    printed = Counter(Entry.objects.exclude(story=None).values_list("story", flat=True))
    yield from (f"story {story} was printed {times} times" for story, times in printed.items() if times > 1)


def no_reader_has_two_copies(world, readers, send_times):
    copies = Counter(
        (address, re.search(r"\d{4}-\d\d-\d\d|memo\.\w+", message["Message-ID"])[0])
        for (address, _), message in zip(world.mail.raw, world.mail.messages, strict=True)
    )
    yield from (f"{address} has {count} copies of {what}" for (address, what), count in copies.items() if count > 1)
    rows = Delivery.objects.values_list("subscriber__email", "digest__date", "state")
    states = {(address, str(day)): state for address, day, state in rows}
    for message in ((address, str(day)) for address in readers for day in send_times):
        if states.get(message) != "unknown" and (states.get(message), copies[message]) != ("sent", 1):
            yield f"{message} is {states.get(message)}, and {copies[message]} arrived"


def check_each_issue_is_posted_once(platform, send_times):
    if not platform.created_count == platform.published_count == len(send_times):
        yield f"{platform.created_count} posts were created and {platform.published_count} published"
        yield from map(str, Delivery.objects.exclude(channel=None).values("digest__date", "state", "attempts", "post"))


def repeated_paid_calls(world):
    """The answered calls that were made again."""
    last = {call.body: call for call in world.calls}
    return [call for call in world.calls if call.answered and last[call.body] is not call]


def no_answer_is_bought_again(world):
    """An answer may be paid for twice only if a process was killed between receiving it and saving it."""
    if lost := sum(not call.interrupted for call in repeated_paid_calls(world)):
        yield f"{lost} answers were bought again, though no process died with them"
    answers = dict(Receipt.objects.filter(state=Receipt.State.ANSWERED).values_list("key", "attempt"))
    for key, attempt in Receipt.objects.values_list("key", "attempt"):
        if attempt != answers.get(key, attempt) and (attempt > answers[key]):
            yield f"request {key} was sent again after its answer was stored"
    if len(world.calls) > Receipt.objects.count():
        yield f"{len(world.calls)} calls have {Receipt.objects.count()} receipts"
    if not answers:
        yield "the model was never asked"


def nothing_is_stuck():
    in_hand = Q(state="waiting") | Q(state="sending")
    unfinished = {
        "items with no story": Item.objects.exclude(title__contains=MARK).exclude(
            stage=Stage.GROUPED, membership__isnull=False
        ),
        "failing sources": Source.objects.filter(Q(failures__gt=0) | Q(enabled=False) | ~Q(lease="")),
        "open questions to the model": Question.objects.filter(done=False),
        "open receipts": Receipt.objects.filter(state=Receipt.State.SENT),
        "waiting messages": Delivery.objects.filter(in_hand),
        "posts with an unknown outcome": Delivery.objects.filter(channel__isnull=False, state="unknown"),
        "waiting memos": Memo.objects.filter(in_hand),
        "failing sweeps": SweepState.objects.exclude(error=""),
        "open alerts": Alert.objects.filter(resolved_at=None).exclude(cause__contains="aside"),
    }
    for what, rows in unfinished.items():
        if count := rows.count():
            yield f"{count} {what}, such as {rows.values().first()}"


def the_poisonous_item_is_set_aside(log):
    item, deaths = Item.objects.get(title__contains=MARK), log.count(f"The {MARK} item kills")
    # One of the run's own faults may have used up a try.
    if (item.stage, item.attempts) != (Stage.READ, TRIES) or not 0 < deaths <= TRIES:
        yield f"it killed {deaths} workers, and is at stage {item.stage} after {item.attempts} tries"
