"""An IMAP mailbox that newsletters are sent to. `sources.newsletters.mailbox` reads it."""

from sources.adapters.adapter import Adapter

ADAPTER = Adapter(kind="mailbox", is_mailbox=True, secret_applies_to_articles=False)
