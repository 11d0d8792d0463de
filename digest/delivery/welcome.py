"""The mail that greets a reader who has confirmed, with the edition's latest issue."""

from collections.abc import Sequence
from dataclasses import replace

from django.db.models import QuerySet
from django.utils import translation
from django.utils.translation import gettext as _

from aggregator.jobs.sweeps import wake
from aggregator.text import rich_text
from aggregator.text.language import locale_of
from aggregator.text.messages import stored_message
from digest.delivery.mail.message import RenderedEmail
from digest.delivery.mail.render import MailOptions, render_full_issue_email, render_welcome_without_issue
from digest.delivery.recipients import recipients_of
from digest.delivery.subscribers import join_edition_names
from digest.models import Delivery, Digest, Edition, Memo, Subscriber
from digest.publication.issues import issue_record, latest_issues

TOPIC = "welcome "


def queue_welcome(subscriber: Subscriber, editions: Sequence[Edition]) -> None:
    """One mail, for the first of the editions that sends one."""
    if not (edition := next((each for each in editions if each.send_welcome), None)):
        return
    with translation.override(locale_of(edition.language)):
        name = {"name": edition.name}
        subject = edition.welcome_subject or _("Welcome to %(name)s") % name
        text = edition.welcome_text or rich_text.escape(_("Thank you for subscribing to %(name)s.") % name)
    Memo.objects.create(
        topic=f"{TOPIC}{subscriber.consents.latest('pk').pk}",
        email=subscriber.email,
        language=edition.language,
        title=subject,
        text=text,
        digest=_unsent_latest_issue(subscriber, edition),
    )
    wake("deliver")


def _unsent_latest_issue(subscriber: Subscriber, edition: Edition) -> Digest | None:
    """Also records the issue as dealt with, so that it is not sent to this reader a second time."""
    digest = Digest.objects.filter(
        pk__in=[issue.id for issue in latest_issues(1, edition.slug, include_reserved=True)]
    ).first()
    if not (digest and recipients_of(digest).filter(pk=subscriber.pk).exists()):
        return None
    outcome = {"state": Delivery.State.SKIPPED, "detail": stored_message("It goes with the welcome mail.")}
    return digest if digest.deliveries.get_or_create(subscriber=subscriber, defaults=outcome)[1] else None


def get_welcome_delivery(memo: Memo) -> QuerySet[Delivery]:
    """Return the delivery of the issue that `memo` carries, or no row."""
    rows = Delivery.objects.filter(digest=memo.digest_id, subscriber__email=memo.email)
    return rows if memo.digest_id else rows.none()


def record_welcome_outcome(memo: Memo) -> None:
    """Copy the final state of `memo` to the delivery of its issue, so that the copy counts in the issue's totals."""
    if not memo.digest_id:
        return
    final = Memo.objects.filter(pk=memo.pk).exclude(state=Memo.State.WAITING)
    if columns := final.values("state", "tried_at", "detail").first():
        # The sweep would send a NOT_SENT delivery as well as the welcome mail that carries it.
        state = Delivery.State.SKIPPED if columns["state"] == Memo.State.NOT_SENT else columns["state"]
        detail = columns["detail"] or stored_message("It went with the welcome mail.")
        get_welcome_delivery(memo).update(state=state, tried_at=columns["tried_at"], detail=detail)


def render_welcome(memo: Memo, subscriber: Subscriber) -> RenderedEmail:
    if not memo.digest:
        with translation.override(locale_of(memo.language)):
            return render_welcome_without_issue(memo, join_edition_names(list(subscriber.editions.all())))
    options = replace(MailOptions.for_readers(memo.digest), personal_links=(), welcome=memo.text)
    return render_full_issue_email(replace(issue_record(memo.digest), subject=memo.title), options)[0]
