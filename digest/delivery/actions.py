"""A publisher's actions on deliveries and subscribers. Each is recorded in the history."""

from collections import Counter

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy

from aggregator.db.bulk import chunks
from aggregator.db.locks import lock_rows
from aggregator.jobs.alerts import resolve_alert
from aggregator.jobs.models import Alert
from aggregator.jobs.sweeps import wake
from aggregator.text.messages import stored_message
from digest.delivery import importing, subscribers
from digest.delivery.chat import breaking
from digest.delivery.list_reader import Listing
from digest.delivery.platforms.sender import get_conflict_cause
from digest.delivery.recipients import create_deliveries, get_enabled_platforms, new_readers, requeue_not_sent
from digest.delivery.results import State
from digest.delivery.subscriber_fields import TAG, remove_tags, store_fields
from digest.editorial.audit import Action, record_decision
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Channel, Consent, Digest, Edition, Mailing, Memo, Publication, Subscriber

PAUSE = Action("pause-sending", gettext_lazy("Paused sending"), role=Role.PUBLISHER)
RESUME = Action("resume-sending", gettext_lazy("Resumed sending"), role=Role.PUBLISHER)
RETRY = Action("retry-failed", gettext_lazy("Tried failed deliveries again"), role=Role.PUBLISHER)
RESEND = Action("resend-unknown", gettext_lazy("Resent unconfirmed messages"), role=Role.PUBLISHER)
GIVE_UP = Action("give-up-delivery", gettext_lazy("Cancelled a delivery"), role=Role.PUBLISHER)
SEND_DRAFT = Action("send-draft-post", gettext_lazy("Sent an issue to a platform as a draft"), role=Role.PUBLISHER)
REPLACE_POST = Action("replace-post", gettext_lazy("Replaced a post on a platform"), role=Role.PUBLISHER)
SEND_TO_NEW = Action("send-to-new-subscribers", gettext_lazy("Sent an issue to new subscribers"), role=Role.PUBLISHER)
IMPORT = Action("import-subscribers", gettext_lazy("Imported subscribers"), role=Role.PUBLISHER)
ADD_TO_EDITION = Action("add-to-edition", gettext_lazy("Added subscribers to the edition"), role=Role.PUBLISHER)
UNSUBSCRIBE = Action("unsubscribe", gettext_lazy("Unsubscribed a reader"), role=Role.PUBLISHER)
SET_EDITIONS = Action("set-editions", gettext_lazy("Changed a subscriber's editions"), role=Role.PUBLISHER)
CHANGE_TAGS = Action("tag-subscribers", gettext_lazy("Changed subscribers' tags"), role=Role.PUBLISHER)
ERASE = Action("erase-subscriber", gettext_lazy("Erased a subscriber"), role=Role.PUBLISHER)
SEND_BREAKING = Action("send-breaking", gettext_lazy("Approved a breaking story"), role=Role.PUBLISHER)
DISMISS_BREAKING = Action("dismiss-breaking", gettext_lazy("Dismissed a breaking story"), role=Role.PUBLISHER)
MAIL_ALERT = "mail"


def delivery_page(digest: Digest) -> str:
    return f"/admin/delivery/{digest.pk}/"


@transaction.atomic
def pause(actor: Actor, digest: Digest) -> None:
    require_role(actor, Role.PUBLISHER)
    Mailing.objects.update_or_create(digest=digest, defaults={"pause": Mailing.Pause.EDITOR})
    record_decision(actor, PAUSE, digest)


@transaction.atomic
def resume(actor: Actor, digest: Digest) -> None:
    """Resume sending and clear every back-off.

    For an editor it wakes the sweep; a command goes on to send by itself.
    """
    require_role(actor, Role.PUBLISHER)
    if Mailing.objects.get_or_create(digest=digest)[0].pause:
        record_decision(actor, RESUME, digest)
    Mailing.objects.filter(digest=digest).update(pause="", trouble={}, next_try_at=None)
    digest.deliveries.filter(state=State.WAITING).exclude(next_try_at=None).update(next_try_at=None)
    if actor:
        wake("deliver")


def retry_failed(actor: Actor, digest: Digest, only: int | None = None) -> int:
    return _requeue(actor, RETRY, digest, State.FAILED, only)


def resend_unknown(actor: Actor, digest: Digest, only: int | None = None) -> int:
    """Resend messages whose outcome is unknown. They keep their Message-ID, so many mail programs drop a duplicate."""
    return _requeue(actor, RESEND, digest, State.UNKNOWN, only)


@transaction.atomic
def _requeue(actor: Actor, verb: Action, digest: Digest, state: str, only: int | None) -> int:
    require_role(actor, Role.PUBLISHER)
    rows = digest.deliveries.filter(state=state).exclude(subscriber=None, channel=None)
    count = (rows if only is None else rows.filter(pk=only)).update(state=State.WAITING, attempts=0, next_try_at=None)
    if count:
        record_decision(actor, verb, digest, after={"deliveries": count})
        wake("deliver")
    return count


@transaction.atomic
def give_up(actor: Actor, digest: Digest, only: int) -> int:
    """Skip one delivery, for a recipient or chat part whose refusal would otherwise stop the send every time."""
    require_role(actor, Role.PUBLISHER)
    row = digest.deliveries.filter(pk=only, state__in=[State.WAITING, State.FAILED])
    if count := row.update(state=State.SKIPPED, detail=stored_message("Cancelled by an editor.")):
        record_decision(actor, GIVE_UP, digest, after={"delivery": only})
        resolve_alert(get_conflict_cause(only))
        if digest.deliveries.filter(pk=only, channel=None).exists():
            clear_trouble_if_finished(digest)
            # The others are tried again. If the server still refuses them, that pauses the issue anew.
            Mailing.objects.filter(digest=digest, pause=Mailing.Pause.REFUSED).update(pause="", trouble={})
        wake("deliver")
    return count


@transaction.atomic
def send_draft_post(actor: Actor, digest: Digest, channel_id: int) -> bool:
    """Queue a published issue for a platform that did not get it. The post stays a draft."""
    require_role(actor, Role.PUBLISHER)
    channel = get_enabled_platforms().filter(pk=channel_id, edition=digest.edition_id).first()
    if not channel or digest.state != Digest.State.PUBLISHED:
        return False
    if is_new := digest.deliveries.get_or_create(channel=channel, defaults={"post": {"may_publish": False}})[1]:
        record_decision(actor, SEND_DRAFT, digest, after={"deliveries": 1})
        wake("deliver")
    return is_new


@transaction.atomic
def replace_post(actor: Actor, digest: Digest, delivery_id: int) -> bool:
    """Overwrite a post that was edited on its platform, or create a removed one again as a draft."""
    require_role(actor, Role.PUBLISHER)
    posts = digest.deliveries.filter(pk=delivery_id, channel__service__in=Channel.Platform.values)
    rows = posts.filter(state__in=[State.FAILED, State.SKIPPED])
    if not (delivery := rows.first()):
        return False
    post = (delivery.post or {}) | {"force": True} | ({"may_publish": False} if delivery.state == State.SKIPPED else {})
    rows.update(state=State.WAITING, attempts=0, next_try_at=None, post=post)
    record_decision(actor, REPLACE_POST, digest, after={"delivery": delivery_id})
    wake("deliver")
    return True


def clear_trouble_if_finished(digest: Digest) -> None:
    """With no mail left to send, an earlier refusal or outage needs nobody's attention."""
    if digest.deliveries.filter(channel=None, state=State.WAITING).exists():
        return
    Mailing.objects.filter(digest=digest).update(trouble={}, outages=0, next_try_at=None)
    if Alert.objects.filter(cause=MAIL_ALERT, resolved_at=None, link=delivery_page(digest)).exists():
        resolve_alert(MAIL_ALERT)


@transaction.atomic
def send_to_new_readers(actor: Actor, digest: Digest) -> int:
    require_role(actor, Role.PUBLISHER)
    if count := new_readers(digest).count():
        Mailing.objects.get_or_create(digest=digest)
        create_deliveries(digest, timezone.now())
        requeue_not_sent(digest)
        record_decision(actor, SEND_TO_NEW, digest, after={"deliveries": count})
        wake("deliver")
    return count


@transaction.atomic
def decide_breaking(actor: Actor, memo_ids: list[int], send: bool) -> int:
    """Approve or dismiss breaking stories. Returns how many were still waiting."""
    require_role(actor, Role.PUBLISHER)
    waiting = Memo.objects.filter(pk__in=lock_rows(breaking.awaiting_approval().filter(pk__in=memo_ids)))
    for memo in waiting:
        record_decision(actor, SEND_BREAKING if send else DISMISS_BREAKING, memo.channel or memo, name=memo.title)
    wake("deliver")
    # The time allowed for sending starts now.
    return waiting.update(
        awaits_approval=False, created_at=timezone.now(), state=State.WAITING if send else State.SKIPPED
    )


def import_list(actor: Actor, listing: Listing, edition: Edition, origin: str) -> Counter[str]:
    require_role(actor, Role.PUBLISHER)
    counts = importing.import_subscriber_list(listing, edition, origin)
    record_decision(actor, IMPORT, edition, after={"file": origin, **counts})
    return counts


@transaction.atomic
def add_to_edition(actor: Actor, chosen: QuerySet[Subscriber], edition: Edition) -> Counter[str]:
    require_role(actor, Role.PUBLISHER)
    counts = importing.add_to_edition(chosen, edition)
    record_decision(actor, ADD_TO_EDITION, edition, after=dict(counts))
    return counts


@transaction.atomic
def change_tags(actor: Actor, chosen: QuerySet[Subscriber], add: list[str], remove: list[str]) -> None:
    require_role(actor, Role.PUBLISHER)
    ids = list(chosen.values_list("pk", flat=True))
    for some in chunks(ids, importing.BATCH):
        remove_tags(some, remove)
        store_fields({pk: [(TAG, tag) for tag in add] for pk in some})
    record_decision(
        actor, CHANGE_TAGS, Publication.current(), after={"added": add, "removed": remove, "people": len(ids)}
    )


@transaction.atomic
def unsubscribe(actor: Actor, subscriber: Subscriber) -> None:
    require_role(actor, Role.PUBLISHER)
    subscribers.mark_unsubscribed(subscriber, Consent.Event.REMOVED)
    record_decision(actor, UNSUBSCRIBE, subscriber)


@transaction.atomic
def set_editions(actor: Actor, subscriber: Subscriber, editions: list[Edition]) -> None:
    require_role(actor, Role.PUBLISHER)
    lock_rows(Subscriber.objects.filter(pk=subscriber.pk))
    before = {"editions": [edition.slug for edition in subscriber.editions.all()]}
    subscribers.change_editions(subscriber, editions, by_reader=False)
    record_decision(actor, SET_EDITIONS, subscriber, before, {"editions": [edition.slug for edition in editions]})


@transaction.atomic
def erase(actor: Actor, subscriber: Subscriber) -> None:
    require_role(actor, Role.PUBLISHER)
    record_decision(actor, ERASE, subscriber)
    subscribers.erase(subscriber)
