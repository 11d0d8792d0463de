"""What a program with a token can do to the list. It has the rules of the sign-up form and of an import."""

from django.db import transaction

from digest.delivery import importing, opt_in, subscribers
from digest.delivery.list_reader import Listing, Person
from digest.delivery.subscriber_fields import store_fields
from digest.models import Consent, Edition, Subscriber

ORIGIN = "API"


def add_confirmed(person: Person, edition: Edition) -> bool:
    """Returns False for someone who has left, bounced or been erased."""
    counts = importing.import_subscriber_list(Listing([], people=[person]), edition, ORIGIN)
    return not (counts["kept_off"] or counts["left"])


@transaction.atomic
def invite(person: Person, edition: Edition, client: str) -> bool:
    """Returns False if the address has had too many confirmation mails."""
    if not (subscriber := opt_in.request_subscription(person.email, [edition], client, person.ref)):
        return False
    Subscriber.objects.filter(pk=subscriber.pk, name="").update(name=person.name)
    store_fields({subscriber.pk: person.fields})
    return True


def remove(subscriber: Subscriber, erase: bool) -> None:
    if erase:
        subscribers.erase(subscriber)
    else:
        subscribers.mark_unsubscribed(subscriber, Consent.Event.REMOVED, detail=ORIGIN)
