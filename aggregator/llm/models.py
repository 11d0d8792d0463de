"""What has been learned about chat services."""

from django.db import models


class RefusedFields(models.Model):
    """The optional request fields and JSON modes that one model of one service does not accept."""

    service = models.CharField(max_length=255)
    model = models.CharField(max_length=200)
    names = models.JSONField(default=list)
    # Consecutive requests that got an error naming no field, and then an answer without the optional fields.
    guess_count = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["service", "model"], name="one_row_of_refused_fields")]
