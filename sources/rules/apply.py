"""Applies the rules to stored items, and previews the effect of a rule."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from aggregator.db.bulk import chunks, update_rows
from sources import item_queue
from sources.models import Body, Item, Rule, Sighting
from sources.rules.engine import ItemSource, RuleInput, RuleResult, RuleSet

WEEK = timedelta(days=7)
# An editor waits for the preview, so in a very busy week it covers only the newest items.
MAX_PREVIEW_ITEMS, MAX_PREVIEW_ITEMS_WITH_TEXT = 20_000, 5_000


def last_week() -> QuerySet[Item]:
    return Item.objects.filter(news_at__gte=timezone.now() - WEEK, back_catalogue=False).order_by("-news_at")


def load_rule_inputs(ids: list[int], with_text: bool) -> Iterator[tuple[int, RuleInput]]:
    for some in chunks(ids, 500):
        carriers = defaultdict(list)
        sightings = Sighting.objects.filter(item_id__in=some).order_by("id")
        for pk, *carrier in sightings.values_list("item_id", "source_id", "source__tier", "engagement"):
            carriers[pk].append(ItemSource(*carrier))  # type: ignore[arg-type]
        texts = dict(Body.objects.filter(item_id__in=some).values_list("item_id", "text")) if with_text else {}
        for pk, title, url in Item.objects.filter(pk__in=some).order_by("-news_at").values_list("pk", "title", "url"):
            yield pk, RuleInput(title, texts.get(pk, ""), url, carriers[pk])


def evaluate_rules(ids: list[int]) -> dict[int, RuleResult]:
    book = RuleSet(Rule.objects.all())
    return {pk: book.judge(subject) for pk, subject in load_rule_inputs(ids, book.needs_text)}


def save_rule_results(rulings: dict[int, RuleResult]) -> None:
    rows = [
        {"id": pk, "verdict": str(ruling.verdict), "boost": ruling.boost, "rule_notes": ruling.notes}
        for pk, ruling in rulings.items()
    ]
    update_rows(Item, rows)


def changed_results() -> dict[int, RuleResult]:
    """The rules' result for each of the last week's items that they now judge differently."""
    before = {row[0]: RuleResult(*row[1:]) for row in last_week().values_list("pk", "verdict", "boost", "rule_notes")}
    return {pk: ruling for pk, ruling in evaluate_rules(list(before)).items() if ruling != before[pk]}


def reapply_rules() -> int:
    """Apply the rules to the last week's items, and send those whose result changed through the pipeline again."""
    return sum(item_queue.restart(Item.objects.filter(pk__in=some)) for some in chunks(list(changed_results())))


@dataclass(frozen=True)
class RulePreview:
    examined: int
    differences: list[tuple[RuleInput, RuleResult, RuleResult]]  # Without the rule, and with it.


def preview_rule(rule: Rule) -> RulePreview:
    """Show what a rule, saved or not, would have done to the last week's items alongside the other rules.

    Saves nothing.
    """
    others, candidate = list(Rule.objects.exclude(pk=rule.pk)), copy.copy(rule)
    candidate.enabled = True
    without, with_it = RuleSet(others), RuleSet([*others, candidate])
    ids = list(
        last_week().values_list("pk", flat=True)[
            : MAX_PREVIEW_ITEMS_WITH_TEXT if with_it.needs_text else MAX_PREVIEW_ITEMS
        ]
    )
    judged = (
        (subject, without.judge(subject), with_it.judge(subject))
        for _, subject in load_rule_inputs(ids, with_it.needs_text)
    )
    return RulePreview(
        len(ids), [row for row in judged if (row[1].verdict, row[1].boost) != (row[2].verdict, row[2].boost)]
    )
