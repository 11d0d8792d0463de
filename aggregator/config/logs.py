"""Logging to the console and a rotating file. Uncaught errors are logged and secrets are redacted."""

import logging
import logging.config
import os
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any
from urllib.parse import unquote

LOG_FILE = Path("logs", "copydesk.log")
FILE_BYTES, OLD_FILES = 5_000_000, 5
MASK = "***"

_SECRET_NAME = re.compile(r"KEY|SECRET|TOKEN|PASSWORD")
_SECRET_IN_URL = re.compile(r"://[^:/]*:([^/]+)@|[?&]\w*(?:key|token|password)=([^&]+)")
# Each pattern can start only at the beginning of a run of characters, so matching stays linear on long lines.
_MASKED = [
    # Webhook, private feed and heartbeat URLs may hold a secret anywhere except the host, so only the host is kept.
    (re.compile(r"(?<=://)[^\s/]*@"), ""),
    (re.compile(r"(://[^\s/?#'\"<>]*)[/?#][^\s'\"<>]+"), rf"\1/{MASK}"),
    (re.compile(r"\b(Bearer|Basic) [\w.~+/=-]{8,}"), rf"\1 {MASK}"),
    (re.compile(r"(?i)((?:key|token|secret|password)['\"]?(?:=|: ?(?=['\"]))['\"]?)[^\s&'\",)]+"), rf"\1{MASK}"),
    # Our own one-time and signed links, as they appear when a failed request is logged.
    (re.compile(r"(?<!\S)(/(?:admin/)?(?:setup|unsubscribe|preferences|subscribe/confirm|reset)/)\S+"), rf"\1{MASK}"),
    (re.compile(r"(?<![\w.+-])[\w.+-]+@(?=[\w-]+\.\w)"), f"{MASK}@"),
]
_LONG_WORD = re.compile(r"[A-Za-z0-9_-]{24,}")


def _configured_secrets() -> list[str]:
    found = set()
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name):
            found.add(value.strip())
        elif name.endswith(("_URL", "_PROXY")):
            inside = [password or key for password, key in _SECRET_IN_URL.findall(value)]
            found.update(inside, map(unquote, inside))
    # Masking a secret shorter than six characters would also mask ordinary words.
    return sorted((secret for secret in found if len(secret) >= 6), key=len, reverse=True)


def _mask_if_random(found: re.Match[str]) -> str:
    """Mask a long word that looks like a key.

    Identifiers have one or two runs of digits or capitals; keys have more.
    """
    word = found[0]
    return MASK if len(re.findall(r"\d+|(?<![A-Z])[A-Z]{2,}+(?=[a-z])", word)) > 2 else word


def redact_secrets(text: str) -> str:
    for secret in _configured_secrets():
        text = text.replace(secret, MASK)
    for pattern, replacement in _MASKED:
        text = pattern.sub(replacement, text)
    return _LONG_WORD.sub(_mask_if_random, text)


class RedactingFormatter(logging.Formatter):
    """Redacts secrets from log lines. It is a formatter and not a filter, so that tracebacks are covered too."""

    def format(self, record: logging.LogRecord) -> str:
        return redact_secrets(super().format(record))


def logging_config(data: Path) -> dict[str, Any]:
    (data / LOG_FILE).parent.mkdir(exist_ok=True)
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {
            "plain": {"()": RedactingFormatter, "format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}
        },
        "handlers": {
            "console": {"class": "logging.StreamHandler", "formatter": "plain", "level": "WARNING"},
            "file": {
                # A dozen processes write to it, and the standard handler loses lines when two of them rotate.
                "class": "concurrent_log_handler.ConcurrentRotatingFileHandler",
                "filename": str(data / LOG_FILE),
                "maxBytes": FILE_BYTES,
                "backupCount": OLD_FILES,
                "encoding": "utf-8",
                "keep_file_open": False,
                "formatter": "plain",
            },
        },
        "root": {"handlers": ["console", "file"], "level": "WARNING"},
        "loggers": {
            "django": {"handlers": [], "level": "ERROR"},
            **{name: {"level": "INFO"} for name in ("aggregator", "sources", "digest")},
        },
    }


def log_uncaught(kind: type[BaseException], fault: BaseException | None, trace: TracebackType | None) -> None:
    if fault and issubclass(kind, Exception):
        logging.getLogger("copydesk").critical("Uncaught error.", exc_info=(kind, fault, trace))


def with_error_logging(work: Callable[..., object], *arguments: object) -> Callable[[], None]:
    """Wrap a forked process's target so that an uncaught error is logged, and not just printed by multiprocessing."""

    def run() -> None:
        try:
            work(*arguments)
        except Exception as fault:
            log_uncaught(type(fault), fault, fault.__traceback__)
            sys.exit(1)

    return run


def configure(config: dict[str, Any]) -> None:
    logging.config.dictConfig(config)
    sys.excepthook = log_uncaught
    threading.excepthook = lambda ended: log_uncaught(ended.exc_type, ended.exc_value, ended.exc_traceback)
