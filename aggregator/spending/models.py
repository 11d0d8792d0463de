"""Django models for paid calls: receipts, budgets, usage, prices and breakers. Money is counted in millionths."""

from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

MILLION = 1_000_000


class Account(models.TextChoices):
    MODEL = "model", _("Language model")
    X = "x", _("X's API")


class Period(models.TextChoices):
    """Calendar periods in UTC, which is how services bill."""

    MINUTE = "minute", _("per minute")
    HOUR = "hour", _("per hour")
    DAY = "day", _("per day")
    MONTH = "month", _("per month")


class Receipt(models.Model):
    """One paid request, saved before it is sent. Until the service reports its usage, the figures are upper bounds."""

    class State(models.TextChoices):
        SENT = "sent", _("Under way")
        ANSWERED = "answered", _("Answered")
        FAILED = "failed", _("Failed, not billed")
        UNKNOWN = "unknown", _("Unknown: may have been billed")

    key = models.CharField(max_length=64)
    attempt = models.PositiveIntegerField(_("attempt"), default=1)
    account = models.CharField(_("paid service"), max_length=10, choices=Account)
    service = models.CharField(_("service"), max_length=255)
    purpose = models.CharField(_("purpose"), max_length=40)
    # The subjects of a batch, separated by commas.
    subject = models.TextField(_("asked about"))
    prompt_version = models.PositiveIntegerField(_("prompt version"), default=0)
    model = models.CharField(_("model"), max_length=200)
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.SENT)
    # For X, the output is the number of posts read.
    input_tokens = models.PositiveIntegerField(_("input tokens"), default=0)
    output_tokens = models.PositiveIntegerField(_("output tokens"), default=0)
    cost = models.BigIntegerField(_("cost"), default=0)
    reply = models.TextField(_("raw reply"), blank=True)
    error = models.JSONField(default=dict)
    sent_at = models.DateTimeField(_("time"), default=timezone.now, db_index=True)
    # While the call is in flight, this is the time after which its sender is assumed to have died.
    ended_at = models.DateTimeField(_("ended"))

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["key", "attempt"], name="one_receipt")]
        indexes = [models.Index(fields=["state", "sent_at"], name="receipt_by_state")]
        verbose_name = _("call record")
        verbose_name_plural = _("call log")

    def __str__(self) -> str:
        return f"{self.purpose} #{self.pk}"


class Budget(models.Model):
    class Measure(models.TextChoices):
        CALLS = "calls", _("calls")
        TOKENS = "tokens", _("tokens or posts")
        MONEY = "cost", _("in money")

    account = models.CharField(_("paid service"), max_length=10, choices=Account, default=Account.MODEL)
    limit = models.DecimalField(_("at most"), max_digits=14, decimal_places=2, validators=[MinValueValidator(0)])
    measure = models.CharField(_("measure"), max_length=10, choices=Measure, default=Measure.MONEY)
    period = models.CharField(_("period"), max_length=10, choices=Period, default=Period.DAY)
    kept = models.PositiveSmallIntegerField(
        _("per cent kept for writing entries"),
        default=30,
        validators=[MaxValueValidator(100)],
        help_text=_("Scoring stops when only this share is left, so that the issue can still be written."),
    )
    empty_until = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["account", "id"]
        constraints = [models.UniqueConstraint(fields=["account", "measure", "period"], name="one_budget")]
        verbose_name = _("budget")
        verbose_name_plural = _("budgets")

    def __str__(self) -> str:
        counted = _("posts") if self.account == Account.X else _("tokens")
        unit = {"calls": _("calls"), "tokens": counted}.get(self.measure, "")
        values = {"service": self.get_account_display(), "period": self.get_period_display()}
        return _("%(service)s: %(amount)s %(period)s") % (values | {"amount": f"{self.figure} {unit}".strip()})

    @property
    def figure(self) -> str:
        return f"{self.limit:,.2f}" if self.measure == self.Measure.MONEY else f"{int(self.limit):,}"

    @property
    def ceiling(self) -> int:
        """The limit in the units that a Meter counts."""
        return int(self.limit * (MILLION if self.measure == self.Measure.MONEY else 1))


class Meter(models.Model):
    """What an account has used or reserved in the current period, so that no call has to add up a month's receipts."""

    account = models.CharField(max_length=10)
    period = models.CharField(max_length=10)
    starts_at = models.DateTimeField()
    calls = models.BigIntegerField(default=0)
    tokens = models.BigIntegerField(default=0)
    cost = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "period"], name="one_meter")]


_RATE: dict[str, Any] = {"max_digits": 12, "decimal_places": 4, "default": 0, "validators": [MinValueValidator(0)]}


class Price(models.Model):
    """In whichever currency the operator pays. Under a money budget, a model with no price is not called."""

    model = models.CharField(_("model"), max_length=200, unique=True)
    input = models.DecimalField(_("price of a million input tokens"), **_RATE)
    output = models.DecimalField(_("price of a million output tokens or posts"), **_RATE)

    class Meta:
        ordering = ["model"]
        verbose_name = _("price")
        verbose_name_plural = _("prices")

    def __str__(self) -> str:
        return self.model


class Breaker(models.Model):
    """A circuit breaker that stops calls to a service which is refusing or failing."""

    service = models.CharField(max_length=255, primary_key=True)
    account = models.CharField(max_length=10)
    # A hash of the key in use, so that a new key is tried at once.
    credential = models.CharField(max_length=16, blank=True)
    failures = models.PositiveIntegerField(default=0)
    open_until = models.DateTimeField(null=True)
    reason = models.JSONField(default=dict)
