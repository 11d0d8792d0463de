"""Estimates which rows of a training morning report what its two editors printed."""

import json
from collections import defaultdict
from functools import cache

import numpy as np
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer

# A row is strong if the peer gave it at least this score.
MIN_SCORE_BY_KIND = {"article": 50, "paper": 80, "post": 85, "thread": 85}
# At this TF-IDF cosine, about half of the rows report the pick (model-labelled, from two training mornings).
EVEN_ODDS_COSINE, COSINE_SCALE = 0.3, 0.04


@cache
def read_tldr_picks(path):
    picks_by_date = defaultdict(list)
    for line in path.read_text("utf-8").split("\n"):
        if line:
            picks_by_date[(pick := json.loads(line))["date"]].append(pick)
    return picks_by_date


def estimate_pick_probabilities(rows, tldr_picks):
    """Return for "tldr" and "peer" a matrix with the probability that each row reports each pick of the pool."""
    cited = [row for row in rows if row["cited"]]
    picks = [*({"text": pick["gist"]} | pick for pick in tldr_picks), *cited]
    texts = [f"{row['title']} {row['title']} {row['text'][:500]}" for row in (*rows, *picks)]
    vectors = TfidfVectorizer(stop_words="english", sublinear_tf=True, token_pattern=r"\w+(?:\.\d+)?").fit_transform(
        texts
    )
    cosines = (vectors[: len(rows)] @ vectors[len(rows) :].T).toarray()
    is_paper = np.array([row["kind"] == "paper" for row in rows])
    # Papers, and texts of a few words, often resemble a pick by chance.
    is_short = np.array([len(f"{row['title']} {row['text']}".split()) < 7 for row in rows])
    probabilities = expit((cosines - EVEN_ODDS_COSINE - 0.12 * (is_paper | is_short)[:, None]) / COSINE_SCALE)
    urls, pick_urls = (np.array([_strip_url(row["url"]) for row in each]) for each in (rows, picks))
    probabilities[urls[:, None] == pick_urls] = 1
    tldr = probabilities[:, : len(tldr_picks)]
    return {"tldr": tldr[:, tldr.max(axis=0) >= 0.5], "peer": probabilities[:, len(tldr_picks) :]}


def _strip_url(url):
    return url.partition("://")[2].partition("?")[0].removeprefix("www.").rstrip("/")
