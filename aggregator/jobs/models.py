"""Django models for background work: leases, sweep state, heartbeats, progress, pauses and alerts."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


class Leased(models.Model):
    """Base class for rows that are units of work. `leases.claim` gives each to one worker at a time."""

    attempts = models.PositiveSmallIntegerField(default=0, db_default=0, editable=False)
    next_try_at = models.DateTimeField(null=True, editable=False)
    leased_until = models.DateTimeField(null=True, editable=False)
    lease = models.CharField(max_length=32, default="", db_default="", editable=False)

    class Meta:
        abstract = True


class Lease(models.Model):
    """A named job that only one process may do at a time."""

    name = models.CharField(max_length=200, primary_key=True)
    token = models.CharField(max_length=32, default="")
    host = models.CharField(max_length=255, default="")
    pid = models.PositiveIntegerField(default=0)
    expires_at = models.DateTimeField(default=timezone.now)


class SweepState(models.Model):
    name = models.CharField(max_length=60, primary_key=True)
    queued_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    error = models.TextField(default="")


class Heartbeat(models.Model):
    process = models.CharField(max_length=20)
    host = models.CharField(max_length=255)
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["process", "host"], name="one_heartbeat")]


class Progress(models.Model):
    """The progress of a long job, for the screens that show it."""

    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    name = models.CharField(max_length=60, primary_key=True)
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING)
    message = models.JSONField(default=dict)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(default=0)
    updated_at = models.DateTimeField(auto_now=True)


class Pause(models.Model):
    """A row exists while its switch (collection, LLM calls or sending) is paused."""

    switch = models.CharField(max_length=20, primary_key=True)
    since = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.switch


class Alert(models.Model):
    """A problem that editors are notified of once, and once more when it is resolved."""

    cause = models.CharField(max_length=200)
    message = models.JSONField()
    link = models.CharField(max_length=500, blank=True)
    raised_at = models.DateTimeField(default=timezone.now)
    told_at = models.DateTimeField(null=True)
    resolved_at = models.DateTimeField(null=True)
    recovery_told_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("alert")
        verbose_name_plural = _("alerts")
        constraints = [
            models.UniqueConstraint(fields=["cause"], condition=models.Q(resolved_at=None), name="one_open_alert")
        ]
