"""The registry of source kinds."""

import subprocess
import sys
from importlib import import_module

from aggregator.module_loading import module_names
from sources.adapters import KIND_CHOICES, adapter_for, polled_kinds

RELEASED_KINDS = {
    *("feed", "json", "list", "sitemap", "hackernews", "github_releases", "github_search", "arxiv", "huggingface"),
    *("reddit", "mastodon", "bluesky", "x", "push", "links"),
}


def test_every_stored_kind_has_its_adapter():
    kinds = [kind for kind, _label in KIND_CHOICES]
    assert [adapter_for(kind).kind for kind in kinds] == kinds
    assert set(kinds) >= RELEASED_KINDS
    assert set(kinds) - set(polled_kinds()) == {"push", "links", "newsletter"}


def test_every_adapter_is_registered():
    modules = [import_module(f"sources.adapters.{name}") for name in module_names("sources.adapters")]
    assert {module.ADAPTER.kind for module in modules if hasattr(module, "ADAPTER")} == dict(KIND_CHOICES).keys()


def test_adapters_load_without_models_or_parsing_libraries():
    script = "import sys, sources.adapters as kinds; kinds.all_adapters(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "sources.adapters.x" in loaded.split()
    assert not {"lxml", "feedparser", "trafilatura", "httpx2", "sources.models"} & set(loaded.split())
