"""Django models for stories' written text, the facts that support it, and LLM prompts and requests."""

from collections.abc import Collection

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from digest.models.assessment import Origin
from digest.models.stories import Membership, Story
from sources.models import Item

# The priority of questions that a draft is waiting for, above any score. Only these may spend a budget's reserved
# share.
URGENT_PRIORITY = 1000


class Writeups(models.Manager["Writeup"]):
    def drop_stale(self, story_ids: Collection[int]) -> set[int]:
        """Delete an LLM's text once an item that supports it has left the story, been rejected, or lost its credit
        or the quoted passage.

        Returns the ids of the affected stories.
        """
        rows = list(self.filter(story__in=story_ids, origin=Origin.MODEL).values_list("pk", "story", "grounds"))
        if not rows:
            return set()
        reports = Item.objects.filter(pk__in={item for row in rows for item, _passage in row[2]})
        reports = reports.exclude(assessment__rejected=True).exclude(membership__credit__in=Membership.REMOVED_CREDITS)
        texts = {
            (story, item): f"{title}\n{text or ''}"
            for story, item, title, text in reports.values_list("membership__story", "pk", "title", "body__text")
        }
        stale = {
            pk: story
            for pk, story, grounds in rows
            if any((story, item) not in texts or passage not in texts[story, item] for item, passage in grounds)
        }
        self.filter(pk__in=stale).delete()
        return set(stale.values())


class Writeup(models.Model):
    """A story's headline and summary in one language.

    An editor's takes precedence over an LLM's. With neither, the main report's headline and extract are used. An empty
    headline or summary falls back in the same order.
    """

    story = models.ForeignKey(Story, models.CASCADE, related_name="writeups")
    language = models.CharField(max_length=8)
    origin = models.CharField(max_length=10, choices=Origin)
    headline = models.TextField(blank=True)
    summary = models.TextField(blank=True)
    # The summary as an editor wrote it, of which `summary` is the plain text.
    summary_markdown = models.TextField(blank=True, default="")
    reason = models.TextField(blank=True)
    # For each printed sentence: {"sentence", "item": id, "passage"}.
    support = models.JSONField(default=list)
    # Warnings for the editor: text that failed the checks, and figures on which sources disagree.
    flags = models.JSONField(default=list)
    # For an LLM's text: every [item id, passage] that it depends on.
    grounds = models.JSONField(default=list)
    # Only a translated headline and one line, which is what a lower-ranked story gets.
    is_brief = models.BooleanField(default=False)
    # False if the LLM was not asked for a `reason`. It is asked again if a rebuild makes the story a top story.
    is_reason_requested = models.BooleanField(default=True)
    written_at = models.DateTimeField(auto_now=True)

    objects = Writeups()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["story", "language", "origin"], name="one_writeup")]

    def rests_on(self, item_ids: Collection[int]) -> bool:
        """Whether every item that the text was written from is in `item_ids`."""
        return all(item in item_ids for item, _passage in self.grounds)


class Fact(models.Model):
    """Who did what to what and when, with the sentence that says so."""

    item = models.ForeignKey(Item, models.CASCADE, related_name="facts")
    who = models.CharField(max_length=200)
    did = models.CharField(max_length=200)
    what = models.CharField(max_length=300, blank=True)
    when = models.CharField(max_length=100, blank=True)
    sentence = models.TextField()


class Purpose(models.TextChoices):
    """The values are the names of the tables in a pack's prompts.toml."""

    SCREEN = "screen", _("Screen and score")
    READ = "read", _("Read in full")
    PAIR = "pair", _("Decide whether two articles are one story")
    CONFIRM = "confirm", _("Confirm a merge")
    WRITE = "write", _("Write an entry")
    BRIEF = "brief", _("Translate a minor story")
    SELECT = "check", _("Select the stories")
    INTRODUCE = "introduce", _("Write the introduction")
    VERIFY = "review", _("Verify the text")


class Prompt(models.Model):
    """One version of the instructions for one purpose. Versions are only ever added, and the latest is in use."""

    purpose = models.CharField(_("purpose"), max_length=20, choices=Purpose)
    version = models.PositiveIntegerField(_("version"), default=1)
    text = models.TextField(_("instructions"), max_length=8000)
    # The tiers whose items go to the strong model.
    strong_for = models.JSONField(default=list, blank=True)
    saved_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["purpose", "version"], name="one_prompt_version")]
        verbose_name = _("prompt")
        verbose_name_plural = _("prompts")

    def __str__(self) -> str:
        return f"{self.get_purpose_display()} v{self.version}"

    @classmethod
    def current(cls, purpose: str) -> Prompt:
        return cls.objects.filter(purpose=purpose).latest("version")


class Practice(models.Model):
    """Settings for how much extra checking the LLM does. There is only one row."""

    every_article = models.BooleanField(
        _("Score every article, and write and translate stories before they are drafted"), default=False
    )
    always_second_score = models.BooleanField(_("Score every article twice, not only the likely ones"), default=False)
    review = models.BooleanField(_("Verify each text with the model that did not write it"), default=False)

    def __str__(self) -> str:
        return str(_("Language model"))

    @classmethod
    def current(cls) -> Practice:
        return cls.objects.get_or_create(pk=1)[0]


class Batch(models.Model):
    """Questions sent in one LLM call.

    The request is stored, so that after a crash the same request finds its receipt.
    """

    purpose = models.CharField(max_length=20)
    request = models.JSONField()
    failures = models.PositiveSmallIntegerField(default=0)
    next_try_at = models.DateTimeField(default=timezone.now)


class Question(models.Model):
    """One LLM task about one subject."""

    purpose = models.CharField(max_length=20)
    subject = models.CharField(max_length=60)
    item = models.ForeignKey(Item, models.CASCADE, null=True, related_name="questions")
    story = models.ForeignKey(Story, models.CASCADE, null=True, related_name="+")
    # A fingerprint of the subject when it was asked about. If that changes, it is asked again.
    mark = models.TextField(blank=True)
    # What the LLM is shown, and what its answer is checked against.
    shown = models.JSONField(default=dict)
    material = models.JSONField(default=dict)
    priority = models.PositiveSmallIntegerField(default=0)
    strong = models.BooleanField(default=False)
    alone = models.BooleanField(default=False)
    batch = models.ForeignKey(Batch, models.SET_NULL, null=True, related_name="questions")
    rounds = models.PositiveSmallIntegerField(default=0)
    # What has passed the checks so far, and messages about what has not.
    answer = models.JSONField(default=dict)
    faults = models.JSONField(default=list)
    done = models.BooleanField(default=False)
    asked_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["purpose", "subject"], name="one_question")]
        indexes = [models.Index(fields=["purpose", "-priority"], condition=models.Q(done=False), name="question_queue")]
