"""Builds the template context for an evaluation's or a replay's result page."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from django.utils.translation import gettext as _

from digest.models import Category, Choice, Purpose, Run
from sources.models import Tier

Context = dict[str, Any]
# The chart's plot area, in the units of its viewBox.
LEFT, TOP, WIDTH, HEIGHT = 36, 16, 300, 130


def label_names() -> dict[str, str]:
    words = {"together": _("Together"), "apart": _("Apart"), "wrong": _("Wrong"), "faithful": _("Matches the source")}
    categories = {category.slug: str(category) for category in Category.objects.all()}
    return categories | words | {value: str(label) for value, label in Choice.choices}


def format_mistakes(wrong: Sequence[Context], known: dict[str, str]) -> list[Context]:
    return [case | {side: known.get(case[side], case[side]) for side in ("expected", "got")} for case in wrong]


def evaluation_context(run: Run) -> Context:
    result, known = run.result, label_names()
    table = result.get("confusion", {"labels": [], "rows": []})
    labels = [known.get(label, label) for label in table["labels"]]
    figures = {"accuracy": _("Accuracy"), "precision": _("Precision"), "recall": _("Recall"), "f1": "F1"}
    tiers = result.get("tiers", {})
    return {
        "figures": [(label, result[name]) for name, label in figures.items() if result.get(name) is not None],
        "advice": [
            line | {"with": {name: known.get(value, value) for name, value in line.get("with", {}).items()}}
            for line in result["advice"]
        ],
        "labels": labels,
        "confusion": list(zip(labels, table["rows"], strict=True)),
        "classes": [(known.get(name, name), own) for name, own in result.get("classes", {}).items()],
        "tiers": [tiers[tier] | _chart(tiers[tier]) | {"name": tier.label} for tier in Tier if tier in tiers],
        "wrong": format_mistakes(result["wrong"], known),
    }


def _x(threshold: int) -> int:
    return LEFT + threshold * WIDTH // 100


def _chart(tier: Context) -> Context:
    lines = {
        name: " ".join(
            f"{_x(point['threshold'])},{TOP + HEIGHT * (1 - point[name]):.1f}"
            for point in tier["sweep"]
            if point[name] is not None
        )
        for name in ("precision", "recall", "accuracy")
    }
    return {
        "lines": lines,
        "x": _x(tier["threshold"]),
        "xs": [(_x(line), line) for line in range(0, 101, 20)],
        "ys": [(TOP + HEIGHT * (100 - part) // 100, part) for part in (0, 50, 100)],
    }


def replay_title(run: Run) -> str:
    """Names the setting that a replay changes."""
    change = run.change
    if "prompt" in change:
        return _("The prompt “%(name)s”") % {"name": Purpose(change["prompt"]["purpose"]).label}
    if "rule" in change:
        return _("The rule “%(name)s”") % {"name": change["rule"]["name"]}
    if "edition" in change:
        return _("The limits of %(name)s") % {"name": change["edition"]["name"]}
    return _("Selection settings")


def replay_context(run: Run) -> Context:
    days = run.result.get("days", [])
    for day in days:
        day["differs"] = any(day[name] for name in ("joined", "left", "raised", "lowered"))
    totals = Counter[str]()
    for way in ("joined", "left"):
        for line in (line for day in days for line in day[way]):
            totals.update({way: 1, f"{way}_ran": line["ran"], f"{way}_dropped": line["dropped"]})
    return {
        "subject": replay_title(run),
        "days": days,
        "totals": totals,
        "differing": sum(day["differs"] for day in days),
        "selected": [sum(day["selected"][side] for day in days) for side in (0, 1)],
    }
