"""Counts what is waiting and what has failed at each pipeline step, for the status page, metrics and alerts."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db import models
from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from django.utils.translation import pgettext_lazy

from aggregator.jobs.leases import claimable
from digest.delivery.sending import MAX_ISSUE_AGE
from digest.models import Batch, Delivery, Digest, Question
from sources import item_queue
from sources.models import Source, Stage
from sources.tasks import pollable_sources


class PipelineStep(models.TextChoices):
    COLLECT = "collect", pgettext_lazy("stage", "Collecting")
    READ = "read", pgettext_lazy("stage", "Rules and full text")
    ASSESS = "assess", pgettext_lazy("stage", "Scoring")
    GROUP = "group", pgettext_lazy("stage", "Grouping")
    MODEL = "model", pgettext_lazy("stage", "Asking the language model")
    DELIVER = "deliver", pgettext_lazy("stage", "Sending")


ITEM_STAGES = {PipelineStep.READ: Stage.NEW, PipelineStep.ASSESS: Stage.READ, PipelineStep.GROUP: Stage.ASSESSED}


@dataclass(frozen=True)
class Backlog:
    step: PipelineStep
    waiting: int
    oldest: datetime | None
    failed: int

    @property
    def age(self) -> timedelta:
        return max(timezone.now() - self.oldest, timedelta()) if self.oldest else timedelta()


def failing_sources() -> QuerySet[Source]:
    return pollable_sources().filter(failures__gt=0)


def recent_issues() -> QuerySet[Digest]:
    """Return recently published issues. Older ones are no longer news, so nobody is asked to send them again."""
    return Digest.objects.filter(published_at__gte=timezone.now() - MAX_ISSUE_AGE, edition__is_sample=False)


def _queues() -> dict[PipelineStep, tuple[QuerySet[Any], str, QuerySet[Any]]]:
    """For each step: the waiting rows, the column that says since when, and the failed rows."""
    deliveries = Delivery.objects.filter(digest__in=recent_issues())
    return {
        PipelineStep.COLLECT: (
            claimable(pollable_sources().filter(next_poll_at__lte=timezone.now())),
            "next_poll_at",
            failing_sources(),
        ),
        **{
            step: (item_queue.waiting(stage), "first_seen_at", item_queue.failed_items().filter(stage=stage))
            for step, stage in ITEM_STAGES.items()
        },
        PipelineStep.MODEL: (Question.objects.filter(done=False), "asked_at", Batch.objects.filter(failures__gt=0)),
        PipelineStep.DELIVER: (
            deliveries.filter(state=Delivery.State.WAITING),
            "digest__published_at",
            deliveries.filter(state=Delivery.State.FAILED),
        ),
    }


def backlogs() -> list[Backlog]:
    return [
        Backlog(step, failed=failed.count(), **rows.aggregate(waiting=Count("pk"), oldest=Min(since)))
        for step, (rows, since, failed) in _queues().items()
    ]
