"""How well reports are grouped into stories."""

import json
from collections.abc import Iterator
from typing import Any

from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from aggregator.commands import Command
lazy from digest.stories import grouping
lazy from digest.stories.training import dataset, metrics
lazy from digest.stories.training.metrics import GroupingError

MISTAKES_SHOWN = 8


def run(command: Command, options: dict[str, Any]) -> None:
    try:
        rows = dataset.read_labelled(options["file"])
    except dataset.LabelError as fault:
        raise CommandError(str(fault)) from fault
    with command.progress(_("Getting the embedding model")) as progress:
        grouping.ensure_embedding_model(progress)
    day = dataset.build_day(rows)
    placed = metrics.group_labelled_day(day, grouping.current_weights())
    titles = {row.article.id: row.article.title[:200] for row in rows}

    def listed(mistakes: list[GroupingError]) -> list[list[dict[str, Any]]]:
        return [
            [
                {"story": part[0].story, "reports": len(part), "line": part[0].id, "title": titles[part[0].id]}
                for part in parts
            ]
            for parts in mistakes[:MISTAKES_SHOWN]
        ]

    result = {
        "items": len(placed),
        "embedded": any(report.vectors for report in day.reports),
        **metrics.b_cubed(placed),
        "wrong_merges": listed(metrics.wrong_merges(placed)),
        "misses": listed(metrics.missed_merges(placed)),
    }
    command.stdout.write(json.dumps(result) if options["json"] else "\n".join(_describe(result)))


def _describe(result: dict[str, Any]) -> Iterator[str]:
    yield _("Labelled articles: %(items)s") % result
    yield _("Compared by words and meaning.") if result["embedded"] else _("Compared by words alone.")
    yield _("B-cubed precision %(precision).3f, recall %(recall).3f, F1 %(f1).3f") % result
    if result["cross_language"] is not None:
        yield _("Chinese-English pairs found: %(share)s") % {"share": f"{result['cross_language']:.1%}"}
    for heading, name in ((_("Worst wrong merges"), "wrong_merges"), (_("Worst misses"), "misses")):
        if result[name]:
            yield f"\n{heading}"
        for parts in result[name]:
            yield ""
            for part in parts:
                line = f"{part['reports']:>4} × {part['story']}: {part['title']}"
                yield "".join(letter if letter.isprintable() else " " for letter in line)
