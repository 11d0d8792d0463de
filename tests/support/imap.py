"""A real IMAP server on loopback: Debian's dovecot-imapd. Tests that use it are skipped where it is missing."""

import grp
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import pytest
import trustme
from imapclient import IMAPClient

from aggregator.imap import Mailbox

PASSWORD = "correct-horse-7"
_CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
auth_failure_delay = 0
mail_fsync = never
mail_location = maildir:{folder}/mail/%u
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""


def _free_ports():
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


class ImapServer:
    """Every user name has an empty mailbox and the same password. `authority` signs its certificate for localhost."""

    def __enter__(self):
        if not (program := shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")):
            pytest.skip("dovecot is not installed")
        self.folder, (self.port, self.tls_port) = Path(tempfile.mkdtemp(prefix="imap-")), _free_ports()
        self.authority = self.folder / "authority.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.authority)
        authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(self.folder / "server.pem")
        # Dovecot refuses to read mail as root.
        user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
        os.chown(self.folder, user.pw_uid, user.pw_gid)
        names = {"user": user.pw_name, "group": grp.getgrgid(user.pw_gid).gr_name, "password": PASSWORD}
        (self.folder / "dovecot.conf").write_text(_CONFIG.format(**vars(self), **names))
        self.process = subprocess.Popen([program, "-F", "-c", self.folder / "dovecot.conf"])
        while self.process.poll() is None:
            with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.02)
        raise RuntimeError("dovecot did not start")

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


class Inbox:
    """One new account on the server."""

    password = PASSWORD

    def __init__(self, server):
        self.server, self.user = server, f"reader-{uuid4().hex[:8]}@news.example"
        self.mailbox = Mailbox("imap", self.user, "127.0.0.1", server.port)
        self.url = self.mailbox.url

    @contextmanager
    def client(self):
        with IMAPClient("127.0.0.1", self.server.port, ssl=False) as client:
            client.login(self.user, PASSWORD)
            yield client

    def deliver(self, *messages, at=None, folder="INBOX"):
        with self.client() as client:
            if not client.folder_exists(folder):
                client.create_folder(folder)
            for message in messages:
                client.append(folder, bytes(message), msg_time=at)

    def unread(self):
        with self.client() as client:
            client.select_folder("INBOX", readonly=True)
            return len(client.search("UNSEEN"))
