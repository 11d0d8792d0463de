"""Django models for subscribers, channels and the state of each outgoing message."""

import secrets

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from aggregator.encryption import EncryptedField
from digest.models.editions import Edition
from digest.models.issues import Digest

__all__ = [
    "Channel",
    "Consent",
    "Delivery",
    "Mailing",
    "Memo",
    "Outgoing",
    "Subscriber",
    "SubscriberField",
    "Suppression",
]


def new_handle() -> str:
    return secrets.token_hex(10)


class Subscriber(models.Model):
    class State(models.TextChoices):
        PENDING = "pending", _("Not yet confirmed")
        ACTIVE = "active", _("Subscribed")
        UNSUBSCRIBED = "unsubscribed", _("Unsubscribed")
        BOUNCED = "bounced", _("Bounced")

    email = models.EmailField(_("e-mail address"), unique=True)
    name = models.CharField(_("name"), max_length=200, blank=True)
    state = models.CharField(_("state"), max_length=12, choices=State, default=State.PENDING, db_index=True)
    # Identifies the subscriber in signed links. Unlike an id it is never reused, even after a restore.
    handle = models.CharField(max_length=20, unique=True, default=new_handle, editable=False)
    editions = models.ManyToManyField(Edition, related_name="subscribers", blank=True, verbose_name=_("editions"))
    # The editions that the reader chose to stop getting. No import or bulk action adds them again.
    left_editions = models.ManyToManyField(Edition, related_name="former_subscribers", editable=False)
    # The language in which the reader signed up. Empty if they were imported.
    language = models.CharField(max_length=8, blank=True, default="", editable=False)
    # Slugs of the top-level categories left out, so that a new category reaches everyone.
    muted = models.JSONField(default=list, editable=False)
    # The subjects that the reader follows: "topic:" with a slug, or "company:" with a tag's name.
    follows = models.JSONField(default=list, editable=False)
    ref = models.CharField(_("signed up from"), max_length=80, blank=True, default="", editable=False)
    paused_until = models.DateTimeField(_("paused until"), null=True, blank=True)
    created_at = models.DateTimeField(_("added"), default=timezone.now, editable=False)
    confirmed_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        verbose_name = _("subscriber")
        verbose_name_plural = _("subscribers")

    def __str__(self) -> str:
        """Masked, because it names the row in the history, which every editor can read."""
        return f"{self.email[:2]}…@{self.email.partition('@')[2]}"

    @property
    def is_paused(self) -> bool:
        return self.paused_until is not None and self.paused_until > timezone.now()


class SubscriberField(models.Model):
    """A subscriber's tag, in lower case, or the value of an extra column of an imported list."""

    # The `name` of a tag.
    TAG = ""

    subscriber = models.ForeignKey(Subscriber, models.CASCADE, related_name="fields")
    name = models.CharField(max_length=80, blank=True, db_index=True)
    value = models.TextField()

    class Meta:
        ordering = ["id"]


class Consent(models.Model):
    """An append-only log of how someone joined or left the list."""

    class Event(models.TextChoices):
        ASKED = "asked", _("Asked to subscribe")
        CONFIRMED = "confirmed", _("Confirmed")
        IMPORTED = "imported", _("Imported")
        CHANGED = "changed", _("Editions changed")
        LEFT = "left", _("Unsubscribed")
        REMOVED = "removed", _("Unsubscribed by the desk")
        BOUNCED = "bounced", _("Bounced")
        COMPLAINED = "complained", _("Reported a message as spam")

    subscriber = models.ForeignKey(Subscriber, models.CASCADE, related_name="consents")
    event = models.CharField(_("what"), max_length=12, choices=Event)
    at = models.DateTimeField(_("when"), default=timezone.now)
    client = models.CharField(_("network address"), max_length=64, blank=True)
    # The words agreed to, the file imported, or the server's reply.
    detail = models.TextField(_("details"), blank=True)

    class Meta:
        ordering = ["id"]
        verbose_name = _("record of consent")
        verbose_name_plural = _("record of consent")

    def __str__(self) -> str:
        return self.get_event_display()


class Suppression(models.Model):
    """All that is kept of someone who was erased: a keyed hash, so that an import cannot bring them back."""

    fingerprint = models.CharField(max_length=64, primary_key=True)


class Channel(models.Model):
    """A group chat, a webhook or a publishing platform."""

    class Service(models.TextChoices):
        FEISHU = "feishu", _("Feishu or Lark")
        DINGTALK = "dingtalk", _("DingTalk")
        WECOM = "wecom", _("WeCom")
        SLACK = "slack", "Slack"
        TELEGRAM = "telegram", "Telegram"
        DISCORD = "discord", "Discord"
        WEBHOOK = "webhook", _("Signed webhook")

    class Platform(models.TextChoices):
        GHOST = "ghost", "Ghost"
        WORDPRESS = "wordpress", "WordPress"
        LISTMONK = "listmonk", "listmonk"
        BUTTONDOWN = "buttondown", "Buttondown"
        BEEHIIV = "beehiiv", "beehiiv"
        WECHAT = "wechat", _("WeChat official account")

    class Takes(models.TextChoices):
        PUBLISHED = "published", _("Each issue, once published")
        DRAFT = "draft", _("Each draft, as the editors' private preview")
        NOTHING = "nothing", _("No issues")

    class Scope(models.TextChoices):
        TOP = "top", _("Top stories")
        WHOLE = "whole", _("The whole issue")

    class Depth(models.TextChoices):
        TITLES = "titles", _("Titles with links")
        SUMMARIES = "summaries", _("Full summaries")

    name = models.CharField(_("name"), max_length=80)
    service = models.CharField(_("service"), max_length=12, choices=[*Service.choices, *Platform.choices])
    url = EncryptedField(_("webhook address"), max_length=1000, blank=True)
    secret = EncryptedField(_("secret"), max_length=300, blank=True)
    chat_id = models.CharField(_("Telegram chat"), max_length=100, blank=True)
    # Each platform gives these two its own meaning: a username or an id, and a newsletter or lists.
    account = models.CharField(_("account"), max_length=200, blank=True, default="")
    audience = models.CharField(_("audience"), max_length=200, blank=True, default="")
    publishes = models.BooleanField(_("publish at the send time"), default=False)
    enabled = models.BooleanField(_("enabled"), default=True)
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    edition = models.ForeignKey(Edition, models.PROTECT, related_name="channels", verbose_name=_("edition"))
    takes = models.CharField(_("receives"), max_length=10, choices=Takes, default=Takes.PUBLISHED)
    scope = models.CharField(_("entries to send"), max_length=10, choices=Scope, default=Scope.WHOLE)
    depth = models.CharField(_("format"), max_length=10, choices=Depth, default=Depth.TITLES)
    alerts = models.BooleanField(_("also send the desk's alerts"), default=False)

    breaking_heat = models.FloatField(
        _("send breaking stories when recent coverage reaches"),
        null=True,
        blank=True,
        validators=[MinValueValidator(0.1)],
    )
    breaking_cap = models.PositiveSmallIntegerField(
        _("maximum breaking stories a day"), default=3, validators=[MinValueValidator(1), MaxValueValidator(100)]
    )
    breaking_unapproved = models.BooleanField(
        _("send breaking stories without approval"),
        default=False,
        help_text=_("Otherwise a publisher approves each one, unless the channel gets only drafts or alerts."),
    )
    quiet_from = models.TimeField(_("quiet from"), null=True, blank=True)
    quiet_until = models.TimeField(_("quiet until"), null=True, blank=True)

    # The earliest time for its next message. Stored, so that the pace holds across processes.
    free_at = models.DateTimeField(null=True, editable=False)
    last_error = models.JSONField(default=dict, editable=False)

    class Meta:
        ordering = ["name", "id"]
        verbose_name = _("channel")
        verbose_name_plural = _("channels")

    def __str__(self) -> str:
        return self.name

    @property
    def is_platform(self) -> bool:
        return self.service in self.Platform.values

    @property
    def is_for_editors(self) -> bool:
        return self.takes == self.Takes.DRAFT or (self.takes == self.Takes.NOTHING and self.alerts)


class Mailing(models.Model):
    """The overall state of sending one issue."""

    class Pause(models.TextChoices):
        EDITOR = "editor"
        REFUSED = "refused"

    digest = models.OneToOneField(Digest, models.CASCADE, primary_key=True, related_name="mailing")
    # Set once every recipient has a Delivery row.
    listed_at = models.DateTimeField(null=True)
    pause = models.CharField(max_length=10, choices=Pause, blank=True)
    trouble = models.JSONField(default=dict)
    # How many attempts in a row could not reach the mail server, and when to try it again.
    outages = models.PositiveIntegerField(default=0)
    next_try_at = models.DateTimeField(null=True)


class Outgoing(models.Model):
    """One message to one recipient. It is marked as sending before it is sent, so after a crash it becomes unknown."""

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting")
        SENDING = "sending", _("Sending")
        SENT = "sent", _("Sent")
        FAILED = "failed", _("Failed")
        BOUNCED = "bounced", _("Bounced")
        UNKNOWN = "unknown", _("Unknown")
        SKIPPED = "skipped", _("Skipped")
        # Written to a preview file, because EMAIL_URL was not set.
        NOT_SENT = "not_sent", _("Not sent")

    state = models.CharField(_("outcome"), max_length=10, choices=State, default=State.WAITING)
    attempts = models.PositiveIntegerField(default=0)
    tried_at = models.DateTimeField(null=True)
    next_try_at = models.DateTimeField(null=True)
    detail = models.JSONField(default=dict)

    class Meta:
        abstract = True


class Delivery(Outgoing):
    """An issue to a subscriber, or one part of it to a channel. With neither, the subscriber has been erased."""

    digest = models.ForeignKey(Digest, models.CASCADE, related_name="deliveries", db_index=False)
    subscriber = models.ForeignKey(Subscriber, models.SET_NULL, null=True, related_name="deliveries", db_index=False)
    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="deliveries", db_index=False)
    part = models.PositiveSmallIntegerField(default=1)
    # The ids of the entries in a channel's part. Fixed when the issue is split, so that a resumed send repeats none.
    entries = models.JSONField(default=list)
    # True of a draft that went to the editors' channel, which may later get the published issue too.
    is_preview = models.BooleanField(default=False, db_default=False)
    # True if it failed permanently for a reason that is not about the sender.
    is_recipient_failure = models.BooleanField(default=False, db_default=False)
    # For a platform: a `digest.delivery.platforms.sync.PostState`, and the Digest.version of the last attempt.
    post = models.JSONField(null=True)
    post_version = models.PositiveIntegerField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["subscriber", "digest"], name="one_copy"),
            models.UniqueConstraint(
                fields=["channel", "digest", "is_preview", "part"],
                condition=Q(channel__isnull=False),
                name="one_copy_of_a_part",
            ),
        ]
        indexes = [models.Index(fields=["digest", "state", "id"], name="delivery_by_outcome")]
        verbose_name = _("delivery")
        verbose_name_plural = _("deliveries")

    def __str__(self) -> str:
        return f"{self.digest}: {self.channel or self.pk}"


class Memo(Outgoing):
    """A notification, which is any message other than an issue: an alert, a breaking story, news for a
    watchlist, a confirmation request or a welcome.
    """

    # What it is about, such as "alert 12". A recipient gets one notification for each topic.
    topic = models.CharField(max_length=80)
    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="memos")
    email = models.EmailField(blank=True)
    language = models.CharField(max_length=8)
    title = models.TextField()
    text = models.TextField(blank=True)
    url = models.TextField(blank=True)
    # The link's text.
    action = models.CharField(max_length=200, blank=True)
    # A list of stories, each with its "title", "url" and "source".
    links = models.JSONField(default=list)
    # The issue that a welcome carries.
    digest = models.ForeignKey(Digest, models.SET_NULL, null=True, related_name="+")
    awaits_approval = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["topic", "email"], condition=Q(channel=None), name="one_memo_by_mail"),
            models.UniqueConstraint(fields=["topic", "channel"], name="one_memo_by_chat"),
        ]
        indexes = [models.Index(fields=["state"], name="memo_by_outcome")]
