"""Turns an HTTP error response into a message for editors that says what happened and what to do."""

import re

from aggregator.http import Response, host_of
from aggregator.text.messages import StoredMessage, stored_message
from sources.adapters.json_path import api_error_message


def describe_http_error(reply: Response, *, limited: bool = False) -> StoredMessage:
    facts = {"host": host_of(reply.url), "status": reply.status}
    if limited or reply.status == 429 or (reply.status == 406 and _is_on(reply, "arxiv.org")):
        sentence = stored_message(
            "%(host)s answered %(status)s: too many requests. We wait as long as it asks.", **facts
        )
    elif reply.status == 410:
        sentence = stored_message(
            "%(host)s answered %(status)s: the address is permanently gone, so the source is switched off.", **facts
        )
    elif reply.status == 404 and _is_on(reply, "youtube.com"):
        sentence = stored_message(
            "%(host)s answered %(status)s. Its feeds do this for hours or days and then recover. We will keep trying.",
            **facts,
        )
    elif reply.status == 404:
        sentence = stored_message(
            "%(host)s answered %(status)s: nothing is at this address. Look for its new one.", **facts
        )
    elif reply.status == 401:
        sentence = stored_message(
            "%(host)s answered %(status)s: it wants credentials. Check the secret header.", **facts
        )
    elif reply.status in (403, 451):
        sentence = stored_message(
            "%(host)s answered %(status)s: it refuses us. It may want a secret header, or block robots.", **facts
        )
    elif reply.status >= 500:
        sentence = stored_message(
            "%(host)s answered %(status)s: the fault is at their end. We will keep trying.", **facts
        )
    else:
        sentence = stored_message("%(host)s answered %(status)s. Check the address.", **facts)
    said = _server_message(reply)
    return stored_message("%(sentence)s It says: “%(said)s”", sentence=sentence, said=said) if said else sentence


def _is_on(reply: Response, domain: str) -> bool:
    return f".{host_of(reply.url)}".endswith(f".{domain}")


def _server_message(reply: Response) -> str:
    if len(reply.body) > 100_000:
        return ""
    # arXiv's errors are a feed with one entry.
    if b"/api/errors" in reply.body and (found := re.search(r"<summary>([^<]{1,200})<", reply.text)):
        return found[1].strip()
    return api_error_message(reply.json())
