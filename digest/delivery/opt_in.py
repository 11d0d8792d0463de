"""Double opt-in. A request changes nothing until the owner of the address confirms it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.core import signing
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from aggregator.db.locks import lock_rows
from aggregator.jobs.sweeps import wake
from aggregator.ratelimit import within_rate_limit
from aggregator.text.language import active_language
from aggregator.text.normalize import one_line
from digest.delivery.signed_links import LinkSigner, confirm_url, preferences_url
from digest.delivery.subscriber_fields import MAX_NAME
from digest.delivery.subscribers import join_edition_names
from digest.delivery.welcome import queue_welcome
from digest.models import Consent, Edition, ListChange, Memo, Publication, Subscriber, Suppression

CONFIRM_WITHIN = timedelta(days=7)
UNCONFIRMED_KEPT_FOR = timedelta(days=30)
MESSAGES_PER_DAY = 3


@dataclass(frozen=True)
class SignUp:
    """What a confirmation link stands for. `consent` is the id of the record of asking; older links have none."""

    subscriber: Subscriber
    editions: list[int]
    consent: int = 0
    language: str = ""

    def is_open(self) -> bool:
        """False once the person has left, bounced or changed editions, so that an old link cannot undo that."""
        joining = [Consent.Event.ASKED, Consent.Event.CONFIRMED, Consent.Event.IMPORTED]
        return not self.subscriber.consents.filter(pk__gt=self.consent).exclude(event__in=joining).exists()

    def new_editions(self) -> list[Edition]:
        """The requested editions that the person does not get now."""
        requested = Edition.objects.filter(pk__in=self.editions)
        is_active = self.subscriber.state == Subscriber.State.ACTIVE
        return list(requested.exclude(subscribers=self.subscriber) if is_active else requested)


def consent_wording(editions: Sequence[Edition]) -> str:
    wording = _("I want to get %(name)s by e-mail. I can unsubscribe at any time.")
    return wording % {"name": join_edition_names(editions)}


def _mailbox(email: str) -> str:
    """Return the rate-limit key for an address.

    Plus tags and dots give one inbox many addresses, which must share a limit.
    """
    local, _at, domain = email.partition("@")
    return f"{local.partition('+')[0].replace('.', '')}@{domain}"


@transaction.atomic
def request_subscription(email: str, editions: list[Edition], client: str, ref: str = "") -> Subscriber | None:
    """Queue a confirmation e-mail. Returns None if the address has had too many.

    It is not sent here, so that neither the response nor its timing reveals who subscribes.
    """
    if not within_rate_limit("sign-up of an address", _mailbox(email), MESSAGES_PER_DAY, timedelta(days=1)):
        return None
    subscriber, seal = Subscriber.objects.select_for_update().get_or_create(email=email)[0], LinkSigner()
    if subscriber.state == Subscriber.State.PENDING and not subscriber.ref:
        Subscriber.objects.filter(pk=subscriber.pk).update(ref=one_line(ref)[:MAX_NAME])
    asked = subscriber.consents.create(event=Consent.Event.ASKED, client=client, detail=consent_wording(editions))
    memo = Memo(topic=f"sign-up {asked.pk}", email=email, language=active_language())
    new = SignUp(subscriber, [edition.pk for edition in editions]).new_editions()
    name = {"name": join_edition_names(new or editions)}
    if subscriber.state == Subscriber.State.ACTIVE and not new:
        memo.title = _("You already subscribe to %(name)s") % name
        memo.text = _("Someone entered this address on our sign-up page. Nothing has changed.")
        memo.url, memo.action = preferences_url(seal.token(subscriber.handle)), _("Choose what you get")
    else:
        signed = [subscriber.handle, [edition.pk for edition in new], asked.pk, active_language()]
        token = signing.dumps(signed, seal.key, salt="confirm")
        memo.title = _("Confirm your subscription to %(name)s") % name
        memo.text = _("The link works for seven days. If you did not ask for this, ignore it and no issue will come.")
        memo.url, memo.action = confirm_url(token), _("Confirm my subscription")
    memo.save()
    wake("deliver")
    return subscriber


def parse_confirmation_token(token: str) -> SignUp | None:
    """Return the subscriber and the requested editions, or None if the token is forged or has expired."""
    try:
        handle, *details = signing.loads(
            token, LinkSigner().key, salt="confirm", max_age=CONFIRM_WITHIN, fallback_keys=[]
        )
    except signing.BadSignature:
        return None
    subscriber = Subscriber.objects.filter(handle=handle).first()
    return SignUp(subscriber, *details) if subscriber else None


@transaction.atomic
def confirm(sign_up: SignUp, client: str) -> None:
    """Someone who already subscribes gets the requested editions as well as their own."""
    subscriber = sign_up.subscriber
    row = Subscriber.objects.filter(pk=subscriber.pk)
    if not (lock_rows(row) and sign_up.is_open()):
        return
    # Another request may have confirmed the subscriber since it was loaded.
    subscriber.refresh_from_db(fields=["state"])
    new = sign_up.new_editions()
    inactive = row.exclude(state=Subscriber.State.ACTIVE)
    if inactive.update(state=Subscriber.State.ACTIVE, confirmed_at=timezone.now(), paused_until=None):
        subscriber.left_editions.add(*subscriber.editions.all())
        subscriber.editions.clear()
        ListChange.objects.create(cause=ListChange.Cause.SIGNED_UP, count=1, ref=subscriber.ref)
    elif not new:
        return
    row.update(language=sign_up.language)
    subscriber.editions.add(*new)
    subscriber.left_editions.remove(*new)
    subscriber.consents.create(event=Consent.Event.CONFIRMED, client=client, detail=consent_wording(new))
    Suppression.objects.filter(pk=LinkSigner().fingerprint(subscriber.email)).delete()
    queue_welcome(subscriber, new)


def may_rejoin(subscriber: Subscriber) -> bool:
    """On a private site, someone whom the editors took off the list cannot put themselves back."""
    if subscriber.state == Subscriber.State.ACTIVE:
        return False
    last = subscriber.consents.exclude(event=Consent.Event.ASKED).last()
    return not (last and last.event == Consent.Event.REMOVED and Publication.current().private)


def delete_unconfirmed() -> None:
    """Delete addresses that were never confirmed.

    Anyone can enter anyone's address, so we have no right to keep them.
    """
    since = timezone.now() - UNCONFIRMED_KEPT_FOR
    stale = Subscriber.objects.filter(state=Subscriber.State.PENDING, created_at__lt=since)
    stale.exclude(consents__at__gte=since).delete()
