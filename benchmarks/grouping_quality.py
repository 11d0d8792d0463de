"""How well news is grouped that the weights were not fitted on, and what each idea adds.

    python benchmarks/grouping_quality.py FOLDER [IDEA...]

FOLDER holds labelled news: ai-may, ai-june, allsides-train and allsides-dev, each .jsonl. Each AI file is scored with
weights fitted on the other and on allsides-train, and allsides-dev with both sets of weights. An idea is measured by
fitting again without it, and, to save time, on a fifth of allsides-train. Name some ideas, or "all".
"""

import sys
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import numpy as np
import rig
from credits import count_credits, describe_credits
from django.core.management import call_command

from digest.packs.aliases import bundled_aliases
from digest.stories import grouping
from digest.stories.clustering import agglomerate, documents, feature_store, pair_features
from digest.stories.clustering.terms import Lexicon, TermKind
from digest.stories.training import dataset, train
from digest.stories.training.metrics import b_cubed, group_labelled_day

ISSUE_LENGTH = 28


@contextmanager
def without_features(*parts):
    """They are still computed, as zeros."""

    def blind(measure):
        def blinded(self):
            return {name: values * (not any(map(name.__contains__, parts))) for name, values in measure(self).items()}

        return blinded

    words, meaning = (
        blind(pair_features.PairFeatures.word_features),
        blind(pair_features.PairFeatures.embedding_features),
    )
    with patch.multiple(pair_features.PairFeatures, word_features=words, embedding_features=meaning):
        yield


def without_aliases(*tables):
    lexicon = Lexicon({table: rows for table, rows in bundled_aliases("ai").items() if table not in tables})
    return patch.object(feature_store, "load_lexicon", lambda: lexicon)


def without_terms(kind):
    def read(*text):
        return {key: term for key, term in documents.extract_terms(*text).items() if not term.kind & kind}

    # An article caches its terms, so the method is patched to bypass the cache.
    return patch.object(
        documents.ArticleInput, "terms", lambda self, lexicon: read(self.headline, self.opening, lexicon)
    )


@contextmanager
def without_story_features():
    measure = agglomerate.cluster_features

    def mean_only(*sides):
        return {name: value * (name in ("mean link", "bare")) for name, value in measure(*sides).items()}

    with patch.object(agglomerate, "cluster_features", mean_only), patch.object(train, "cluster_features", mean_only):
        yield


ABLATIONS = {
    "names": lambda: without_aliases("names", "places", "companies"),
    "glossary": lambda: without_aliases("words"),
    "figures": lambda: without_terms(TermKind.AMOUNT | TermKind.VERSION | TermKind.FAMILY),
    "roundups": lambda: patch.object(documents, "is_roundup", lambda *_: False),
    "time": lambda: without_features("hours apart"),
    "crowd": lambda: without_features("of the crowd", "below the best"),
    "story": without_story_features,
    "vetoes": lambda: patch.object(pair_features.PairFeatures, "conflicts", lambda self: np.full(self.size, "")),
}


def cache_embeddings():
    """Embedding takes longer than fitting, and no idea changes it."""
    embed, known = dataset.embeddings.embed_documents, {}

    def remembering(signed):
        embed(new := [pair for pair in signed if (pair[1].title, pair[1].text) not in known])
        known.update({(article.title, article.text): report.vectors for report, article in new if report.vectors})
        for report, article in signed:
            report.vectors = b"" if report.alone else known.get((article.title, article.text), b"")

    patch.object(dataset.embeddings, "embed_documents", remembering).start()
    return known


def cross_validate(label, files, most_days=None):
    may, june, dev = (dataset.build_day(files[name]) for name in ("ai-may", "ai-june", "allsides-dev"))
    politics = list(islice(train.training_days(files["allsides-train"], files["allsides-dev"]), most_days))
    on_may, on_june = (train.train_weights([day, *politics]) for day in (may, june))
    for embedded in (True, False):
        ai = [b_cubed(group_labelled_day(day, weights, embedded)) for day, weights in ((may, on_june), (june, on_may))]
        mean = {name: fmean(each[name] for each in ai) for name in ai[0]}
        allsides = fmean(b_cubed(group_labelled_day(dev, weights, embedded))["f1"] for weights in (on_may, on_june))
        print(
            f"{label:<17} {'model' if embedded else 'words'}: AI F1 {mean['f1']:.3f} (May {ai[0]['f1']:.3f},"
            f" June {ai[1]['f1']:.3f}), precision {mean['precision']:.3f}, cross-language {mean['cross_language']:.2f};"
            f" AllSides F1 {allsides:.3f}",
            flush=True,
        )
    ai = credits_of(may, files["ai-may"], on_june) + credits_of(june, files["ai-june"], on_may)
    print(f"{label:<17} credits, AI: {describe_credits(ai)}")
    print(f"{label:<17} credits, AllSides: {describe_credits(credits_of(dev, files['allsides-dev'], on_may, None))}")


def credits_of(day, rows, weights, most_stories=ISSUE_LENGTH):
    articles = {row.article.id: row.article for row in rows}
    labels = {row.article.id: {row.story} if row.story else None for row in rows}
    return count_credits(day, articles, labels, weights, most_stories)


def main(folder, *ideas):
    call_command("migrate", verbosity=0)
    if not grouping.ensure_embedding_model():
        sys.exit("The embedding model is needed, and could not be had.")
    names = ("ai-may", "ai-june", "allsides-train", "allsides-dev")
    files = {name: dataset.read_labelled(Path(folder, f"{name}.jsonl")) for name in names}
    cross_validate("everything", files, 1 if ideas else None)
    for name in ABLATIONS if ideas == ("all",) else ideas:
        with ABLATIONS[name]():
            cross_validate(f"without {name}", files, 1)


if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= {*ABLATIONS, "all"}:
        sys.exit(f"{__doc__}\nIdeas: {', '.join(ABLATIONS)}")
    rig.print_machine_info()
    cache_embeddings()
    main(*sys.argv[1:])
