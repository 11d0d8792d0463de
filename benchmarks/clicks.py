"""Sends 200 clicks a second to a real server for 15 seconds, while a writer holds the database for five of them."""

import http.client
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import rig
from django.core.management import call_command
from django.db import transaction
from site_speed import serving

from digest.delivery.mail.links import CountedLink
from digest.delivery.signed_links import LinkSigner
from digest.models import LinkClicks
from tests.support.product import until
from tests.support.rows import make_issue

RATE, SECONDS, LINKS = 200, 15, 30


def click(number):
    time.sleep(max(0, start + number / RATE - time.monotonic()))
    began, connection = time.monotonic(), http.client.HTTPConnection("127.0.0.1", port, source_address=address(number))
    connection.request("GET", paths[number % LINKS], headers={"User-Agent": "Mozilla/5.0", "Accept-Language": "en"})
    assert connection.getresponse().status == 302
    connection.close()
    return (time.monotonic() - began) * 1000


def address(number):
    return f"127.1.{number // 250}.{1 + number % 250}", 0


@transaction.atomic
def hold_the_database():
    time.sleep(5)


def counted():
    return sum(LinkClicks.objects.values_list("clicks", flat=True))


rig.print_machine_info()
call_command("migrate", verbosity=0)
issue = make_issue(date=date(2026, 3, 2))
links = [CountedLink(issue.edition.slug, issue.date, f"https://outlet.example/{n}", False) for n in range(LINKS)]
paths = [f"/go/{link.token(LinkSigner())}" for link in links]
with serving() as server, ThreadPoolExecutor(16) as threads:
    port, start = server.port, time.monotonic()
    threading.Timer(5, hold_the_database).start()
    times = list(threads.map(click, range(RATE * SECONDS)))
    took = time.monotonic() - start
    until(lambda: counted() >= len(times), 20)
print(f"{len(times)} clicks in {took:.1f} s, {counted()} counted; median {statistics.median(times):.1f} ms")
print(f"95th percentile {statistics.quantiles(times, n=20)[-1]:.1f} ms")
