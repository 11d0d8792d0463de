"""Django's SMTP backend, with the domain of EMAIL_FROM as the EHLO name."""

import smtplib
from typing import Any

from django.conf import settings
from django.core.mail.backends.smtp import EmailBackend


class SmtpBackend(EmailBackend):
    """Django sends the machine's host name, which in a container is not a domain, and which strict servers reject."""

    def connection_class(self, host: str, port: int, **options: Any) -> smtplib.SMTP:  # type: ignore[override]
        options["local_hostname"] = settings.EMAIL_FROM[1].partition("@")[2]
        return super().connection_class(host, port, **options)
