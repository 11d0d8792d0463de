"""Fits the ranker, and measures it on later mornings than those it was fitted on.

DIRECTORY holds mornings/training/DATE.jsonl.gz, mornings/tldr-picks.jsonl and selection/DATE.jsonl, which
docs/ranking.md describes.
"""

import argparse
import json
import textwrap
from pathlib import Path

import numpy as np
import rig
from django.conf import settings
from django.core.management import call_command
from ranker import measures
from ranker.fitting import FittedModel, Fitter, TextData
from ranker.labels import read_tldr_picks
from ranker.mornings import load_morning

from digest.ranking.weights import GENERAL_WEIGHTS_PATH, Weights, load_field_weights
from digest.stories import grouping

PACK_PATH = Path(__file__).parents[1] / "digest/packs/ai/ranking.toml"
HEADER = """\
# Points that this field adds to the ranker's general weights; see docs/ranking.md.
# The kinds' names and keywords are written by hand. benchmarks/fit_ranker.py writes every number.
"""
FULL_TEST_COUNT, BARE_TEST_COUNT = 27, 6
# Regular expressions for the columns that each ablation leaves out.
ABLATIONS = {
    "text": [" ", "meaning"],
    "attention from posts and threads": ["_posts", "_threads", "mention_count", "growth"],
    "coverage by other articles": ["_reports", "sources$", "carriers"],
    "the source's record": ["followed_source", "source_volume", "first_hand"],
    "growth and age": ["growth", "age$"],
    "the embedding": ["meaning"],
    "kinds of event": ["kind:"],
}
NO_LIMITS = {"source_max": 30, "subject_max": 30}


def load_mornings(directory, cache_directory):
    call_command("migrate", verbosity=0)
    if not grouping.ensure_embedding_model():
        raise SystemExit("Fitting needs the embedding model.")
    cache_directory.mkdir(exist_ok=True)
    paths = sorted((directory / "mornings/training").iterdir())
    full = [load_morning(path, before, cache_directory) for path, before in zip(paths, [None, *paths], strict=False)]
    bare = [load_morning(path, None, cache_directory) for path in sorted((directory / "selection").glob("2*"))]
    return full, bare


def report_validation(text, full, bare, kinds):
    full_test, bare_test = full[-FULL_TEST_COUNT:], bare[-BARE_TEST_COUNT:]
    fitter = Fitter(text, full[:-FULL_TEST_COUNT] + bare[:-BARE_TEST_COUNT], kinds)
    model = fitter.fit()
    print("Full mornings:", measures.measure_drafts(full_test, model))
    print("  with no limit on a source or company:", measures.measure_drafts(full_test, model, **NO_LIMITS))
    print("  general weights alone:", measures.measure_drafts(full_test, FittedModel(model.general, Weights())))
    for name, without in ABLATIONS.items():
        print(f"  without {name}:", measures.measure_drafts(full_test, fitter.fit(without)))
    print("Headlines alone:", measures.measure_drafts(bare_test, model))
    report_calibration(full_test, model)


def report_calibration(mornings, model):
    rows = []
    for morning in mornings:
        points = [ranking.points for ranking in measures.rank_stories(morning, model)]
        is_pick = np.hstack(list(morning.story_picks.values())).max(axis=1)
        rows.append(np.column_stack([points, is_pick, np.maximum(is_pick, morning.is_strong)])[morning.is_printable])
    points, is_pick, is_good = np.vstack(rows).T
    print("Points: stories a morning, share that an editor picked, share that is not weak")
    for lowest, highest in ((0, 40), (40, 50), (50, 60), (60, 70), (70, 90), (90, 300)):
        band = (points >= lowest) & (points < highest)
        shares = f"{is_pick[band].mean():.0%}, {is_good[band].mean():.0%}"
        print(f"  {lowest} to {highest}: {band.sum() / len(mornings):.0f}, {shares}")


def report_chinese(directory, cache_directory, text, full, bare, kinds):
    """Juya's picks take no part in this fit."""
    paths = sorted((directory / "selection").glob("2026-05-*"))
    mornings = [load_morning(path, None, cache_directory, "zh") for path in paths]
    mornings = [morning for morning in mornings if morning.item_picks["peer"].size]
    model = Fitter(text, full + [each for each in bare if each.date > mornings[-1].date], kinds).fit()
    by_sources = {"base": 75, "sources": 20, "article_score": 1, "other_language": -20}
    for name, each in {
        "number of sources": FittedModel(by_sources, Weights()),
        "general weights": FittedModel(model.general, Weights()),
        "with the AI pack": FittedModel(model.general, model.field),
    }.items():
        print(f"A Chinese edition, {name}:", measures.measure_drafts(mornings, each))


def write_weights(model):
    def quote(text):
        return json.dumps(text, ensure_ascii=False)

    def wrap(parts):
        text = textwrap.fill(" ".join(part.replace(" ", "\0") for part in parts), 110, break_on_hyphens=False)
        return textwrap.indent(text.replace("\0", " "), "  ")

    field = model.field
    lines = [HEADER, "[features]", *(f"{name} = {points}" for name, points in field.features.items())]
    for key, kind in field.kinds.items():
        lines += [f"\n[kinds.{key}]", f"name = {quote(kind.name)}", f"name_zh = {quote(kind.name_zh)}"]
        lines += [f"points = {kind.points}", f"headline_points = {kind.headline_points}"]
        lines += ["keywords = [", wrap(f"{quote(word)}," for word in kind.keywords), "]"]
    lines += ["\n[meaning]", f"model = {quote(settings.EMBEDDING_MODEL)}", f"offset = {field.meaning_offset}"]
    lines += ['weights = """', wrap(f"{weight:.1f}" for weight in field.meaning), '"""', "\n[text]"]
    for group, table in field.text.items():
        lines += [f'{group} = """', wrap(f"{term}:{points}" for term, points in table.items()), '"""']
    PACK_PATH.write_text("\n".join(lines) + "\n", "utf-8")
    GENERAL_WEIGHTS_PATH.write_text(json.dumps(model.general, indent=2) + "\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--cache", type=Path, default=rig.FOLDER, help="keeps the grouped mornings between runs")
    parser.add_argument("--write", action="store_true", help="fit on every morning and write the weights")
    arguments = parser.parse_args()
    full, bare = load_mornings(arguments.directory, arguments.cache)
    text = TextData(full + bare, read_tldr_picks(arguments.directory / "mornings/tldr-picks.jsonl"))
    kinds = load_field_weights().kinds
    if arguments.write:
        write_weights(Fitter(text, full + bare, kinds).fit())
    else:
        report_validation(text, full, bare, kinds)
        report_chinese(arguments.directory, arguments.cache, text, full, bare, kinds)


if __name__ == "__main__":
    main()
