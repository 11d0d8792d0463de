"""Editors' actions on mailboxes and on the senders in them."""

from datetime import timedelta

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from aggregator import imap
from aggregator.db.locks import editorial_transaction
from aggregator.encryption import any_undecryptable
from aggregator.jobs.sweeps import wake
from aggregator.text.messages import render_message
from digest.editorial import crud, sources
from digest.editorial.audit import Action, ActionRefused, record_decision
from digest.editorial.roles import Actor, Role, require_role
from digest.models import Decision
from sources.adapters import mailbox as mailbox_kind
from sources.adapters import newsletter as newsletter_kind
from sources.models import MailMessage, MailSender, Source
lazy from sources.newsletters.messages import stories_in

POLL_MINUTES = 15
TEST_SECONDS = 20


def _undo_accept(decision: Decision) -> None:
    """The articles that it has already given stay, with their source switched off."""
    source_id = int(decision.target_id)
    MailSender.objects.filter(pk=decision.after["sender"], source=source_id).update(source=None)
    if not MailSender.objects.filter(source=source_id).exists():
        source = Source.objects.filter(pk=source_id)
        source.filter(sightings=None, items=None, reference_issues=None).delete()
        source.update(enabled=False)


ACCEPT = Action("accept-sender", gettext_lazy("Accepted a newsletter"), _undo_accept)


def save_mailbox(actor: Actor, source: Source | None, mailbox: imap.Mailbox, password: str) -> Source:
    """Logs in first, so this uses the network. With no password, the saved one is used on the same server."""
    require_role(actor, Role.EDITOR)
    if not password:
        password = _saved_password(source, mailbox)
    if Source.objects.filter(url=mailbox.url).exclude(pk=source.pk if source else 0).exists():
        raise ActionRefused(_("That mailbox has already been added."))
    try:
        imap.read_new_messages(mailbox, password, "", timezone.localdate() + timedelta(days=2), TEST_SECONDS)
    except imap.MailboxError as fault:
        raise ActionRefused(render_message(fault.note)) from fault
    name = (mailbox.user if mailbox.folder == "INBOX" else f"{mailbox.user} ({mailbox.folder})")[:200]
    if source:
        sources.set_fields(actor, source, url=mailbox.url, secret=password, name=name)
        return source
    kind = mailbox_kind.ADAPTER.kind
    source = Source(url=mailbox.url, kind=kind, name=name, secret=password, poll_minutes=POLL_MINUTES)
    crud.add(actor, source)
    wake("fetch")
    return source


def _saved_password(source: Source | None, mailbox: imap.Mailbox) -> str:
    if not source or any_undecryptable(source.secret):
        raise ActionRefused(_("Type the mailbox's password."))
    saved = imap.Mailbox.parse(source.url)
    if (saved.scheme, saved.host, saved.port, saved.user) != (mailbox.scheme, mailbox.host, mailbox.port, mailbox.user):
        raise ActionRefused(_("The saved password is not used for another server or user. Type it again."))
    return str(source.secret)


def accept_sender(actor: Actor, sender: MailSender, as_reference: bool = False) -> Decision:
    """Makes the sender a source. The messages that it has already sent are then read."""
    require_role(actor, Role.EDITOR)
    latest = sender.messages.filter(state=MailMessage.State.WAITING).order_by("-received_at").first()
    defaults = {
        "kind": newsletter_kind.ADAPTER.kind,
        "name": _public_name(sender),
        "standing": Source.Standing.AGGREGATOR if latest and stories_in(latest) else Source.Standing.PRESS,
        "first_read_at": timezone.now(),
    }
    with editorial_transaction():
        if not MailSender.objects.filter(pk=sender.pk, source=None).update(ignored=False):
            raise ActionRefused(_("%(sender)s has already been accepted.") % {"sender": sender})
        state = {"enabled": True, "is_reference": as_reference}
        url = f"newsletter:{sender.key}"
        source = Source.objects.update_or_create(url=url, defaults=state, create_defaults=defaults | state)[0]
        MailSender.objects.filter(pk=sender.pk).update(source=source)
        wake("newsletters")
        return record_decision(actor, ACCEPT, source, after={"sender": sender.pk})


def _public_name(sender: MailSender) -> str:
    """Issues credit this name, so it is never an e-mail address."""
    return sender.name if sender.name and "@" not in sender.name else sender.address.rpartition("@")[2][:200]


def change_sender(actor: Actor, sender: MailSender, **values: object) -> Decision | None:
    differing = [name for name, value in values.items() if getattr(sender, name) != value]
    vars(sender).update(values)
    return crud.change(actor, sender, differing)


def dismiss_confirmation(actor: Actor, message: MailMessage) -> None:
    require_role(actor, Role.EDITOR)
    MailMessage.objects.filter(pk=message.pk, state=MailMessage.State.CONFIRMATION).update(
        state=MailMessage.State.NOTICE
    )
