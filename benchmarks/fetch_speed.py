"""How long `fetch --all` takes and how much memory it holds: 500 feeds beside newsboat, then 5,000.

Each feed has 20 entries of about 2 KB, answers after 50 ms, and has a loopback address of its own (so, Linux).
Give other sizes as arguments. newsboat is timed on the first size, if it is installed.
"""

import asyncio
import multiprocessing
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support.product import MANAGE, Product, free_port
from tests.support.web import rss

ENTRIES, LATENCY = 20, 0.05


def loopback_ip(number):
    return f"127.0.{1 + number // 250}.{1 + number % 250}"


def feeds(count):
    """Invented prose with a natural spread of words, and curly quotes, since real text is seldom all ASCII."""
    rng, now = random.Random(0), datetime.now(UTC)
    words = ["".join(rng.choices("etaoinshrdlucmfwypvbg", k=rng.randint(2, 9))) for _ in range(30_000)]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def prose(length):
        return " ".join(rng.choices(words, cum_weights=weights, k=length)).capitalize()

    paragraphs = [f'<p>{prose(35)}. “{prose(25)}.” <a href="/more">More</a></p>' for _ in range(5000)]
    for site in range(count):
        entries = [
            {
                "title": prose(10),
                "link": f"http://{loopback_ip(site)}/{number}",
                "description": "".join(rng.sample(paragraphs, 5)),
                "pubDate": now - timedelta(hours=1 + number),
            }
            for number in range(ENTRIES)
        ]
        yield loopback_ip(site), rss(entries)


def serve(count, port, ready):
    bodies = dict(feeds(count))

    async def answer(reader, writer):
        asked = (await reader.readuntil(b"\r\n\r\n")).lower()
        await asyncio.sleep(LATENCY)
        status, body = (304, b"") if b"if-none-match" in asked else (200, bodies[writer.get_extra_info("sockname")[0]])
        writer.write(b'HTTP/1.1 %d -\r\nETag: "1"\r\nContent-Length: %d\r\n' % (status, len(body)))
        writer.write(b"Content-Type: application/rss+xml\r\nConnection: close\r\n\r\n" + body)
        await writer.drain()
        writer.close()

    async def run():
        server = await asyncio.start_server(answer, list(bodies), port)
        ready.set()
        await server.serve_forever()

    asyncio.run(run())


def measure(command, env=None):
    """Seconds, the peak of resident memory summed over the process and its children in MB, and what it printed."""
    began, peak = time.monotonic(), 0
    process = psutil.Popen(command, env=env, stdout=subprocess.PIPE, text=True)
    while True:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children()]))
        with suppress(subprocess.TimeoutExpired):
            output = process.communicate(timeout=0.2)[0]
            break
    assert process.returncode == 0, output
    return time.monotonic() - began, peak / 1e6, output


def processor_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def copydesk(urls, folder):
    product = Product(folder)
    product.run("migrate")
    (folder / "feeds.txt").write_text("\n".join(urls))
    product.run("sources", "import", folder / "feeds.txt")
    before = processor_seconds()
    new = measure([*MANAGE, "fetch", "--all"], product.env)
    used = processor_seconds() - before
    same = measure([*MANAGE, "fetch", "--all"], product.env)
    assert f"failed: 0. Articles new: {len(urls) * ENTRIES}," in new[2], new[2]
    assert "failed: 0. Articles new: 0," in same[2], same[2]
    return new[0], same[0], new[1], used


def newsboat(urls, folder):
    (folder / "urls").write_text("\n".join(urls))
    (folder / "config").write_text("reload-threads 16\n")
    command = ["newsboat", "-u", folder / "urls", "-c", folder / "cache.db", "-C", folder / "config", "-x", "reload"]
    return [measure(command)[0] for _ in range(2)]


def main(sizes):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    port, ready = free_port(), multiprocessing.Event()
    multiprocessing.Process(target=serve, args=(max(sizes), port, ready), daemon=True).start()
    assert ready.wait(300), "the feeds were not served"
    first = None
    for size in sizes:
        urls = [f"http://{loopback_ip(number)}:{port}/feed" for number in range(size)]
        with tempfile.TemporaryDirectory() as folder:
            new, same, peak, used = copydesk(urls, Path(folder))
            print(f"{size} feeds: {new:.1f} s new ({used:.1f} s of CPU), {same:.1f} s unchanged, peak {peak:.0f} MB")
            if first:
                print(f"  {new / first:.1f} times the time of {sizes[0]} feeds")
            elif shutil.which("newsboat"):
                theirs = newsboat(urls, Path(folder))
                print(f"  newsboat: {theirs[0]:.1f} s new, {theirs[1]:.1f} s unchanged")
                print(f"  {theirs[0] / new:.2f} times its speed when new, {theirs[1] / same:.2f} unchanged")
            first = first or new


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [500, 5000])
