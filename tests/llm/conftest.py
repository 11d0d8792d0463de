import pytest

from tests.support.chat import FakeLLM, score_every_article


@pytest.fixture
def default_chat(db, web, settings):
    """A loopback chat service that the product is set to use."""
    service = FakeLLM(web)
    settings.LLM_PROVIDERS = (service.provider,)
    return service


@pytest.fixture
def chat(default_chat):
    """The same, with work on articles that are in no draft."""
    score_every_article()
    return default_chat
