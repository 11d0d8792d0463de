"""The weekly drift report: changes in the mix of news, in editors' corrections, and in the trained models' accuracy."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from math import sqrt
from typing import Any

from django.db.models import Count, Q

from aggregator.text.messages import StoredMessage, stored_message
from digest.calibration.baseline import BaselineScorer
from digest.calibration.cross_validation import cases_for, compare_predictions, predict_with
from digest.calibration.learners import LEARNERS
from digest.calibration.linear import LinearModel
from digest.models import Assessment, Category, Choice, Example, Lesson, Skill

WEEK, BASELINE_PERIOD = timedelta(days=7), timedelta(days=28)
MIN_SAMPLES = 30
# A change is reported when it is at least this large and also this many standard errors.
MIN_CHANGE, MIN_STANDARD_ERRORS = 0.1, 2.5
Line = dict[str, Any]
Share = tuple[int, int]


def drift_report(now: datetime) -> dict[str, Any]:
    """Compares the last week with the four weeks before it."""
    spans = ((now - WEEK - BASELINE_PERIOD, now - WEEK), (now - WEEK, now))
    lines = [*_correction_drift(spans), *_news_drift(spans), *_trained_model_drift(now)]
    return {"lines": lines, "drifted": sum(line["state"] == "drifted" for line in lines)}


def _compare_shares(what: StoredMessage, old: Share, new: Share, rises_only: bool = False) -> Line:
    before, now = (part / whole if whole else None for part, whole in (old, new))
    state = "unknown"
    if before is not None and now is not None and min(old[1], new[1]) >= MIN_SAMPLES:
        pooled = (old[0] + new[0]) / (old[1] + new[1])
        error = sqrt(pooled * (1 - pooled) * (1 / old[1] + 1 / new[1]))
        move = now - before if rises_only else abs(now - before)
        state = "drifted" if move >= max(MIN_CHANGE, MIN_STANDARD_ERRORS * error) else "steady"
    return {"what": what, "before": before, "now": now, "count": new[1], "state": state}


def _correction_drift(spans: tuple[tuple[datetime, datetime], ...]) -> Iterator[Line]:
    drafts = Example.objects.filter(dropped=False, decision__target_type="digest.digest")
    for what, skill, corrected in (
        (stored_message("Drafted stories that editors took out"), Skill.SELECTION, Q(label=Choice.REJECT)),
        (stored_message("Drafted stories that editors moved to another category"), Skill.CATEGORIES, Q(implied=False)),
    ):
        own = [drafts.filter(skill=skill, made_at__range=span).values("key").distinct() for span in spans]
        old, new = ((rows.filter(corrected).count(), rows.count()) for rows in own)
        yield _compare_shares(what, old, new, rises_only=True)


def _news_drift(spans: tuple[tuple[datetime, datetime], ...]) -> Iterator[Line]:
    categories, totals = Category.objects.in_bulk(), [Counter[Any]() for _ in spans]
    for span, counts in zip(spans, totals, strict=True):
        rows = Assessment.objects.filter(item__news_at__range=span, item__back_catalogue=False)
        for category, selected, count in rows.values_list("category", "selected").annotate(Count("pk")).order_by():
            top = categories[category].parent_id or category if category else None
            counts.update({"all": count, "selected": count * selected, top: count})
    shares: dict[str | int, StoredMessage] = {"selected": stored_message("Articles that were selected")}
    for top in (category for category in categories.values() if not category.parent_id):
        shares[top.pk] = stored_message("Articles in %(category)s", category=str(top))
    for key, what in shares.items():
        old, new = ((counts[key], counts["all"]) for counts in totals)
        yield _compare_shares(what, old, new)


def _trained_model_drift(now: datetime) -> Iterator[Line]:
    """Tests each trained model in use on this week's decisions that it was not trained on."""
    names = {
        Skill.SELECTION.value: stored_message("Selection, with and without learning"),
        Skill.CATEGORIES.value: stored_message("Categories, with and without learning"),
        Skill.TAGS.value: stored_message("Tags, with and without learning"),
    }
    for lesson in Lesson.objects.in_use():
        learner = LEARNERS[lesson.skill]()
        cases = [
            c for c in cases_for(learner, BaselineScorer(), after=lesson.seen_to) if c.example.made_at > now - WEEK
        ]
        line: Line = {"what": names[lesson.skill], "before": None, "now": None, "count": len(cases), "state": "unknown"}
        if len(cases) >= MIN_SAMPLES:
            old, new = (predict_with(learner, linear, cases) for linear in (None, LinearModel.of(lesson)))
            result = compare_predictions(learner, cases, old, new)
            worse = result.old - result.new > MIN_STANDARD_ERRORS * result.error
            line |= {"before": result.old, "now": result.new, "state": "drifted" if worse else "steady"}
        yield line
