"""Applies added, changed and deleted rules to the last week's articles, however the rules came to change."""

import hashlib

from aggregator.db.bulk import chunks
from aggregator.db.locks import editorial_transaction
from digest.models import Assessment, InstalledPart, Membership
from digest.ranking.final_score import recompute_assessments
from digest.ranking.heuristic import total_score, with_boost
from digest.stories.denormalize import refresh_stories
from sources import item_queue
from sources.models import Item, Rule, Stage, Verdict
from sources.rules.apply import changed_results, save_rule_results
from sources.rules.engine import RuleResult

# The name of the row that holds a digest of the rules as they were last applied.
APPLIED_RULES = "applied rules"
BATCH_SIZE = 500


def apply_changed_rules() -> None:
    """Takes two queries if no rule has changed. Scores and stories are up to date when it returns."""
    rules = [hashlib.sha256(ascii(list(Rule.objects.values_list())).encode()).hexdigest()]
    if InstalledPart.objects.filter(name=APPLIED_RULES).values_list("content", flat=True).first() == rules:
        return
    changed = changed_results()
    for some in chunks(list(changed), BATCH_SIZE):
        _rescore({pk: changed[pk] for pk in some})
    InstalledPart.objects.update_or_create(name=APPLIED_RULES, defaults={"content": rules})


@editorial_transaction()
def _rescore(results: dict[int, RuleResult]) -> None:
    items = Item.objects.filter(pk__in=results)
    # A blocked article's full text was never fetched, and one still being processed may hold the old result.
    item_queue.restart(items.filter(verdict=Verdict.BLOCKED) | items.exclude(stage=Stage.GROUPED))
    save_rule_results(results)
    rows = list(Assessment.objects.filter(pk__in=results).only("factors", "rules_score"))
    for row in rows:
        row.factors = with_boost(row.factors, results[row.pk].boost)
        row.rules_score = total_score(row.factors)
    Assessment.objects.bulk_update(rows, ["factors", "rules_score"], batch_size=100)
    recompute_assessments(results.keys())
    refresh_stories(Membership.objects.filter(item__in=results).values_list("story", flat=True))
