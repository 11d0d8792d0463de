"""A whole send through a mail server that is not written in Python, with TLS and a log-in."""

import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest
import trustme

from aggregator import http
from aggregator.config.mail import parse_route, parse_sender
from digest.delivery.sending import send_issue
from digest.models import Digest, Mailing
from tests.support.product import free_port
from tests.support.readers import make_readers, states

pytestmark = pytest.mark.skipif(not shutil.which("mailpit"), reason="mailpit is not installed; conda-forge has it")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def mailpit(folder, *options):
    """Gives its SMTP port, and a function that reads its API. Its certificate's authority is in authority.pem."""
    authority, smtp, web = trustme.CA(), free_port(), free_port()
    authority.cert_pem.write_to_path(folder / "authority.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "logins").write_text("desk:p@ss/word\n")
    command = [
        *("mailpit", "--quiet", "--disable-version-check", "--smtp-disable-rdns", "--database=mail.db"),
        *(f"--smtp=127.0.0.1:{smtp}", f"--listen=127.0.0.1:{web}", "--smtp-auth-file=logins"),
        *("--smtp-tls-cert=server.pem", "--smtp-tls-key=server.pem", *options),
    ]
    with subprocess.Popen(command, cwd=folder) as server:
        try:
            deadline = time.monotonic() + 30
            while not (is_listening(smtp) and is_listening(web)):
                assert server.poll() is None and time.monotonic() < deadline, "mailpit did not start"
                time.sleep(0.05)
            yield smtp, lambda path: http.get(f"http://127.0.0.1:{web}/api/v1/{path}").json()
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("scheme", "option"), [("smtp+tls", "--smtp-require-starttls"), ("smtp+ssl", "--smtp-require-tls")]
)
def test_an_issue_arrives_whole_over_tls_after_a_log_in(issue, settings, tmp_path, monkeypatch, scheme, option):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    settings.EMAIL_FROM, people = parse_sender("日报, Daily <news@news.example>"), make_readers(4)
    issue.entries.filter(position=0).update(title="港口重新开放")
    Digest.objects.update(introduction=".A line that begins with a dot.")
    with mailpit(tmp_path, option, "--smtp-allowed-recipients=^reader00[023]@") as (port, read):
        settings.EMAIL_ROUTE = parse_route(f"{scheme}://desk:wrong@127.0.0.1:{port}")
        assert (send_issue(issue)["waiting"], Mailing.objects.get().pause) == (4, "refused")
        settings.EMAIL_ROUTE = parse_route(f"{scheme}://desk:p%40ss%2Fword@127.0.0.1:{port}")
        send_issue(issue)
        arrived = sorted(message["To"][0]["Address"] for message in read("messages")["messages"])
        message = read("message/latest")
    assert arrived == [email for email, state in sorted(states(issue).items()) if state == "sent"]
    assert arrived == [people[0], *people[2:]]
    assert (message["From"]["Name"], message["Username"]) == ("日报, Daily", "desk")
    assert message["Subject"].startswith("港口重新开放") and "港口重新开放" in message["HTML"]
    assert ".A line that begins with a dot." in message["Text"].splitlines()
    assert message["ListUnsubscribe"]["Links"][0] in message["Text"] and not message["ListUnsubscribe"]["Errors"]
