"""The state of the guided set-up of a field."""

from django.db import models
from django.utils import timezone

__all__ = ["FieldProposal"]


class FieldProposal(models.Model):
    """There is at most one row."""

    description = models.CharField(max_length=300)
    asked_at = models.DateTimeField(default=timezone.now)
    # Null until a worker has made them. Each has a "name", "name_zh", "description", "keywords", "in_field", and
    # "items": the ids of its stories' main articles, the most typical first.
    groups = models.JSONField(null=True)
