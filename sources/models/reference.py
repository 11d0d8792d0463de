from django.db import models
from django.utils import timezone

from sources.models.source import Source


class ReferenceIssue(models.Model):
    """One issue of a reference newsletter. In a feed that lists articles one by one, each is an issue with one link.

    It is never an item, so it adds nothing to a story's coverage and is shown to no reader.
    """

    source = models.ForeignKey(Source, models.CASCADE, related_name="reference_issues", db_index=False)
    key = models.CharField(max_length=64)
    title = models.TextField(blank=True)
    url = models.TextField(blank=True)
    published_at = models.DateTimeField(default=timezone.now, db_index=True)
    # What it printed, as {"title", "url"}. The URL is empty if it had none, or if a click tracker hides it.
    links = models.JSONField(default=list)
    # The feed did not give the issue's content, and its web page has yet to be fetched.
    page_due = models.BooleanField(default=False)
    # How many of our own issues it has been compared with; null before the first comparison. `digest` writes it.
    compared_with = models.PositiveSmallIntegerField(null=True, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "key"], name="one_reference_issue")]

    def __str__(self) -> str:
        return self.title or self.url
