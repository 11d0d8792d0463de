"""Rows and clients for tests of the readers' site."""

import json
from concurrent.futures import ThreadPoolExecutor

from django.db import connections
from lxml import html

from digest.models import Publication, Tag, Tagging
from sources import search
from tests.support.rows import make_assessed, make_story


def report(title, text="", tags=(), **fields):
    """An assessed item that search can find."""
    item = make_assessed(title, text, **fields)
    search.reindex({item.pk: (title, text)})
    search.index_extra_text({item.pk: " ".join([item.assessment.summary, *tags])})
    for tag in Tag.objects.filter(slug__in=tags):
        Tagging.objects.create(item=item, tag=tag, news_at=item.news_at)
    return item


def story(title, text="", **fields):
    """A public story with one item."""
    return make_story(report(title, text, **fields), heat=1)


def publication(**fields):
    Publication.objects.filter(pk=Publication.current().pk).update(**fields)


def parsed(response):
    assert response.status_code == 200, response.text
    return html.fromstring(response.text)


def headlines(response):
    return [each.text_content() for each in parsed(response).find_class("headline")]


def rpc(client, method, params=None, **headers):
    message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}})
    return client.post(
        "/mcp", message, "application/json", headers={"Accept": "application/json, text/event-stream"} | headers
    )


def run_in_thread(work):
    """In a thread of its own, since an earlier browser test may have left an event loop running in this one."""
    with ThreadPoolExecutor(1) as pool:
        result = pool.submit(work)
        pool.submit(connections.close_all)
    return result.result()
