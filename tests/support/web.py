"""A real HTTP server on loopback, and feeds to put on it."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from email.message import Message
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from xml.sax.saxutils import escape


@dataclass
class FakeResponse:
    """A status of 0 hangs up without answering."""

    body: bytes | str = b""
    status: int = 200
    type: str = "application/xml"
    headers: dict = field(default_factory=dict)


@dataclass
class RecordedRequest:
    method: str
    path: str
    headers: Message
    body: bytes


class FakeWebServer:
    """`put` serves a FakeResponse, or a function from a RecordedRequest to one, at a path with or without its query."""

    def __init__(self, host="127.0.0.1"):
        self.pages, self.visits = {}, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                reply = site.reply_to(RecordedRequest(self.command, self.path, self.headers, body))
                if not reply.status:
                    return
                content = reply.body.encode() if isinstance(reply.body, str) else reply.body
                with suppress(ConnectionError):
                    self.send_response(reply.status)
                    for name, value in (
                        {"Content-Type": reply.type, "Content-Length": len(content)} | reply.headers
                    ).items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(content)

            do_GET = do_POST = do_PUT = do_PATCH = answer

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer((host, 0), Handler)

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()

    def url(self, path=""):
        return "http://{}:{}{}".format(*self.server.server_address, path)

    def put(self, path, page):
        self.pages[path] = page
        return self.url(path)

    def reply_to(self, visit):
        self.visits.append(visit)
        page = self.pages.get(visit.path) or self.pages.get(visit.path.partition("?")[0]) or FakeResponse(status=404)
        return page(visit) if callable(page) else page


def rss(entries, name="A feed"):
    """RSS 2.0 from dictionaries with any of title, link, guid, description and pubDate."""

    def element(tag, value):
        return f"<{tag}>{escape(format_datetime(value) if isinstance(value, datetime) else str(value))}</{tag}>"

    items = "".join(f"<item>{''.join(element(*pair) for pair in entry.items())}</item>" for entry in entries)
    channel = f"<channel>{element('title', name)}{items}</channel>"
    return f'<?xml version="1.0" encoding="utf-8"?><rss version="2.0">{channel}</rss>'.encode()
