import pytest

from digest.models import Edition


@pytest.fixture
def chinese(db):
    return Edition.objects.create(slug="zaobao", name="早报", language="zh", tagline="每天五分钟")
