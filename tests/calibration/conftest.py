import pytest

from tests.support.calibration import chance
from tests.support.chat import FakeLLM


@pytest.fixture(autouse=True)
def same_headlines():
    chance.seed(0)


@pytest.fixture
def chat(db, web, settings):
    service = FakeLLM(web)
    settings.LLM_PROVIDERS = (service.provider,)
    return service
