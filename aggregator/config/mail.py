"""Settings for mail. Upper-case names here become Django settings."""

import re
from dataclasses import dataclass, field
from email.utils import parseaddr
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from django.core.exceptions import ImproperlyConfigured

from aggregator.config import environment, site_url
from aggregator.config.network import parse_ip_literal

__all__ = [
    "EMAIL_BOUNCE_MAILBOX",
    "EMAIL_CONNECTIONS",
    "EMAIL_FROM",
    "EMAIL_PER_MINUTE",
    "EMAIL_ROUTE",
    "EMAIL_WEBHOOK_SECRET",
    "MAILERS",
]

_PORTS = {"smtp": 25, "smtp+tls": 587, "smtp+ssl": 465, "smtps": 465}
# django-anymail's name for each provider, and its required options.
PROVIDERS = {
    "brevo": ["api_key"],
    "mailgun": ["api_key"],
    "mailjet": ["api_key", "secret_key"],
    "postmark": ["server_token"],
    "resend": ["api_key"],
    "sendgrid": ["api_key"],
    "sparkpost": ["api_key"],
}
# Requests a second that a provider allows by default.
_RATES = {"resend": 10}
# SMTP hosts of the providers that replace List-Unsubscribe.
_HEADER_REPLACING_HOSTS = re.compile(r".+\.(brevo|sendinblue|sparkpostmail)\.com|smtp-broadcasts\.postmarkapp\.com")
SMTP_CONNECT_TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class MailRoute:
    """The parsed EMAIL_URL. `scheme` is smtp, smtp+tls, smtp+ssl, a provider's name, or empty to write to files."""

    scheme: str = ""
    host: str = ""
    port: int = 0
    user: str = ""
    password: str = field(default="", repr=False)
    options: dict[str, str] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        return f"{self.host}:{self.port}" if self.host else self.scheme

    @property
    def per_second(self) -> int:
        """The provider's rate limit, or 0 if none is known."""
        return _RATES.get(self.scheme, 0)

    @property
    def replaces_unsubscribe_header(self) -> bool:
        """If so, only the provider's webhook can tell us who has used the mail program's Unsubscribe button."""
        if self.scheme == "postmark":
            return self.options.get("message_stream", "outbound") != "outbound"
        return self.scheme in ("brevo", "sparkpost") or bool(_HEADER_REPLACING_HOSTS.fullmatch(self.host))


def parse_route(text: str) -> MailRoute:
    if not text:
        return MailRoute()
    scheme, _, rest = text.partition("://")
    scheme = scheme.lower()
    if scheme in PROVIDERS:
        # Keys are often base64, in which a plus is not a space.
        options = dict(parse_qsl(rest.partition("?")[2].replace("+", "%2B")))
        if not all(options.get(name) for name in PROVIDERS[scheme]):
            example = "&".join(f"{name}=..." for name in PROVIDERS[scheme])
            raise ImproperlyConfigured(f"EMAIL_URL lacks a key. Write it as {scheme}://?{example}")
        return MailRoute(scheme, options=options)
    try:
        parts = urlsplit(text)
        if scheme in _PORTS and parts.hostname and parts.port != 0 and not (parts.path.strip("/") or any(parts[3:])):
            port = parts.port or _PORTS[scheme]
            if scheme == "smtps":  # Programs disagree on its meaning, so the port decides.
                scheme = "smtp+tls" if port in (25, 587) else "smtp+ssl"
            return MailRoute(scheme, parts.hostname, port, unquote(parts.username or ""), unquote(parts.password or ""))
    except ValueError:
        pass
    raise ImproperlyConfigured(
        "EMAIL_URL must look like smtp://host:25, smtp+tls://user:password@host:587 or "
        "smtp+ssl://user:password@host:465, with any / ? or # in the password written as %2F, %3F or %23; "
        f"or begin with a provider's name: {', '.join(PROVIDERS)}."
    )


def build_mailers(route: MailRoute) -> dict[str, dict[str, Any]]:
    """Return Django's MAILERS for `route`. Without EMAIL_URL the default mailer has no host, and using it raises."""
    if route.scheme in PROVIDERS:
        return {"default": {"BACKEND": f"anymail.backends.{route.scheme}.EmailBackend", "OPTIONS": route.options}}
    is_loopback = route.host == "localhost" or ((ip := parse_ip_literal(route.host)) and ip.is_loopback)
    options = {
        "host": route.host or None,
        "port": route.port,
        "username": route.user,
        "password": route.password,
        "use_ssl": route.scheme == "smtp+ssl",
        # Never send a password over a network without TLS.
        "use_tls": route.scheme == "smtp+tls" or bool(route.scheme == "smtp" and route.user and not is_loopback),
        "timeout": SMTP_CONNECT_TIMEOUT_SECONDS,
    }
    return {"default": {"BACKEND": "aggregator.smtp_backend.SmtpBackend", "OPTIONS": options}}


def parse_sender(text: str) -> tuple[str, str]:
    """Return the sender's display name, which may be empty, and e-mail address."""
    # People write the name as it should be shown, without the quotes that a comma or a bracket needs in a header.
    typed = re.fullmatch(r'([^"<>][^<>]*)<([^<>]+)>', text.strip())
    name, mailbox = (typed[1].strip(), parseaddr(typed[2])[1]) if typed else parseaddr(text)
    local, _, domain = mailbox.partition("@")
    if not (local and domain and mailbox.isascii() and text.isprintable()) or " " in mailbox:
        raise ImproperlyConfigured(
            f"EMAIL_FROM is {text!r}. Write it as news@example.org or as The Daily <news@example.org>."
        )
    return name, mailbox


def _default_sender() -> str:
    host = site_url.parse_site_url().hostname or ""
    return "copydesk@localhost" if ":" in host or host[-1].isdigit() else f"copydesk@{host.encode('idna').decode()}"


def _webhook_secret() -> str:
    secret = environment.text("EMAIL_WEBHOOK_SECRET")
    if secret and not all(secret.partition(":")):
        raise ImproperlyConfigured("EMAIL_WEBHOOK_SECRET must be two random words joined by a colon: user:password.")
    return secret


@dataclass(frozen=True)
class BounceMailbox:
    url: str
    password: str = field(repr=False)


def parse_bounce_mailbox(text: str) -> BounceMailbox | None:
    if not text:
        return None
    if found := re.fullmatch(r"(imaps?://[^:/]+):([^/]+)(@[^@/:]+(?::\d{1,5})?(?:/.*)?)", text):
        return BounceMailbox(found[1] + found[3], unquote(found[2]))
    raise ImproperlyConfigured(
        "EMAIL_BOUNCE_URL must look like imaps://user:password@host/INBOX, with any / in the password written as %2F."
    )


EMAIL_BOUNCE_MAILBOX = parse_bounce_mailbox(environment.text("EMAIL_BOUNCE_URL"))
EMAIL_ROUTE = parse_route(environment.text("EMAIL_URL"))
MAILERS = build_mailers(EMAIL_ROUTE)
EMAIL_FROM = parse_sender(environment.text("EMAIL_FROM") or _default_sender())
EMAIL_CONNECTIONS = environment.whole_number("EMAIL_CONNECTIONS", 3, least=1)
EMAIL_PER_MINUTE = environment.whole_number("EMAIL_PER_MINUTE", 0)
EMAIL_WEBHOOK_SECRET = _webhook_secret()
