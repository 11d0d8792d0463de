"""The stories that reference newsletters printed, and what became of each of them here."""

from django.db import models

from digest.models.issues import Digest
from sources.models import Item, ReferenceIssue


class ReferencePick(models.Model):
    class Result(models.TextChoices):
        PRINTED = "printed"
        PASSED_OVER = "passed over"
        # We collected it, and the issue that it is to be compared with is not final yet.
        WAITING = "waiting"
        NOT_COLLECTED = "not collected"
        # It was printed when we were not collecting news, so it says nothing about our sources or our choices.
        NOT_COMPARED = "not compared"

    issue = models.ForeignKey(ReferenceIssue, models.CASCADE, related_name="picks")
    title = models.TextField()
    url = models.TextField(blank=True)
    result = models.CharField(max_length=15, choices=Result)
    # An article of the matching story, which it follows through merges.
    item = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+")
    # Our issue that printed the story or passed over it, and the reason for which it was left out.
    digest = models.ForeignKey(Digest, models.SET_NULL, null=True, related_name="+")
    why = models.JSONField(default=dict)
    # It has been turned into an example.
    taught = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["result"], condition=models.Q(taught=False), name="pick_untaught")]

    def __str__(self) -> str:
        return self.title
