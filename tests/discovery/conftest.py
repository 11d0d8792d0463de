from contextlib import ExitStack

import pytest

from sources.fetch import politeness
from tests.support.web import FakeWebServer


@pytest.fixture
def sites(db):
    """Three web servers, each on its own loopback address."""
    politeness._robots.cache_clear()
    with ExitStack() as stack:
        yield [stack.enter_context(FakeWebServer(f"127.0.0.{number}")) for number in (2, 3, 4)]
