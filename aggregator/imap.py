"""Reads new messages from an IMAP mailbox. The folder is opened read-only, so nothing is deleted or marked as read.

A mailbox's URL is `imaps://USER@HOST[:PORT][/FOLDER]`. With `imap://` the connection is upgraded by STARTTLS, which
only a loopback server may lack.
"""

import re
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from ipaddress import ip_address
from itertools import batched
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from django.conf import settings
from imapclient import IMAPClient, SocketTimeout
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError, LoginError

from aggregator.http import HttpError
from aggregator.http.network_guard import CONNECT_SECONDS, permitted_addresses
from aggregator.text.messages import StoredMessage, stored_message

MAX_SECONDS = 60.0
MAX_MESSAGES, MAX_BYTES = 200, 20_000_000
# A longer message is cut off here. Its text comes before its attachments.
MAX_MESSAGE_BYTES = 2_000_000
_PORTS = {"imaps": 993, "imap": 143}


class MailboxError(Exception):
    """`note` is a message for editors. It never holds the password."""

    def __init__(self, note: StoredMessage) -> None:
        super().__init__(note)
        self.note = note


@dataclass(frozen=True)
class Mailbox:
    scheme: str
    user: str
    host: str
    port: int
    folder: str = "INBOX"
    # The operator has named it, so COPYDESK_NETWORKS does not apply.
    is_trusted: bool = False

    @classmethod
    def parse(cls, url: str) -> Mailbox:
        with suppress(ValueError):
            parts = urlsplit(url.strip())
            if parts.scheme in _PORTS and parts.username and parts.hostname and parts.password is None:
                port, folder = parts.port or _PORTS[parts.scheme], unquote(parts.path.strip("/")) or "INBOX"
                return cls(parts.scheme, unquote(parts.username), parts.hostname, port, folder)
        raise MailboxError(stored_message("A mailbox's address has the form imaps://USER@SERVER/FOLDER."))

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == _PORTS[self.scheme] else f":{self.port}"
        return f"{self.scheme}://{quote(self.user, safe='')}@{host}{port}/{quote(self.folder)}"


@dataclass(frozen=True)
class ReceivedMessage:
    data: bytes
    received_at: datetime


@dataclass
class NewMessages:
    # Store this together with the messages, and pass it to the next call.
    cursor: str
    messages: list[ReceivedMessage] = field(default_factory=list)
    has_more: bool = False


def read_new_messages(
    mailbox: Mailbox, password: str, cursor: str, since: date, seconds: float = MAX_SECONDS
) -> NewMessages:
    """The messages after `cursor` that arrived on or after `since`, oldest first. Raises MailboxError.

    A server that renumbers the folder gives them all again, so the caller must recognise those it has seen.
    """
    enough_at = time.monotonic() + seconds / 2
    with _logged_in(mailbox, password, seconds) as client:
        validity = _open_folder(client, mailbox.folder)
        last = int(cursor.partition(":")[2]) if cursor.startswith(f"{validity}:") else 0
        # A range that ends in * always includes the newest message.
        uids = sorted(uid for uid in client.search(["UID", f"{last + 1}:*", "SINCE", since]) if uid > last)
        new, size = NewMessages(f"{validity}:{last}"), 0
        # QQ Mail can ignore SINCE and list the whole folder. SINCE has no time zone, so allow one more day.
        earliest = datetime(since.year, since.month, since.day, tzinfo=UTC) - timedelta(days=1)
        for uid in _filter_by_date(client, uids, earliest) if len(uids) > MAX_MESSAGES else uids:
            if (
                len(new.messages) >= MAX_MESSAGES
                or size >= MAX_BYTES
                or (new.messages and time.monotonic() > enough_at)
            ):
                new.has_more = True
                break
            # Another client may have deleted it meanwhile.
            if (message := _fetch(client, uid)) and message.received_at >= earliest:
                new.messages.append(message)
                size += len(message.data)
            new.cursor = f"{validity}:{uid}"
        else:
            new.cursor = f"{validity}:{max(uids, default=last)}"
        return new


def _filter_by_date(client: IMAPClient, uids: list[int], earliest: datetime) -> Iterator[int]:
    """Yield the `uids` that arrived at or after `earliest`, without downloading the messages."""
    for batch in batched(uids, 500, strict=False):
        rows = client.fetch(batch, ["INTERNALDATE"])
        yield from (uid for uid in batch if _get_received_at(rows.get(uid, {})) >= earliest)


def _get_received_at(parts: dict[bytes, Any]) -> datetime:
    received_at: datetime = parts.get(b"INTERNALDATE") or datetime.now(UTC)
    return received_at.astimezone(UTC)


def _open_folder(client: IMAPClient, folder: str) -> int:
    try:
        return int(client.select_folder(folder, readonly=True).get(b"UIDVALIDITY", 0))
    except IMAPClientError:
        folders = ", ".join(sorted(str(name) for _flags, _delimiter, name in client.list_folders()))[:300]
        text = stored_message(
            "The folder %(folder)s could not be opened. The mailbox has: %(folders)s.", folder=folder, folders=folders
        )
        raise MailboxError(text) from None


def _fetch(client: IMAPClient, uid: int) -> ReceivedMessage | None:
    parts = client.fetch([uid], ["INTERNALDATE", f"BODY.PEEK[]<0.{MAX_MESSAGE_BYTES}>"]).get(uid, {})
    if not (data := parts.get(b"BODY[]<0>") or parts.get(b"BODY[]")):
        return None
    return ReceivedMessage(data, _get_received_at(parts))


class _ContextForHost(ssl.SSLContext):
    """Checks the certificate against the host's name, although we connect to the IP address that the guard allowed."""

    host = ""

    def wrap_socket(self, sock: socket.socket, *args: Any, **kwargs: Any) -> ssl.SSLSocket:
        return super().wrap_socket(sock, server_hostname=self.host)


@contextmanager
def _logged_in(mailbox: Mailbox, password: str, seconds: float) -> Iterator[IMAPClient]:
    host, tls = mailbox.host, _ContextForHost(ssl.PROTOCOL_TLS_CLIENT)
    tls.host = host
    tls.load_default_certs()
    try:
        client = _connect(mailbox, tls, seconds)
        # The deadline is outermost, so that it covers logging out too.
        with _closed_after(client, seconds), client:
            if mailbox.scheme == "imap" and not ip_address(client.host).is_loopback:
                client.starttls(tls)
            _log_in(client, mailbox.user, password)
            yield client
    except HttpError as refusal:
        raise MailboxError(refusal.note) from None
    except LoginError as fault:
        # The library also reports a connection that is lost during the login as a refusal.
        if isinstance(fault.__context__, IMAPClientAbortError):
            raise MailboxError(_unreadable(mailbox, password, fault)) from None
        text = stored_message(
            "%(host)s refused the user name or password. Many providers need IMAP switched on and an app password.",
            host=host,
        )
        raise MailboxError(text) from None
    except ssl.SSLCertVerificationError:
        raise MailboxError(stored_message("The certificate of %(host)s is not valid for it.", host=host)) from None
    except (OSError, IMAPClientError, ValueError) as fault:
        raise MailboxError(_unreadable(mailbox, password, fault)) from None


def _unreadable(mailbox: Mailbox, password: str, fault: Exception) -> StoredMessage:
    return stored_message(
        "The mailbox at %(host)s, port %(port)s, could not be read: %(reason)s",
        host=mailbox.host,
        port=mailbox.port,
        reason=str(fault).replace(password or "\0", "…")[:200],
    )


def _connect(mailbox: Mailbox, tls: ssl.SSLContext, seconds: float) -> IMAPClient:
    def connect(address: str) -> IMAPClient:
        timeout = SocketTimeout(min(CONNECT_SECONDS, seconds), seconds)
        return IMAPClient(address, mailbox.port, ssl=mailbox.scheme == "imaps", ssl_context=tls, timeout=timeout)

    *others, last = permitted_addresses(mailbox.host, None if mailbox.is_trusted else settings.NETWORKS)
    for address in others:
        with suppress(OSError):
            return connect(address)
    return connect(last)


@contextmanager
def _closed_after(client: IMAPClient, seconds: float) -> Iterator[None]:
    """The library's timeout is for each read, so a server that sends slowly never reaches it."""
    with socket.fromfd(client.socket().fileno(), client.socket().family, socket.SOCK_STREAM) as connection:

        def close() -> None:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, close)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()


def _log_in(client: IMAPClient, user: str, password: str) -> None:
    # The LOGIN command cannot carry every character, and not every server offers AUTHENTICATE PLAIN.
    if re.fullmatch(r"[\w.@+-]+", user, re.ASCII) and password.isascii() and password.isprintable():
        client.login(user, password)
    else:
        client.plain_login(user, password)
    # NetEase's servers open no folder for a client that has not named itself.
    if client.has_capability("ID"):
        client.id_({"name": "Copydesk"})
