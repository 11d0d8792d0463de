from datetime import timedelta

import pytest
from django.utils import timezone

from digest.editorial import draft_entries
from digest.models import Edition
from tests.support.news import make_news


@pytest.fixture
def today():
    return timezone.localdate()


@pytest.fixture
def draft(db, today):
    """Nine entries of a day with twelve stories: at most three in each of three categories."""
    Edition.objects.update(min_size=6, category_max=3, min_top=2, max_top=2)
    make_news(first_seen_at=timezone.now() - timedelta(minutes=5))
    return draft_entries.build(None, Edition.main(), today)
