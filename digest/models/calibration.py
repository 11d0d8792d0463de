"""Django models for labelled examples, the models trained on them, and evaluation runs."""

from datetime import datetime

from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from digest.models.decisions import Decision
from sources.models import Item, ReferenceIssue, Tier


class Skill(models.TextChoices):
    SELECTION = "selection", _("Selection")
    CATEGORIES = "categories", _("Categories")
    TAGS = "tags", _("Tags")
    GROUPING = "grouping", _("Grouping")
    SUMMARIES = "summaries", _("Summaries")


LEARNED = (Skill.SELECTION, Skill.CATEGORIES, Skill.TAGS)


class Choice(models.TextChoices):
    SELECT = "select", _("Select")
    REJECT = "reject", _("Reject")
    EITHER = "either", _("Either will do")


class Example(models.Model):
    """One labelled example. It holds a copy of what was labelled, so it outlives its item."""

    class By(models.TextChoices):
        PERSON = "person", _("A person")
        MODEL = "model", _("A model")

    skill = models.CharField(_("about"), max_length=12, choices=Skill)
    # Examples with the same skill and key label the same thing, and only the most reliable of them is used.
    key = models.CharField(max_length=32)
    # A Choice, a category's slug, a list of tags' slugs, a story's name, or whether a summary is faithful.
    label = models.JSONField()
    by = models.CharField(_("labelled by"), max_length=6, choices=By, default=By.PERSON)
    # An editor left it unchanged, which is weaker evidence than a correction.
    implied = models.BooleanField(default=False)
    dropped = models.BooleanField(_("not used"), default=False)
    decision = models.ForeignKey(Decision, models.SET_NULL, null=True, related_name="+", db_index=False)
    item = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+")
    # The issue of a reference newsletter that it was learned from.
    reference_issue = models.ForeignKey(ReferenceIssue, models.CASCADE, null=True, related_name="+")
    made_at = models.DateTimeField(_("when"), default=timezone.now)

    title = models.TextField(_("headline"))
    text = models.TextField(blank=True)
    url = models.TextField(blank=True)
    outlet = models.CharField(_("source"), max_length=200, blank=True)
    tier = models.CharField(max_length=10, choices=Tier, default=Tier.REGULAR)
    # Other data known about it at the time; see `calibration.examples`.
    facts = models.JSONField(default=dict)
    vector = models.BinaryField(default=b"")
    embedded_by = models.CharField(max_length=40, blank=True)

    class Meta:
        indexes = [models.Index(fields=["skill", "key"], name="example_by_key")]
        constraints = [models.UniqueConstraint(fields=["decision", "skill", "key"], name="one_example")]
        verbose_name = _("example")
        verbose_name_plural = _("examples")

    def __str__(self) -> str:
        return self.title


class Lessons(models.Manager["Lesson"]):
    def in_use(self, at: datetime | None = None) -> models.QuerySet[Lesson]:
        if at is None:
            return self.filter(state=Lesson.State.IN_USE)
        return self.filter(Q(state=Lesson.State.IN_USE) | Q(ended_at__gt=at), made_at__lte=at)


class Lesson(models.Model):
    """One trained model for a skill, with its score on held-out examples."""

    class State(models.TextChoices):
        IN_USE = "in use", _("In use")
        REFUSED = "refused", _("Not adopted")
        REPLACED = "replaced", _("Replaced")
        ROLLED_BACK = "rolled back", _("Rolled back")

    skill = models.CharField(max_length=12, choices=Skill)
    state = models.CharField(max_length=12, choices=State)
    why = models.JSONField(default=dict)
    made_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True)
    previous = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    examples = models.PositiveIntegerField(default=0)
    # The id of the newest example at the time of training.
    seen_to = models.PositiveBigIntegerField(default=0)
    # The held-out score, from 0 to 1, without and with this trained model.
    without = models.FloatField(null=True)
    measured = models.FloatField(null=True)
    embedded_by = models.CharField(max_length=40, blank=True)
    # The model from `calibration.linear`: its outputs and terms, and its arrays as little-endian float32.
    names = models.JSONField(default=dict)
    weights = models.BinaryField(default=b"")

    objects = Lessons()

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["skill"], condition=Q(state="in use"), name="one_lesson_in_use")]

    def __str__(self) -> str:
        return str(self.get_skill_display())


class Learning(models.Model):
    """The settings and state of training. There is only one row."""

    automatic = models.BooleanField(_("learn every day"), default=True)
    # An editor has asked to train now.
    asked = models.BooleanField(default=False)
    # The id of the last decision that was turned into examples.
    harvested_to = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return str(_("Learning"))

    @classmethod
    def current(cls) -> Learning:
        return cls.objects.get_or_create(pk=1)[0]


class Run(models.Model):
    """An evaluation, a replay or a drift report. A background worker runs it."""

    class Kind(models.TextChoices):
        SELECTION = "selection", _("Selection")
        CATEGORIES = "categories", _("Categories")
        GROUPING = "grouping", _("Grouping")
        SUMMARIES = "summaries", _("Summaries")
        REPLAY = "replay", _("Try on past issues")
        DRIFT = "drift", _("Weekly changes")

    class State(models.TextChoices):
        TO_PRICE = "to price", _("Working out the cost")
        PRICED = "priced", _("Waiting for you to confirm")
        ASKING = "asking", _("Asking the language model")
        WAITING = "waiting", _("Running")
        DONE = "done", _("Done")
        FAILED = "failed", _("Failed")

    kind = models.CharField(max_length=12, choices=Kind)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    made_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)
    # The unsaved settings change that a replay tests; see `calibration.proposal`.
    change = models.JSONField(default=dict)
    # For a run that calls the LLM: its cost estimate, the subjects that were priced, and the answers by subject.
    quote = models.JSONField(default=dict)
    subjects = models.JSONField(default=list)
    answers = models.JSONField(default=dict)
    result = models.JSONField(default=dict)
    fault = models.JSONField(default=dict)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.pk}"
