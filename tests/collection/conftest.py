import pytest

from sources.fetch import politeness
from tests.support.rows import make_source
from tests.support.web import FakeWebServer


@pytest.fixture
def source(db):
    return make_source()


@pytest.fixture
def other_web():
    with FakeWebServer("127.0.0.2") as server:
        yield server


@pytest.fixture(autouse=True)
def _forget_robots():
    """A later test's server may be given the same port."""
    politeness._robots.cache_clear()
