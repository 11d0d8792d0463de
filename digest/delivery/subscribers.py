"""Unsubscribes, bounces and erases subscribers, and exports the data held about one."""

from collections.abc import Collection
from typing import Any

from django.db import transaction

from aggregator.db.locks import lock_rows
from aggregator.text.language import active_language
from digest.delivery.opt_out_journal import ERASED, record_opt_outs
from digest.delivery.signed_links import LinkSigner
from digest.delivery.subscriber_fields import columns_of, tags_of
from digest.models import Consent, Decision, Delivery, Edition, ListChange, Memo, Publication, Subscriber, Suppression


@transaction.atomic
def mark_unsubscribed(
    subscriber: Subscriber, event: str = Consent.Event.LEFT, client: str = "", detail: str = ""
) -> None:
    row = Subscriber.objects.filter(pk=subscriber.pk)
    if lock_rows(row.filter(state=Subscriber.State.ACTIVE)):
        _count_leaver(subscriber, ListChange.Cause.LEFT)
    if row.exclude(state="unsubscribed").update(state="unsubscribed"):
        subscriber.consents.create(event=event, client=client, detail=detail)
        record_opt_outs([subscriber.email], event)
    subscriber.state = Subscriber.State.UNSUBSCRIBED


def _count_leaver(subscriber: Subscriber, cause: str) -> None:
    tried = subscriber.deliveries.filter(
        state__in=[Delivery.State.SENT, Delivery.State.SENDING, Delivery.State.BOUNCED]
    )
    last_issue = tried.order_by("pk").values_list("digest", flat=True).last()
    ListChange.objects.create(cause=cause, count=-1, digest_id=last_issue)


@transaction.atomic
def change_editions(subscriber: Subscriber, editions: Collection[Edition], by_reader: bool) -> None:
    """An edition that the reader drops is recorded as left."""
    if (before := set(subscriber.editions.all())) == set(editions):
        return
    subscriber.editions.set(editions)
    subscriber.left_editions.remove(*editions)
    if by_reader:
        subscriber.left_editions.add(*before.difference(editions))
    subscriber.consents.create(event=Consent.Event.CHANGED, detail=", ".join(map(str, editions)))
    if removed := [edition.slug for edition in before.difference(editions)]:
        record_opt_outs([subscriber.email], Consent.Event.CHANGED, removed)


def join_edition_names(editions: Collection[Edition]) -> str:
    return ("、" if active_language() == "zh" else ", ").join(map(str, editions)) or Publication.current().name


def reader_language(subscriber: Subscriber) -> str:
    """The language in which they signed up, or else the one that all of their editions share. May be empty."""
    languages = set(subscriber.editions.values_list("language", flat=True))
    return subscriber.language or (languages.pop() if len(languages) == 1 else "")


@transaction.atomic
def mark_bounced(email: str, reply: str) -> None:
    """Mark a subscriber as bounced. Someone who has already unsubscribed stays unsubscribed."""
    for subscriber in Subscriber.objects.filter(email=email, state__in=["active", "pending"]).select_for_update():
        if subscriber.state == Subscriber.State.ACTIVE:
            _count_leaver(subscriber, ListChange.Cause.BOUNCED)
        subscriber.state = Subscriber.State.BOUNCED
        subscriber.save(update_fields=["state"])
        subscriber.consents.create(event=Consent.Event.BOUNCED, detail=reply)
        record_opt_outs([email], Consent.Event.BOUNCED)


@transaction.atomic
def erase(subscriber: Subscriber) -> None:
    """Erase a subscriber. Their deliveries are kept anonymously, so that each issue's totals still add up."""
    # The full row lock also holds off a sender that is adding a delivery for them.
    if not (locked := Subscriber.objects.filter(pk=subscriber.pk).select_for_update().first()):
        return
    if locked.state == Subscriber.State.ACTIVE:
        _count_leaver(subscriber, ListChange.Cause.LEFT)
    Suppression.objects.get_or_create(fingerprint=LinkSigner().fingerprint(subscriber.email))
    subscriber.deliveries.filter(state=Delivery.State.WAITING).update(state=Delivery.State.SKIPPED)
    subscriber.deliveries.update(detail={})
    Memo.objects.filter(email=subscriber.email).delete()
    about_them = Decision.objects.filter(target_type="digest.subscriber", target_id=str(subscriber.pk))
    about_them.update(target_name=f"#{subscriber.pk}", before={}, after={})
    record_opt_outs([subscriber.email], ERASED)
    subscriber.delete()


def subscriber_details(subscriber: Subscriber) -> dict[str, Any]:
    return {
        "email": subscriber.email,
        "name": subscriber.name,
        "state": subscriber.state,
        "editions": [edition.slug for edition in subscriber.editions.all()],
        "categories_left_out": subscriber.muted,
        "paused_until": subscriber.paused_until,
        "created_at": subscriber.created_at,
        "confirmed_at": subscriber.confirmed_at,
        "ref": subscriber.ref,
        "tags": tags_of(subscriber),
        "fields": columns_of(subscriber),
        "follows": subscriber.follows,
    }


def export_subscriber_data(subscriber: Subscriber) -> dict[str, Any]:
    deliveries = subscriber.deliveries.order_by("id").values_list(
        "digest__edition__slug", "digest__date", "state", "tried_at"
    )
    return subscriber_details(subscriber) | {
        "language": subscriber.language,
        "editions_left": [edition.slug for edition in subscriber.left_editions.all()],
        "consent": list(subscriber.consents.values("event", "at", "client", "detail")),
        "deliveries": [dict(zip(("edition", "issue", "outcome", "at"), row, strict=True)) for row in deliveries],
    }
