"""Fetching and sending with one `io` cluster and then with four, on a PostgreSQL server that is some way off.

python benchmarks/clusters.py [FEEDS [READERS [DELAY]]]     960 feeds, 3,000 readers, 5 ms for each round trip

Feeds answer after four seconds. The mail server answers at once, so a sender is held back only by the database.
"""

import asyncio
import multiprocessing
import os
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from urllib.parse import urlsplit

from installation import Postgres, Serve, installed, temporary_folder
from invented_news import invent_article
from many_feeds import many_feeds

from tests.support.product import free_port, until
from tests.support.smtp import MailServer
from tests.support.web import rss

FEEDS, READERS, DELAY_MS = (int(given) for given in [*sys.argv[1:], *["960", "3000", "5"][len(sys.argv) - 1 :]])
FEED_SECONDS = 4


def feed(number):
    title, paragraphs = invent_article(number, paragraphs=1)
    return 1, lambda: rss([{"title": title, "guid": number, "description": " ".join(paragraphs)}])


@contextmanager
def delayed(url):
    """Yields the database's address through a relay that holds back each request."""
    target, port = urlsplit(url), free_port()

    async def copy(reader, writer, seconds):
        with suppress(OSError):
            while data := await reader.read(1 << 20):
                await asyncio.sleep(seconds)
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        answers, requests = await asyncio.open_connection(target.hostname, target.port)
        await asyncio.gather(copy(reader, requests, DELAY_MS / 1000), copy(answers, writer, 0))

    async def serve():
        await (await asyncio.start_server(relay, "127.0.0.1", port)).serve_forever()

    process = multiprocessing.get_context("fork").Process(target=lambda: asyncio.run(serve()), daemon=True)
    process.start()
    try:
        yield url.replace(f":{target.port}/", f":{port}/")
    finally:
        process.kill()


def seconds_until(sweep, finished):
    from aggregator.jobs.sweeps import wake

    began = time.monotonic()
    wake(sweep)
    while not finished():
        assert time.monotonic() - began < 1200, f"the {sweep} sweep did not finish"
        time.sleep(0.2)
    return time.monotonic() - began


def fetch(urls):
    from sources.models import Source

    Source.objects.bulk_create(Source(url=url, full_text="never") for url in urls)
    return seconds_until("fetch", lambda: not Source.objects.filter(last_success_at=None).exists())


def send(issue):
    from django.utils import timezone

    from digest.models import Digest

    Digest.objects.filter(pk=issue.pk).update(state=Digest.State.PUBLISHED, published_at=timezone.now())
    return seconds_until("deliver", lambda: issue.deliveries.filter(state="sent").count() == READERS)


with ExitStack() as stack:
    urls, requests = stack.enter_context(many_feeds(2 * FEEDS, feed, FEED_SECONDS))
    folder = stack.enter_context(temporary_folder())
    stack.enter_context(installed(folder, Postgres(folder / "postgres")))
    env = {"DATABASE_URL": stack.enter_context(delayed(os.environ["DATABASE_URL"])), "EMAIL_CONNECTIONS": "16"}
    mail = stack.enter_context(MailServer())
    env["EMAIL_URL"] = mail.url
    from django.utils import timezone

    from aggregator.jobs.models import Heartbeat
    from digest.models import Digest, Edition
    from sources.models import FetchRun, Item, Source, Stage
    from tests.support.readers import make_readers
    from tests.support.rows import make_issue

    # Disabled, because an edition would fetch every source again before its send time.
    Edition.objects.update(enabled=False)
    people, today = make_readers(READERS), timezone.now().date()
    issues = [make_issue(state=Digest.State.DRAFT, date=today - timedelta(days)) for days in (1, 0)]
    made_up = Item.objects.count()
    Source.objects.update(enabled=False, last_success_at=timezone.now())
    running, results = 0, []
    for clusters, some, issue in [(1, urls[:FEEDS], issues[0]), (4, urls[FEEDS:], issues[1])]:
        for _ in range(running, running := clusters):
            stack.enter_context(Serve(folder / "serve.log", "--only", "io", env=env))
        until(lambda: Heartbeat.objects.filter(process="io").count() == running, 300)
        # What the last round fetched must not still be taking up the processors.
        Item.objects.update(stage=Stage.GROUPED)
        time.sleep(5)
        results.append({"sending": send(issue), "fetching": fetch(some)})
        print(f"{clusters} io:", ", ".join(f"{job} {took:.1f} s" for job, took in results[-1].items()), flush=True)
    for job, alone in results[0].items():
        print(f"{job}: four clusters are {alone / results[1][job]:.2f} times as fast")
    counts = [sum(requests), FetchRun.objects.count(), Item.objects.count() - made_up]
    print("{} feeds: {} requests, {} fetches logged, {} items".format(2 * FEEDS, *counts))
    print(f"{READERS} readers and two issues: {len(mail.raw)} messages")
    assert set(requests) == {1} and counts == [2 * FEEDS] * 3, "a feed was fetched twice"
    assert mail.recipients == sorted(2 * people), "a message was lost or sent twice"
