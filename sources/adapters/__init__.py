"""The registry of source kinds. Each kind has one module here, whose `ADAPTER` says all that is particular to it.

Parser processes import these modules without setting up Django, and a fetch that finds nothing new parses nothing. So
an adapter imports models and parsing libraries inside the functions that use them.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

from django.utils.translation import gettext_lazy as _

lazy from sources.adapters.adapter import Adapter

# The value stored in `Source.kind`, the name that editors see, and the module.
_KINDS = [
    ("feed", _("Feed"), "feed"),
    ("json", _("JSON API"), "json_api"),
    ("list", _("List on a web page"), "html_list"),
    ("sitemap", _("Sitemap"), "sitemap"),
    ("hackernews", "Hacker News", "hackernews"),
    ("github_releases", _("GitHub releases"), "github_releases"),
    ("github_search", _("Rising on GitHub"), "github_search"),
    ("arxiv", "arXiv", "arxiv"),
    ("huggingface", _("Hugging Face papers"), "huggingface"),
    ("reddit", "Reddit", "reddit"),
    ("mastodon", "Mastodon", "mastodon"),
    ("bluesky", "Bluesky", "bluesky"),
    ("x", "X", "x"),
    ("push", _("Pushed by a script"), "push"),
    ("links", _("Individual articles"), "links"),
    ("mailbox", _("Mailbox"), "mailbox"),
    ("newsletter", _("Newsletter by mail"), "newsletter"),
]
KIND_CHOICES: list[tuple[str, Any]] = [(kind, label) for kind, label, _module in _KINDS]
DEFAULT_KIND = "feed"
_MODULES = {kind: module for kind, _label, module in _KINDS}


@cache
def adapter_for(kind: str) -> Adapter:
    adapter: Adapter = import_module(f"{__name__}.{_MODULES[kind]}").ADAPTER
    return adapter


def all_adapters() -> list[Adapter]:
    return [adapter_for(kind) for kind in _MODULES]


def kinds_where(test: Callable[[Adapter], object]) -> list[str]:
    """The stored values of the kinds whose adapter passes the test, for use in a query."""
    return [adapter.kind for adapter in all_adapters() if test(adapter)]


def polled_kinds() -> list[str]:
    return kinds_where(lambda adapter: adapter.is_polled)
