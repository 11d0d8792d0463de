"""The readers' pages over HTTP, with 1,000,000 items or the number given: idle, and then during a round and a send.

It needs about 4 GB of disk.
"""

import http.client
import os
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote

import rig
from django.core.management import call_command
from invented_news import invent_article
from many_feeds import many_feeds
from reading_rows import START, grow_to

from digest.models import Digest, Story, Subscriber
from digest.publication.paging import cursor_of
from sources.models import FetchRun, Source
from tests.support.product import MANAGE, free_port, get, until
from tests.support.web import rss

ROUNDS, FEEDS, READERS = 60, 1000, 30_000
QUERIES = ["the", "OpenAI chip", "GPT-5", "C++", '"AI model"', "模型", "蘋果", "发布 芯片", "的", "absent"]
COMMON_WORDS = ["the AI model OpenAI chip GPT-5 C++", "the AI model", "的 模型 发布 芯片 苹果", "模型发布芯片苹果的"]


def page_urls():
    """For each row of the results table, the URLs that its requests rotate through."""
    issues = list(Digest.objects.select_related("edition")[:ROUNDS])
    stories = Story.objects.filter(selected=True).order_by("-id")[: 50 * ROUNDS : 50]

    def last(hours):
        return "before=" + cursor_of(START + timedelta(hours=hours), 0)

    return {
        "empty Django view": ["/empty"],
        "front page": ["/"],
        "an issue": [issue.path for issue in issues],
        "archive month": [f"/archive/{issue.date:%Y-%m}/" for issue in issues],
        "a story": [story.path for story in stories],
        "selected": ["/selected/"],
        "selected, last full page": [f"/selected/?{last(3)}"],
        "hot": ["/hot/"],
        "all": ["/all/"],
        "all, last full page": [f"/all/?{last(0.4)}"],
        "all, three filters": ["/all/?category=models&tag=anthropic&language=zh"],
        "a category": ["/categories/models/", "/categories/business/", "/categories/research/"],
        "a tag": ["/tags/openai/", "/tags/devices/"],
        "a source": ["/sources/1/", "/sources/400/"],
        "a topic": ["/topics/frontier-labs/", "/topics/robots/"],
        "search": [f"/search/?q={quote(query)}" for query in QUERIES],
        "search, many common words": [f"/search/?q={quote(query)}" for query in COMMON_WORDS],
        "feed of all": ["/feeds/all.xml"],
        "API items": ["/api/v1/items"],
    }


@contextmanager
def serving():
    port, here = free_port(), Path(__file__).parent
    env = os.environ | {"COPYDESK_RATE_LIMIT": "100000", "PYTHONPATH": f"{here}{os.pathsep}{here.parent}"}
    words = f"--interface wsgi --port {port} --blocking-threads 8 --log-level error reading_server:application"
    server = subprocess.Popen([sys.executable, "-m", "granian", *words.split()], env=env)
    try:
        until(lambda: get(f"http://127.0.0.1:{port}/healthz"))
        yield http.client.HTTPConnection("127.0.0.1", port)
    finally:
        server.terminate()
        server.wait()


def fetch(connection, path):
    began = time.perf_counter()
    connection.request("GET", path)
    reply = connection.getresponse()
    size = len(reply.read())
    assert reply.status == 200, (path, reply.status)
    return (time.perf_counter() - began) * 1000, size


def measure(connection, lines):
    """Requests are interleaved, so that a busy moment affects all rows alike. Returns the overall 95th percentile."""
    rounds = [[fetch(connection, paths[n % len(paths)]) for paths in lines.values()] for n in range(ROUNDS)]
    for name, results in zip(lines, zip(*rounds, strict=True), strict=True):
        times, sizes = zip(*results, strict=True)
        median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"  {name:26} {median:6.1f} ms median {p95:6.1f} ms p95 {max(sizes) / 1000:5.0f} KB", flush=True)
    return statistics.quantiles([took for results in rounds for took, _ in results], n=20)[-1]


def feed(number):
    articles = (invent_article(20 * number + n) for n in range(20))
    return 1, lambda: rss([{"title": title, "description": " ".join(text)} for title, text in articles])


@contextmanager
def fetching_and_sending():
    Source.objects.update(enabled=False)
    issue, port = Digest.objects.latest("date"), free_port()
    rows = (Subscriber(email=f"reader{n}@example.org", state="active") for n in range(READERS))
    issue.edition.subscribers.add(*Subscriber.objects.bulk_create(rows))
    sink = [sys.executable, "-m", "aiosmtpd", "-n", "-c", "aiosmtpd.handlers.Sink", "-l", f"127.0.0.1:{port}"]
    env = os.environ | {"EMAIL_URL": f"smtp://127.0.0.1:{port}"}
    with many_feeds(FEEDS, feed, 1) as (urls, _):
        Source.objects.bulk_create(Source(url=url) for url in urls)
        commands = [sink, [*MANAGE, "fetch", "--all"], [*MANAGE, "issue", "send", "--date", str(issue.date)]]
        running = [subprocess.Popen(command, env=env) for command in commands]
        try:
            until(lambda: FetchRun.objects.exists() and issue.deliveries.filter(state="sent").exists())
            yield
            print("Still running at the end:", [process.poll() is None for process in running[1:]])
        finally:
            for process in running:
                process.kill()


if __name__ == "__main__":
    rig.print_machine_info()
    call_command("migrate", verbosity=0)
    grow_to(size := int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
    lines = page_urls()
    with serving() as connection:
        print(f"{size:,} items, {ROUNDS} requests for each row, one at a time. First visits:")
        measure(connection, lines)
        print("Idle:")
        idle = measure(connection, lines)
        with fetching_and_sending():
            print("During a round and a send:")
            busy = measure(connection, lines)
    print(f"95th percentile of all requests: {idle:.1f} ms idle, {busy:.1f} ms busy, {busy / idle:.1f} times")
