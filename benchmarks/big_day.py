"""A day of 5,000 sources and 50,000 items through a real `serve`, beside a tenth of it. Linux, with a C compiler.

The clock moves on an hour whenever the product has nothing left to do, so the seconds are those in which it worked.
Feeds answer after 50 ms and give the full text, some 300 words of invented English; a third of the items share their
event with two others. The embedding model is the default one, and there is no chat model.
"""

import argparse
import multiprocessing
import os
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from operator import truediv

import psutil
from fault_run.machine import FakeClockAndDisk
from installation import Postgres, Serve, installed, process_tree, temporary_folder
from invented_news import invent_article
from many_feeds import loopback_ip, many_feeds

from tests.support.product import Product, free_port, get
from tests.support.web import rss

ITEMS_PER_SOURCE, READERS, DAY = 10, 100, timedelta(days=1)
# Just after one issue's send time, so that the day ends with the next.
START = datetime.now(UTC).replace(hour=8, minute=1) + DAY


def feeds(sources, machine):
    total = sources * ITEMS_PER_SOURCE

    def entry(number):
        title, paragraphs = invent_article(number - number % 3 if number // 3 % 3 == 0 else number, outlet=number)
        return {
            "title": title,
            "link": f"http://{loopback_ip(number % sources)}/{number}",
            "description": "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs),
            "pubDate": START + DAY * number / total,
        }

    def feed(source):
        out = range(source, min(total, int((machine.now() - START) / DAY * total)), sources)
        return len(out), lambda: rss(map(entry, reversed(out)), f"Outlet {source}")

    return feed


class ResourceMonitor:
    """Measures the total memory and CPU time of Copydesk's processes and its database's."""

    def __init__(self, roots):
        self.roots, self.peak = roots, 0
        threading.Thread(target=self._watch, daemon=True).start()

    def _sum(self, measure):
        total = 0
        for process in [member for root in self.roots for member in process_tree(root)]:
            with suppress(psutil.Error):
                total += measure(process)
        return total

    def _watch(self):
        while True:
            self.peak = max(self.peak, self._sum(lambda process: process.memory_full_info().pss))
            time.sleep(1)

    def cpu_seconds(self):
        return self._sum(lambda process: sum(process.cpu_times()[:4]))


def run_one_day(sources, on_postgres):
    with ExitStack() as stack:
        folder = stack.enter_context(temporary_folder())
        machine, postgres = FakeClockAndDisk(folder), on_postgres and Postgres(folder / "postgres")
        machine.set_clock(START)
        urls, requests = stack.enter_context(many_feeds(sources, feeds(sources, machine), 0.05))
        stack.enter_context(installed(folder, postgres, COPYDESK_EMBEDDING_MODEL=""))
        from fault_run.strikes import IdleMonitor

        _prepare(folder, urls)
        bind = f"127.0.0.1:{free_port()}"
        serve = stack.enter_context(Serve(folder / "serve.log", "--bind", bind, env=machine.env))
        gauge = ResourceMonitor([serve.process, postgres.process()] if postgres else [serve.process])
        watch, hours = IdleMonitor(machine, [serve], patience=3600), []
        # The extra hour at the end collects entries that were published after their feed's last poll.
        for hour in [*range(25), 28]:
            machine.set_clock(max(machine.now(), START + timedelta(hours=hour)))
            began = time.monotonic()
            watch.expect_a_tick()
            watch.until()
            assert get(f"http://{bind}/all/")
            hours.append(time.monotonic() - began)
        cpu = gauge.cpu_seconds()
        print(f"{sources} sources: {sum(requests)} requests, {_outcome(sources)}")
        print(f"    at work {sum(hours):.0f} s of the day ({max(hours):.0f} s in its busiest hour), {cpu:.0f} CPU s")
        print(f"    peak {gauge.peak / 1e6:.0f} MB summed PSS", flush=True)
        return sum(hours), cpu


def _prepare(folder, urls):
    from digest.models import Edition
    from sources.models import Source
    from tests.support.readers import make_readers

    # Gets the embedding model, if it is not cached, outside what is measured.
    Product(folder, **os.environ).run("process")
    Edition.objects.update(unattended=True, created_at=START)
    Source.objects.bulk_create(Source(url=url, created_at=START) for url in urls)
    make_readers(READERS)


def _outcome(sources):
    from digest.models import Delivery, Digest, Story
    from sources.models import Item, Stage

    items, issue = Item.objects.filter(stage=Stage.GROUPED).count(), Digest.objects.get(state="published")
    assert items == Item.objects.count() == sources * ITEMS_PER_SOURCE, f"{items} items were grouped"
    assert Delivery.objects.filter(state="sent").count() == READERS
    return f"{items} items in {Story.objects.count()} stories, an issue of {issue.entries.count()} sent"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="?", type=int, default=5000)
    parser.add_argument("--postgres", action="store_true")
    options, costs = parser.parse_args(), []
    for size in (options.sources // 10, options.sources):
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as apart:
            costs.append(apart.submit(run_one_day, size, options.postgres).result())
    print(
        "ten times the day took {:.1f} times the time and {:.1f} times the CPU".format(
            *map(truediv, *costs[::-1], strict=False)
        )
    )
