"""What the ranker knew of each story when a draft was built."""

from datetime import timedelta

from django.db import models

from digest.models.issues import Digest
from digest.models.stories import Story

# A little longer than a replay looks back. Examples keep their own copy.
DRAFT_CANDIDATES_KEPT = timedelta(days=15)


class DraftCandidate(models.Model):
    digest = models.ForeignKey(Digest, models.CASCADE, related_name="candidates", db_index=False)
    story = models.ForeignKey(Story, models.CASCADE, related_name="draft_candidates")
    points = models.FloatField()
    # By name; see `ranking.features`. Those that are zero are left out.
    features = models.JSONField(default=dict)
    # The better story about the same event, under whose entry this one is a related link.
    gathered_under = models.ForeignKey(Story, models.SET_NULL, null=True, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "story"], name="one_draft_candidate")]
