from types import SimpleNamespace

import pytest
from django.contrib.auth.models import User
from django.utils import timezone

from aggregator.spending.models import Receipt
from digest.admin.urls import admin_site as site
from digest.editorial.crud import add
from digest.models import (
    Channel,
    Digest,
    Edition,
    Example,
    Housekeeping,
    Learning,
    ReaderToken,
    Run,
    Saved,
    Subscriber,
    Watch,
)
from sources.models import FetchRun
from tests.support.rows import make_assessed, make_issue, make_source, make_story


@pytest.fixture
def reader(db):
    return User.objects.create_user("reader", "reader@news.example")


@pytest.fixture
def rows(web, reader, editor):
    """A row of every model on the desk, by its label, with each stored secret holding the word "canary"."""
    address = web.put("/feed", "")
    source = make_source(url=address, secret="X-Key: canary", proxy=address.replace("//", "//me:canary@")[:-5])
    story = make_story(make_assessed(source=source))
    draft = make_issue([story], state=Digest.State.DRAFT)
    channel = Channel(
        name="Room", service="webhook", url=f"{address}/canary", secret="canary" * 3, edition=Edition.main()
    )
    add(None, channel)
    Receipt.objects.create(key="k", account="model", ended_at=timezone.now())
    Example.objects.create(skill="selection", key="k", label="select")
    FetchRun.objects.create(source=source)
    Subscriber.objects.create(email="ann@readers.example")
    Saved.objects.create(story=story)
    ReaderToken.objects.create(name="A program", fingerprint="canary")
    draft.edition.sponsors.create(name="Acme", first_date=draft.date, text="Anvils.")
    draft.edition.recurring_blocks.create(text="Reply to this mail.")
    Watch.objects.create(name="Acme", editor=editor)
    Housekeeping.current()
    Learning.current()
    Run.objects.create(kind="selection")
    first = {model._meta.label_lower: model.objects.order_by("pk").first() for model in [*site._registry, Run]}
    assert [label for label, row in first.items() if row is None] == []
    return SimpleNamespace(
        of=first | {"auth.user": reader, "digest.edition": Edition.objects.create(slug="weekly", name="Weekly")},
        draft=draft,
        source=source,
        channel=channel,
    )
