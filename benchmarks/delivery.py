"""Times `issue send` with the sample issue, padded or cut to 25 entries, against SMTP servers on loopback.

aiosmtpd is a real server. The sink only counts messages, so it shows our own cost. Arguments choose the runs: any of
aiosmtpd, sink and memory. Clicks are counted, and each reader follows two of 40 topics, so the copies differ.
"""

import email
import multiprocessing
import os
import smtplib
import socketserver
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from email import policy

import psutil
import rig
from django.core.mail import EmailMultiAlternatives
from django.core.management import call_command

from digest.models import Digest, Edition, Subscriber
from digest.sample.build import create_sample_once
from tests.support.news import make_report
from tests.support.product import MANAGE, free_port
from tests.support.rows import make_story

TOPICS = 40
forking = multiprocessing.get_context("fork")
received, first, listening = forking.Value("i"), forking.Queue(), forking.Event()


def count(message):
    with received.get_lock():
        if not received.value:
            first.put(message)
        received.value += 1


class Sink(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                message = b""
                while not message.endswith(b"\r\n.\r\n"):
                    message += self.rfile.read1(1 << 17)
                count(message[:-3].replace(b"\r\n..", b"\r\n."))
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")

    @staticmethod
    async def handle_DATA(server, session, envelope):
        count(envelope.content)
        return "250 ok"


def serve(kind, port):
    if kind == "aiosmtpd":
        from aiosmtpd.controller import Controller

        Controller(Sink, "127.0.0.1", port).start()
        listening.set()
        time.sleep(3600)
    server = socketserver.ThreadingTCPServer(("127.0.0.1", port), Sink)
    listening.set()
    server.serve_forever()


@contextmanager
def server(kind):
    port, received.value = free_port(), 0
    listening.clear()
    process = forking.Process(target=serve, args=(kind, port), daemon=True)
    process.start()
    listening.wait()
    yield port
    process.terminate()


def make_sample_issue():
    create_sample_once()
    Digest.objects.update(edition=Edition.main())
    issue = Digest.objects.get()
    issue.entries.filter(pk__in=list(issue.entries.values_list("pk", flat=True)[25:])).delete()
    for entry in issue.entries.filter(section="main").exclude(summary="")[: 25 - issue.entries.count()]:
        entry.pk = None
        entry.save()
    Edition.objects.update(count_clicks=True)
    item = make_story(make_report("A story that missed the issue")).lead
    for n in range(2 * TOPICS):
        link = {"title": f"Another story on topic {n}", "url": f"https://outlet.example/{n}", "source": "Outlet"}
        issue.personal_links.create(item=item, subjects=[f"topic:{n % TOPICS}"], **link)
    return issue


def follows(reader):
    return [f"topic:{reader % TOPICS}", f"topic:{reader // TOPICS % TOPICS}"]


def add_subscribers(readers):
    issue.deliveries.all().delete()
    for start in range(Subscriber.objects.count(), readers, 1000):
        numbers = range(start, start + 1000)
        rows = [Subscriber(email=f"reader{n}@example.org", state="active", follows=follows(n)) for n in numbers]
        issue.edition.subscribers.add(*Subscriber.objects.bulk_create(rows))


def time_copydesk(port, readers):
    """Seconds for the whole command, start-up included, and its peak resident memory in MB."""
    add_subscribers(readers)
    began, peak = time.perf_counter(), 0
    env = os.environ | {"EMAIL_URL": f"smtp://127.0.0.1:{port}"}
    command = psutil.Popen([*MANAGE, "issue", "send"], env=env, stdout=subprocess.DEVNULL)
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, command.memory_info().rss)
        time.sleep(0.05)
    seconds = time.perf_counter() - began
    assert received.value == readers == issue.deliveries.filter(state="sent").count()
    return seconds, peak / 1e6


def time_smtplib(port, readers, message):
    began = time.perf_counter()
    with smtplib.SMTP("127.0.0.1", port, "localhost") as connection:
        for n in range(readers):
            connection.sendmail("desk@news.example", f"reader{n}@example.org", message)
    return time.perf_counter() - began


def time_django_mime(message, copies=200):
    """Seconds that Django's own class takes to encode 10,000 copies."""
    text, html = (part.get_content() for part in email.message_from_bytes(message, policy=policy.default).iter_parts())
    began = time.perf_counter()
    for n in range(copies):
        copy = EmailMultiAlternatives("Issue", text, "desk@news.example", [f"reader{n}@example.org"])
        copy.attach_alternative(html, "text/html")
        copy.message(policy=policy.SMTP).as_bytes()
    return (time.perf_counter() - began) * 10_000 / copies


call_command("migrate", verbosity=0)
rig.print_machine_info()
issue, wanted = make_sample_issue(), sys.argv[1:] or ["aiosmtpd", "sink", "memory"]
for kind in (name for name in wanted if name != "memory"):
    with server(kind) as port:
        seconds, peak = time_copydesk(port, 10_000)
        loop = time_smtplib(port, 10_000, message := first.get())
    assert b"Another story on topic" in message and b"/go/" in message
    print(f"Encoding alone with Django's EmailMultiAlternatives would take {time_django_mime(message):.1f} s")
    print(
        f"{kind}: {issue.entries.count()} entries, {len(message) / 1000:.0f} KB, to 10,000 readers in {seconds:.1f} s: "
        f"{10_000 / seconds:.0f} a second, {seconds / loop:.2f} times the bare loop's {loop:.1f} s; peak {peak:.0f} MB"
    )
if "memory" in wanted:
    with server("sink") as port:
        seconds, peak = time_copydesk(port, 100_000)
        first.get()
    print(f"sink: 100,000 readers in {seconds:.1f} s: {100_000 / seconds:.0f} a second; peak {peak:.0f} MB")
