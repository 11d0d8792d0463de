"""How many printed credits are wrong, on mornings of news that the shipped weights were not fitted on.

    python benchmarks/credits.py FILE...

Each line of a FILE has a `title`, `source`, `published` and `picks`, the list of newsletter items that it reports.
Only stories whose main article reports a pick are scored, and a credit is right if it shares that pick.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

import rig
from django.core.management import call_command

from digest.compose.entry_text import MAX_LINKS
from digest.stories import grouping
from digest.stories.clustering.pair_scores import score_pairs
from digest.stories.clustering.plan import GroupingPlan, GroupingState
from digest.stories.clustering.weights import read_weights
from digest.stories.credits import MIN_CREDIT_PROBABILITY, SURE_CREDIT_PROBABILITY, MemberMatches, StoryCredits
from digest.stories.main_report import is_plain_headline
from digest.stories.training import dataset

THRESHOLDS = (0, 0.8, MIN_CREDIT_PROBABILITY, SURE_CREDIT_PROBABILITY)


def count_credits(day, articles, labels, weights, most_stories=None):
    """Counts credits by (threshold, whether it is right), in the stories that have the most sources.

    `articles` and `labels` are by id. An article's labels are the set of its events, or None if they are not known.
    """
    window = day.window()
    links = score_pairs(window, list(window.reports.values()), weights)
    plan = GroupingPlan(window, window.reports, links, GroupingState({}), weights)
    matches, originals, counts = defaultdict(dict), {}, Counter()
    for link in links:
        matches[link.one][str(link.other)] = round(link.chance, 2)
    for one, other in plan.copies():
        originals[other] = originals.get(one, one)
    stories = sorted((c.members for c in plan.clusters), key=lambda ids: -len({articles[i].source for i in ids}))
    for ids in stories[:most_stories]:
        credits = StoryCredits(MemberMatches(i, originals.get(i), matches[i]) for i in ids)
        main = max(
            ids, key=lambda i: (credits.is_central(i), is_plain_headline(articles[i].headline), credits.centrality(i))
        )
        by_source = {articles[main].source: main}
        for item in sorted(ids, key=lambda i: -credits.probability(main, i)):
            by_source.setdefault(articles[item].source, item)
        for item in list(by_source.values())[1:MAX_LINKS]:
            if labels[main] and labels[item] is not None:
                right = bool(labels[main] & labels[item])
                counts.update((least, right) for least in THRESHOLDS if credits.probability(main, item) >= least)
    return counts


def describe_credits(counts):
    return "; ".join(f"from {least}: {counts[least, True]} right, {counts[least, False]} wrong" for least in THRESHOLDS)


def main(*files):
    call_command("migrate", verbosity=0)
    if not grouping.ensure_embedding_model():
        sys.exit("The embedding model is needed, and could not be had.")
    counts = Counter()
    for file in files:
        lines = dict(enumerate(map(json.loads, Path(file).read_text().splitlines()), 1))
        labelled = rig.FOLDER / "morning.jsonl"
        labelled.write_text("\n".join(json.dumps(line | {"story": number}) for number, line in lines.items()))
        rows = dataset.read_labelled(labelled)
        articles = {row.article.id: row.article for row in rows}
        picks = {number: set(line["picks"]) for number, line in lines.items()}
        counts += count_credits(dataset.build_day(rows), articles, picks, read_weights())
    print(describe_credits(counts))


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(*sys.argv[1:])
