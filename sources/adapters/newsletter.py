"""A sender in a mailbox, once an editor has accepted it. `sources.newsletters.messages` stores its articles."""

from sources.adapters.adapter import Adapter

ADAPTER = Adapter(kind="newsletter", is_mailed=True)
