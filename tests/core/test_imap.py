import socket
import threading
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from imapclient import IMAPClient

from aggregator import imap
from aggregator.config.network import parse_networks
from aggregator.imap import Mailbox, MailboxError, read_new_messages
from aggregator.text.messages import render_message

SINCE = date(2020, 1, 1)


def message(number):
    return f"Subject: {number}\r\n\r\nText\r\n".encode()


def read(inbox, cursor="", **changes):
    return read_new_messages(replace(inbox.mailbox, **changes), inbox.password, cursor, SINCE)


def error_of(mailbox, password, **options):
    with pytest.raises(MailboxError) as raised:
        read_new_messages(mailbox, password, "", SINCE, **options)
    return render_message(raised.value.note)


def test_each_recent_message_is_read_once_and_stays_unread(inbox):
    arrived = datetime(2021, 3, 2, 13, tzinfo=UTC)
    inbox.deliver(message(0), at=datetime(2019, 1, 1, tzinfo=UTC))
    inbox.deliver(message(1), at=arrived)
    first = read(inbox)
    assert first.messages == [imap.ReceivedMessage(message(1), arrived)]
    assert read(inbox, first.cursor) == imap.NewMessages(first.cursor)
    inbox.deliver(message(2))
    assert [each.data for each in read(inbox, first.cursor).messages] == [message(2)]
    assert inbox.unread() == 3


def test_a_renumbered_folder_is_read_from_its_start(inbox):
    inbox.deliver(message(1), folder="简报")
    assert len(read(inbox, "1:500", folder="简报").messages) == 1


@pytest.mark.slow
def test_a_full_mailbox_is_read_in_parts_and_a_huge_message_is_cut_off(inbox):
    inbox.deliver(message(0) + b"Text\r\n" * 400_000, *map(message, range(imap.MAX_MESSAGES)))
    first = read(inbox)
    assert (first.has_more, len(first.messages[0].data)) == (True, imap.MAX_MESSAGE_BYTES)
    rest = read(inbox, first.cursor)
    assert (rest.has_more, len(rest.messages)) == (False, 1)


def test_the_certificate_must_be_trusted_and_name_the_host(inbox, monkeypatch, settings):
    settings.NETWORKS = parse_networks("localhost,127.0.0.0/8")
    secure = replace(inbox.mailbox, scheme="imaps", host="localhost", port=inbox.server.tls_port)
    assert "certificate" in error_of(secure, inbox.password)
    monkeypatch.setenv("SSL_CERT_FILE", str(inbox.server.authority))
    assert read_new_messages(secure, inbox.password, "", SINCE).messages == []
    assert "certificate" in error_of(replace(secure, host="127.0.0.1"), inbox.password)


def test_errors_name_their_cause(inbox, settings):
    assert "refused the user name or password" in error_of(inbox.mailbox, "密码\r\nx LOGOUT")
    assert "The mailbox has: INBOX" in error_of(replace(inbox.mailbox, folder="News"), inbox.password)
    settings.NETWORKS = parse_networks("127.0.0.2")
    assert "COPYDESK_NETWORKS" in error_of(inbox.mailbox, inbox.password)


def test_a_server_that_never_finishes_its_answer_is_cut_off():
    def drip():
        with listener.accept()[0] as connection, suppress(OSError):
            connection.sendall(b"* OK [CAPABILITY IMAP4rev1] Hello\r\n")
            tag = connection.recv(100).split()[0]
            connection.sendall(b"* CAPABILITY IMAP4rev1\r\n" + tag + b" OK\r\n")
            while True:
                connection.sendall(b"* OK Wait\r\n")
                time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, daemon=True).start()
        mailbox = Mailbox("imap", "a", "127.0.0.1", listener.getsockname()[1])
        assert "could not be read" in error_of(mailbox, "secret", seconds=0.3)


_NAMES = st.text("aZ1 @:/%?#[+&简\n", min_size=1)


@given(_NAMES, _NAMES.filter(lambda name: name == name.strip("/")), st.integers(1, 65535))
def test_any_user_and_folder_survive_the_url(user, folder, port):
    mailbox = Mailbox("imaps", user, "imap.news.example", port, folder)
    assert Mailbox.parse(mailbox.url) == mailbox


@pytest.mark.parametrize("url", ["", "https://a@b.example", "imaps://b.example", "imaps://a:pw@b", "imaps://a@b:x"])
def test_other_urls_are_refused(url):
    with pytest.raises(MailboxError):
        Mailbox.parse(url)


@pytest.mark.parametrize("max_messages", [2, 200])
def test_old_messages_are_skipped_when_the_server_ignores_search_criteria(inbox, monkeypatch, max_messages):
    search = IMAPClient.search
    monkeypatch.setattr(IMAPClient, "search", lambda client, _criteria: search(client, "ALL"))
    monkeypatch.setattr(imap, "MAX_MESSAGES", max_messages)
    inbox.deliver(message(0))
    inbox.deliver(*map(message, range(1, 5)), at=datetime(2019, 1, 1, tzinfo=UTC))
    result = read(inbox)
    assert ([each.data for each in result.messages], result.has_more) == ([message(0)], False)
    assert result.cursor.endswith(":5") and read(inbox, result.cursor).messages == []
