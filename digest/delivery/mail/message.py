"""An e-mail that is rendered and MIME-encoded once, and then addressed to any number of recipients."""

import binascii
from dataclasses import dataclass, field
from email import policy
from email.headerregistry import Address
from email.utils import formatdate
from functools import cached_property

from django.conf import settings

from aggregator.text.normalize import one_line

# Quoted-printable text never holds "=_", so no content can end a part early.
_BOUNDARY = "=_copydesk"
# Repeats the local part of the Message-ID, which Amazon SES and other relays replace.
ID_HEADER = "X-Copydesk-ID"


def header_text(text: str) -> str:
    """Make text safe for a header. "=?" is split, because the email package would decode what follows, even line
    breaks.
    """
    return one_line(text).replace("=?", "= ?")


def encode_quoted_printable(text: str) -> bytes:
    """Encode as quoted-printable with no line starting with a dot, so that SMTP needs no dot-stuffing for each copy."""
    plain = text.replace("\r\n", "\n").replace("\r", "\n").encode(errors="replace")
    lines = b"\n" + binascii.b2a_qp(plain)
    # The encoded dot gets a line of its own, since its line may have no room for two more characters.
    return lines.replace(b"\n.", b"\n=2E=\n")[1:].replace(b"\n", b"\r\n")


def message_id(mark: str) -> str:
    return f"<{mark}@{settings.EMAIL_FROM[1].partition('@')[2]}>"


@dataclass(frozen=True)
class Envelope:
    to: str
    message_id: str
    token: str = ""
    # The indexes of the optional lines that this copy has.
    lines: tuple[int, ...] = ()

    @property
    def local_id(self) -> str:
        return self.message_id[1:].partition("@")[0]


@dataclass(frozen=True)
class OptionalLines:
    """Rendered lines of which each copy has its own few, between an opening and a closing."""

    placeholder: str
    opening: str
    lines: list[str]
    closing: str

    def chosen(self, indexes: tuple[int, ...]) -> str:
        return "".join([self.opening, *(self.lines[index] for index in indexes), self.closing]) if indexes else ""


@dataclass(frozen=True)
class RenderedEmail:
    """`slot` is the placeholder for the recipient's token. `headers` must be ASCII, and are written unchanged."""

    sender_name: str
    subject: str
    text: str
    html: str
    headers: dict[str, str] = field(default_factory=dict)
    slot: str = "\0"
    # For the text and for the HTML. Their placeholders start with `slot`.
    optional: tuple[OptionalLines, ...] = ()

    @property
    def sender(self) -> Address:
        name, mailbox = settings.EMAIL_FROM
        local, _, domain = mailbox.partition("@")
        return Address(header_text(name or self.sender_name), local, domain)

    def fill(self, text: str, envelope: Envelope) -> str:
        for each in self.optional:
            text = text.replace(each.placeholder, each.chosen(envelope.lines))
        return text.replace(self.slot, envelope.token)

    def headers_for(self, envelope: Envelope) -> dict[str, str]:
        own = {name: self.fill(value, envelope) for name, value in self.headers.items()}
        return {"Message-ID": envelope.message_id, ID_HEADER: envelope.local_id, **own}

    def as_bytes(self, envelope: Envelope) -> bytes:
        headers = {"To": envelope.to, "Date": formatdate(usegmt=True), **self.headers_for(envelope)}
        pieces = [self._shared_headers, *(f"{name}: {value}\r\n".encode() for name, value in headers.items())]
        for shared, foot in self._parts:
            pieces += [shared, encode_quoted_printable(self.fill(foot, envelope))]
        return b"".join([*pieces, f"\r\n--{_BOUNDARY}--\r\n".encode()])

    @cached_property
    def _shared_headers(self) -> bytes:
        named = {"From": self.sender, "Subject": header_text(self.subject)}
        folded = [policy.SMTP.header_factory(name, value).fold(policy=policy.SMTP) for name, value in named.items()]
        kind = f'MIME-Version: 1.0\r\nContent-Type: multipart/alternative; boundary="{_BOUNDARY}"\r\n'
        return "".join([*folded, kind]).encode()

    @cached_property
    def _parts(self) -> list[tuple[bytes, str]]:
        """For each MIME part, the encoded lines before the first placeholder, and the unencoded rest."""
        parts = []
        for kind, body in (("plain", self.text), ("html", self.html)):
            cut = body.partition(self.slot)[0].rfind("\n") + 1
            opening = (
                f"\r\n--{_BOUNDARY}\r\nContent-Type: text/{kind}; charset=utf-8\r\n"
                "Content-Transfer-Encoding: quoted-printable\r\n\r\n"
            )
            parts.append((opening.encode() + encode_quoted_printable(body[:cut]), body[cut:]))
        return parts
