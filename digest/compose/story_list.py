"""Queries the stories that an editor can pick for a draft."""

from django.db.models import Case, FloatField, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Coalesce

from digest.compose.candidates import CandidatePool
from digest.models import Story

# The boost with which a rule mutes an article.
MUTED_BOOST = -100


def list_ranked_stories(pool: CandidatePool, matching: Q | None = None) -> QuerySet[Story]:
    """Return the offered stories and those in the draft, best first. `matching` selects among all stories instead."""
    drafted = Q(pk__in=pool.digest.entries.values("story"))
    listed = Q(pk__in=_filter_offered_stories(pool).order_by().values("pk")) | drafted
    stories = Story.objects.filter(matching or listed, is_sample=pool.digest.edition.is_sample)
    return _sort_by_points(pool, stories, is_fresh=drafted | Q(first_seen_at__gte=pool.memory.fresh_since))


def list_replacement_stories(pool: CandidatePool, drafted_ids: set[int]) -> QuerySet[Story]:
    """Return the offered stories, best first, without `drafted_ids` and those that an editor took out."""
    stories = _filter_offered_stories(pool).exclude(pk__in=(drafted_ids | pool.memory.excluded) - {None})
    return _sort_by_points(pool, stories, is_fresh=Q(first_seen_at__gte=pool.memory.fresh_since))


def _filter_offered_stories(pool: CandidatePool) -> QuerySet[Story]:
    """Printed, withdrawn and muted stories are not offered, and neither are related links."""
    related = pool.digest.candidates.exclude(gathered_under=None).values("story")
    unused = ~Q(pk__in=pool.memory.printed.keys() - {None}) & ~Q(pk__in=related)
    return pool.stories().filter(unused, withdrawn_at=None, lead__boost__gt=MUTED_BOOST)


def _sort_by_points(pool: CandidatePool, stories: QuerySet[Story], is_fresh: Q) -> QuerySet[Story]:
    """Sort those that match `is_fresh` before the reserve, and each part by the points that the last build stored."""
    stored = pool.digest.candidates.filter(story=OuterRef("pk"))
    return stories.annotate(
        is_reserve=Case(When(is_fresh, then=0), default=1),
        points=Coalesce(Subquery(stored.values("points")), "score", output_field=FloatField()),
    ).order_by("is_reserve", "-points", "id")
