"""Articles that a script posts to us. `sources.ingest.push_view` receives them."""

from sources.adapters.adapter import Adapter

ADAPTER = Adapter(kind="push", is_pushed=True)
