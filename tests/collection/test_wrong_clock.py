"""Times that were stored while the clock was fast hold nothing back once it is right."""

from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from sources import item_queue
from sources.models import Stage
from sources.tasks import fetch_sources, fetch_sweep
from tests.support.collection import follow
from tests.support.rows import make_item
from tests.support.web import FakeResponse, rss

pytestmark = pytest.mark.django_db


def days_fast(days):
    return time_machine.travel(timezone.now() + timedelta(days=days))


@pytest.mark.parametrize("days", [1, 30])
@pytest.mark.parametrize("reply", [FakeResponse(rss([])), FakeResponse(status=429, headers={"Retry-After": "600"})])
def test_polling_resumes_once_and_then_keeps_its_pace(web, days, reply):
    follow(web, reply)
    with days_fast(days):
        fetch_sources()
    fetch_sweep(), fetch_sweep()
    assert len(web.visits) == 2


def test_a_source_added_while_the_clock_was_fast_is_polled(web):
    with days_fast(30):
        follow(web, [])
    assert fetch_sources().sources == 1


def test_an_article_claimed_while_the_clock_was_fast_is_claimed_again():
    item = make_item()
    with days_fast(30):
        item_queue.claim_items(Stage.READ, 1)
    assert item_queue.claim_items(Stage.READ, 1) == [item]
