"""Articles that editors add by hand or that `sources.discovery` collects, with one source for each site."""

from sources.adapters.adapter import Adapter

ADAPTER = Adapter(kind="links", is_manual=True)
