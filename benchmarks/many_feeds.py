"""Thousands of feeds, each on a loopback address of its own (so, Linux), served by another process."""

import asyncio
import multiprocessing
import resource
import socket
from contextlib import contextmanager, suppress


def loopback_ip(number):
    return f"127.0.{1 + number // 250}.{1 + number % 250}"


@contextmanager
def many_feeds(count, feed, latency):
    """`feed(number)` returns a version and a function that makes the body.

    Yields the feeds' URLs, and each feed's request count.
    """
    fork = multiprocessing.get_context("fork")
    requests, ready = fork.Array("i", count, lock=False), fork.Event()
    numbers = {loopback_ip(number): number for number in range(count)}
    with socket.create_server((loopback_ip(0), 0)) as probe:
        port = probe.getsockname()[1]

    async def answer(reader, writer):
        with suppress(OSError, EOFError):
            asked = await reader.readuntil(b"\r\n\r\n")
            requests[number := numbers[writer.get_extra_info("sockname")[0]]] += 1
            await asyncio.sleep(latency)
            version, make = feed(number)
            status, body = (304, b"") if b'"%d"' % version in asked else (200, make())
            writer.write(b'HTTP/1.1 %d -\r\nETag: "%d"\r\nContent-Length: %d\r\n' % (status, version, len(body)))
            writer.write(b"Content-Type: application/rss+xml\r\nConnection: close\r\n\r\n" + body)
            await writer.drain()
        writer.close()

    async def serve():
        resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
        server = await asyncio.start_server(answer, list(numbers), port)
        ready.set()
        await server.serve_forever()

    process = fork.Process(target=lambda: asyncio.run(serve()), daemon=True)
    process.start()
    try:
        assert ready.wait(300), "the feeds' server did not start"
        yield [f"http://{host}:{port}/feed" for host in numbers], requests
    finally:
        process.kill()
