"""A real SMTP server on loopback."""

import email
import email.policy
import logging
from collections import Counter
from types import SimpleNamespace

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.conf import settings
from django.core.signals import setting_changed
from django.dispatch import receiver

from aggregator.config.mail import build_mailers
from tests.support.product import free_port

logging.getLogger("mail.log").setLevel(logging.ERROR)


@receiver(setting_changed)
def rebuild_mailers(setting, value, enter, **_):
    """Derive MAILERS from an overridden EMAIL_ROUTE, as the settings do at start-up."""
    if setting == "EMAIL_ROUTE" and enter:
        settings.MAILERS = build_mailers(value)


class MailServer:
    """`at_mail`, `at_recipient` and `at_data` are given an address, and may return a reply, or "drop" to hang up.

    Hanging up at data keeps the message, as a server does that dies just after queueing it.
    `login` is a user and password to insist on. Other options go to aiosmtpd.
    """

    def __init__(self, login=None, **options):
        self.raw, self.tries, self.peers, self.ehlo_names = [], Counter(), set(), set()
        self.at_mail = self.at_recipient = self.at_data = lambda address: None
        if login:
            expected = tuple(word.encode() for word in login)
            options |= {
                "auth_required": True,
                "authenticator": lambda *given: AuthResult(success=tuple(given[-1]) == expected, handled=False),
            }
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        # aiosmtpd reads every attribute of its handler on each connection, which would parse all the messages.
        hooks = SimpleNamespace(**{name: getattr(self, name) for name in dir(self) if name.startswith("handle_")})
        self.controller = Controller(hooks, "127.0.0.1", self.port, server_hostname="mail.test", **options)

    def __enter__(self):
        self.controller.start()
        return self

    def __exit__(self, *_):
        self.controller.stop()

    @property
    def recipients(self):
        return sorted(address for address, _ in self.raw)

    @property
    def messages(self):
        """In the order of arrival."""
        return [email.message_from_bytes(content, policy=email.policy.default) for _, content in self.raw]

    def _answer(self, server, reply):
        if reply == "drop":
            server.transport.abort()
        return reply or "250 OK"

    async def handle_MAIL(self, server, session, envelope, address, options):
        self.peers.add(session.peer)
        self.ehlo_names.add(session.host_name)
        if not (reply := self.at_mail(address)):
            envelope.mail_from = address
        return self._answer(server, reply)

    async def handle_RCPT(self, server, session, envelope, address, options):
        self.tries[address] += 1
        if not (reply := self.at_recipient(address)):
            envelope.rcpt_tos.append(address)
        return self._answer(server, reply)

    async def handle_DATA(self, server, session, envelope):
        reply = self.at_data(envelope.rcpt_tos[0])
        if reply in (None, "drop"):
            self.raw += [(address, envelope.content) for address in envelope.rcpt_tos]
        return self._answer(server, reply)
