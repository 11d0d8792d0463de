"""The data migration that corrects the states which earlier releases stored."""

from importlib import import_module

from django.apps import apps

from aggregator.text.messages import stored_message
from digest.models import Memo, Subscriber
from tests.support.readers import make_readers, states


def test_previews_become_not_sent_and_welcome_copies_sent(issue):
    previewed, mailed, welcomed, skipped = make_readers(4)
    preview = stored_message("Written to the data folder as mail/%(name)s.", name="1.eml")
    stored = {previewed: ("sent", preview), mailed: ("sent", {}), welcomed: ("skipped", {}), skipped: ("skipped", {})}
    for email, (state, detail) in stored.items():
        issue.deliveries.create(subscriber=Subscriber.objects.get(email=email), state=state, detail=detail)
    Memo.objects.create(topic="welcome 1", email=welcomed, digest=issue, state="sent")
    import_module("digest.migrations.0022_unsent_mail").correct_states(apps, None)
    assert states(issue) == {previewed: "not_sent", mailed: "sent", welcomed: "sent", skipped: "skipped"}
