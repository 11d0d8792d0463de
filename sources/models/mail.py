"""The senders and messages of the mailboxes that newsletters arrive in."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from aggregator.jobs.models import Leased
from sources.models.source import Source


class MailSender(models.Model):
    """One newsletter in a mailbox. Its messages wait until an editor accepts it, which gives it a source."""

    class Layout(models.TextChoices):
        AUTO = "auto", _("Decide for each message")
        ESSAY = "essay", _("Always one article")
        ROUNDUP = "roundup", _("Always split into links")

    mailbox = models.ForeignKey(Source, models.CASCADE, related_name="senders", db_index=False)
    key = models.CharField(max_length=64)
    address = models.CharField(max_length=254)
    name = models.CharField(max_length=200, blank=True)
    source = models.ForeignKey(Source, models.SET_NULL, null=True, related_name="+")
    ignored = models.BooleanField(_("ignored"), default=False)
    layout = models.CharField(_("how its messages are read"), max_length=10, choices=Layout, default=Layout.AUTO)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["mailbox", "key"], name="one_mail_sender")]

    def __str__(self) -> str:
        return self.name or self.address


class MailMessage(Leased):
    """A message as it came, with its personal links. Only editors see it."""

    class State(models.TextChoices):
        WAITING = "waiting"
        CONFIRMATION = "confirmation"
        # A welcome, a receipt, or a confirmation that an editor has dealt with.
        NOTICE = "notice"
        FORGED = "forged"
        # Its articles are stored, and its text is deleted.
        DONE = "done"

    sender = models.ForeignKey(MailSender, models.CASCADE, related_name="messages", db_index=False)
    key = models.CharField(max_length=64)
    state = models.CharField(max_length=12, choices=State, default=State.WAITING, db_index=True)
    subject = models.TextField(blank=True)
    received_at = models.DateTimeField(db_index=True)
    html = models.TextField(blank=True)
    # The address of its web version, if a header gives one.
    web_page = models.TextField(blank=True)
    recipients = models.JSONField(default=list)
    unsubscribe_links = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["sender", "key"], name="one_mail_message")]

    def __str__(self) -> str:
        return self.subject
