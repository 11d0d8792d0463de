"""Storing a list of subscribers, and counting beforehand what that would do."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from aggregator.db.locks import lock_rows
from digest.delivery.list_reader import Listing, Person
from digest.delivery.opt_out_journal import record_opt_outs
from digest.delivery.signed_links import LinkSigner
from digest.delivery.subscriber_fields import store_fields
from digest.models import Consent, Edition, ListChange, Subscriber, Suppression

State = Subscriber.State
BATCH = 500


def _import_outcome(person: Person, stored: str | None, erased: bool, relation: str | None) -> str:
    if stored in (State.UNSUBSCRIBED, State.BOUNCED) or (erased and stored != State.ACTIVE):
        return "kept_off"
    if person.state in (State.UNSUBSCRIBED, State.BOUNCED):
        return "stopped"
    if relation == "left":
        return relation
    if stored == State.ACTIVE:
        return "joined" if relation is None and person.state == State.ACTIVE else "known"
    return "added" if person.state == State.ACTIVE else "unconfirmed"


def _batches(people: Sequence[Person]) -> Iterator[Sequence[Person]]:
    return (people[start : start + BATCH] for start in range(0, len(people), BATCH))


def _relations(edition: Edition, emails: Collection[str]) -> dict[str, str]:
    """Gives "known" for each of these addresses that has the edition, and "left" for each that has left it."""
    groups = {"left": edition.former_subscribers.all(), "known": edition.subscribers.all()}
    return {
        email: relation
        for relation, rows in groups.items()
        for email in rows.filter(email__in=emails).values_list("email", flat=True)
    }


def _import_outcomes(batch: Sequence[Person], edition: Edition, seal: LinkSigner) -> dict[Person, str]:
    prints = {person.email: seal.fingerprint(person.email) for person in batch}
    stored = dict(Subscriber.objects.filter(email__in=prints).values_list("email", "state"))
    erased = set(Suppression.objects.filter(pk__in=prints.values()).values_list("pk", flat=True))
    relations = _relations(edition, prints)
    return {
        p: _import_outcome(p, stored.get(p.email), prints[p.email] in erased, relations.get(p.email)) for p in batch
    }


def preview(listing: Listing, edition: Edition) -> Counter[str]:
    """Return the counts that `import_subscriber_list` would give, without saving anything."""
    seal = LinkSigner()
    return Counter(
        fate for batch in _batches(listing.people) for fate in _import_outcomes(batch, edition, seal).values()
    )


def import_subscriber_list(listing: Listing, edition: Edition, origin: str) -> Counter[str]:
    """Import the list. People marked as unsubscribed or bounced are stored too, so that no later file can add them
    back.
    """
    counts, seal = Counter[str](), LinkSigner()
    for batch in _batches(listing.people):
        with transaction.atomic():
            lock_rows(Subscriber.objects.filter(email__in=[person.email for person in batch]))
            fates = _import_outcomes(batch, edition, seal)
            changed = [person for person, fate in fates.items() if fate in ("added", "stopped")]
            _count_changes(fates)
            _store(changed, origin)
            _store_details([person for person, fate in fates.items() if fate in ("added", "joined", "known", "left")])
            joined = Subscriber.objects.filter(email__in=[p.email for p, fate in fates.items() if fate == "joined"])
            _join(list(joined.values_list("pk", flat=True)), edition, f"{origin} ({edition})")
            joining = [person.email for person in changed]
            edition.subscribers.add(*Subscriber.objects.filter(email__in=joining).values_list("pk", flat=True))
        counts.update(fates.values())
    return counts


def add_to_edition(chosen: QuerySet[Subscriber], edition: Edition) -> Counter[str]:
    """Add those who are subscribed and have not left this edition."""
    active = chosen.filter(state=State.ACTIVE)
    others = active.exclude(editions=edition)
    joining = list(others.exclude(left_editions=edition).values_list("pk", flat=True))
    counts = Counter(
        joined=len(joining),
        known=active.count() - others.count(),
        left=others.count() - len(joining),
        inactive=chosen.count() - active.count(),
    )
    for start in range(0, len(joining), BATCH):
        _join(joining[start : start + BATCH], edition, edition.name)
    return +counts


def _join(ids: list[int], edition: Edition, detail: str) -> None:
    edition.subscribers.add(*ids)
    Consent.objects.bulk_create(Consent(subscriber_id=pk, event=Consent.Event.IMPORTED, detail=detail) for pk in ids)


def _count_changes(fates: dict[Person, str]) -> None:
    stopped = [person.email for person, fate in fates.items() if fate == "stopped"]
    changes = {
        ListChange.Cause.IMPORTED: sum(fate == "added" for fate in fates.values()),
        ListChange.Cause.LEFT: -Subscriber.objects.filter(email__in=stopped, state=State.ACTIVE).count(),
    }
    ListChange.objects.bulk_create(ListChange(cause=cause, count=count) for cause, count in changes.items() if count)


def _store_details(people: list[Person]) -> None:
    ids = dict(Subscriber.objects.filter(email__in=[p.email for p in people if p.fields]).values_list("email", "pk"))
    store_fields({ids[person.email]: person.fields for person in people if person.email in ids})


def _store(people: list[Person], origin: str) -> None:
    Subscriber.objects.bulk_create(
        [Subscriber(email=p.email, name=p.name, ref=p.ref) for p in people], ignore_conflicts=True
    )
    events = {State.ACTIVE: "imported", State.UNSUBSCRIBED: "left", State.BOUNCED: "bounced"}
    for state in {person.state for person in people}:
        rows = Subscriber.objects.filter(email__in=[person.email for person in people if person.state == state])
        rows.update(state=state, **{"confirmed_at": timezone.now()} if state == State.ACTIVE else {})
        ids = rows.values_list("pk", flat=True)
        Consent.objects.bulk_create(Consent(subscriber_id=pk, event=events[state], detail=origin) for pk in ids)
        if state != State.ACTIVE:
            record_opt_outs([person.email for person in people if person.state == state], events[state])


def edition_summary(counts: Counter[str]) -> list[tuple[str, int]]:
    """What became of the people who were already on the list."""
    lines = [
        (_("Existing subscribers added to this edition"), counts["joined"]),
        (_("Already subscribed"), counts["known"]),
        (_("Left this edition, and not added again"), counts["left"]),
        (_("Unconfirmed, unsubscribed or bounced, and not added"), counts["inactive"]),
    ]
    return [line for line in lines if line[1]]


def summary(counts: Counter[str], listing: Listing) -> list[tuple[str, int]]:
    lines = [
        *edition_summary(counts),
        (_("Unsubscribed, bounced or erased here, and not added again"), counts["kept_off"]),
        (_("Unsubscribed or bounced according to the file, and not mailed"), counts["stopped"]),
        (_("Never confirmed according to the file, and left out"), counts["unconfirmed"]),
        (_("Repeated in the file"), listing.repeats),
        (_("Lines that could not be read"), len(listing.problems)),
    ]
    return [(_("New subscribers"), counts["added"]), *(line for line in lines if line[1])]
