"""Fits the ranker: ridge regressions of the text, and then one logistic regression of those and all other features.

Every step is linear, so the result is flattened into one table of points.
"""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import expit, logit
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression, Ridge

from digest.packs.ranking import FEATURES, TEXT_GROUPS
from digest.ranking.features import compute_mean_vector, compute_term_values
from digest.ranking.inputs import load_company_names
from digest.ranking.ranker import GROUPS
from digest.ranking.weights import KIND_PREFIX, POINTS_PER_LOG_ODDS, Weights
from digest.stories.word_vectors import extract_item_terms

# The target is the chance that an editor prints a story: these shares of the chances that TLDR picks it, that the peer
# picks it, and that it is not weak. On a pool of headlines, which has no scores, only the first two are known.
SHARES, BARE_SHARES = (0.42, 0.33, 0.25), (0.7, 0.4, 0)
# Stories near these log odds compete for the last places in an issue, so they get the most weight in the fit.
MARGIN_LOG_ODDS, MARGIN_WIDTH, MIN_SAMPLE_WEIGHT = -1.4, 1.0, 0.15
BARE_SAMPLE_WEIGHT = 0.7
# A story with these log odds gets 50 points, the default minimum score.
LOG_ODDS_AT_50 = -2.9
# The pools of headlines are ten times as large, and have no label for a strong story, so their odds are far lower than
# the same story's on a full morning. These points make up for that.
HEADLINES_SHIFT = 40
MIN_DOCUMENT_FREQUENCY, MAX_TERMS_PER_TABLE = 12, 9000
# A term that one source uses more than this is that source's name or boilerplate.
MAX_SOURCE_SHARE = 0.6
FOLD_COUNT = 4
# Most stories are lone papers and posts that nobody picked. One in this many is fitted on, with that weight.
NEGATIVE_STEP = 6
PENALTY = 4
COVERAGE = "sources|native_sources|other_carriers|similar_reports|closest_reports"
# Added to the fitted weights. The fitted mornings have ten news outlets, where few stories have a second source; with
# as many outlets as a starter list has, coverage says much more.
COVERAGE_PRIOR = {"sources": 10, "native_sources": 5}
# Added to the pack's weights. The pools of headlines have many outlets, so they need less of COVERAGE_PRIOR. Most were
# filtered by topic, so they understate how much an article's score, which measures relevance, says.
HEADLINES_PRIOR = {"headlines_sources": -3, "headlines_native_sources": -5, "headlines_article_score": 12}
FIELD_FEATURES = ("company", "place")
RIDGE_PENALTIES = {"score": {"articles": 2, "papers": 8, "mentions": 6}, "news": 4, "picked": 6, "meaning": 3}
# The "best" regression is fitted to a percentile raised to this power, which leaves only the few that an editor prints.
BEST_EXPONENTS, BEST_PENALTIES = (
    {"articles": 5, "papers": 40, "mentions": 14},
    {"articles": 3, "papers": 6, "mentions": 8},
)
HEAD_NAMES = ("score", "best", "news", "picked")


class TextData:
    """The term and embedding matrices of all items, and the targets of the ridge regressions."""

    def __init__(self, mornings, tldr_picks):
        articles = [article for morning in mornings for article in morning.articles]
        self.starts = dict(zip(map(id, mornings), np.cumsum([0, *(len(m.articles) for m in mornings)]), strict=False))
        picks = [(date, pick) for date in {m.date for m in mornings if not m.is_bare} for pick in tldr_picks[date]]
        picks.sort(key=lambda pair: (pair[0], pair[1]["url"]))
        terms = [*(a.terms for a in articles), *(extract_item_terms(p["title"], p["gist"][:300]) for _, p in picks)]
        names = [row["source"] for morning in mornings for row in morning.rows]
        self.vocabulary = _choose_vocabulary(terms, names)
        matrix = _build_term_matrix(terms, {term: index for index, term in enumerate(self.vocabulary)})
        # A rarer term is scaled up, and so is penalized less.
        self.term_scales = (np.log(len(terms) / (np.bincount(matrix.indices) + 40)) / 5).astype(np.float32)
        self.terms = (matrix * self.term_scales).tocsr()

        def join(get_values, padding):
            return np.concatenate([*map(get_values, mornings), np.full(len(picks), padding)])

        self.dates = np.concatenate([*([m.date] * len(m.rows) for m in mornings), [date for date, _ in picks]])
        self.groups = join(lambda m: [article.group for article in m.articles], "picks")
        self.is_bare = join(lambda m: [m.is_bare] * len(m.rows), False)
        self.percentiles = join(_compute_percentiles, 0)
        tldr, peer = (join(lambda m, e=e: m.item_picks[e].max(axis=1, initial=0), 0) for e in ("tldr", "peer"))
        self.picked = np.where(self.groups == "picks", 1, np.minimum(tldr + peer / 2, 1))
        self.has_vector = join(lambda m: [bool(article.vector) for article in m.articles], False)
        self.embeddings = np.array([compute_mean_vector([a]) for a in articles if a.vector], np.float32)

    def fit_heads(self, dates):
        """Return the coefficients of each ridge regression, fitted on `dates`."""
        seen, groups, ranks = np.isin(self.dates, dates), self.groups, self.percentiles
        scored = seen & ~self.is_bare
        # Among papers and posts, only the best few matter.
        quality = np.where(groups == "articles", ranks, ranks**4)
        rivals = (groups == "articles") | (groups == "picks") | ((groups == "mentions") & (ranks > 0.9))
        jobs = {f"score {g}": (scored & (groups == g), quality, alpha) for g, alpha in RIDGE_PENALTIES["score"].items()}
        for group, exponent in BEST_EXPONENTS.items():
            jobs[f"best {group}"] = (scored & (groups == group), ranks**exponent, BEST_PENALTIES[group])
        jobs["score headlines"] = (seen & (self.is_bare | (groups == "picks")), self.picked, RIDGE_PENALTIES["picked"])
        jobs["news"] = (scored & np.isin(groups, ["articles", "mentions"]), quality, RIDGE_PENALTIES["news"])
        jobs["picked"] = (seen & rivals, self.picked, RIDGE_PENALTIES["picked"])
        heads = {
            name: _fit_ridge(self.terms[rows], target[rows], alpha) for name, (rows, target, alpha) in jobs.items()
        }
        rows = seen[self.has_vector]
        target = np.where(self.is_bare, 2 * self.picked, (self.picked + ranks) / 2)[self.has_vector]
        for is_bare in (False, True):
            own = self.is_bare[self.has_vector] == is_bare
            target[own] -= target[own & rows].mean() if (own & rows).any() else 0
        return heads | {
            "meaning": _fit_ridge(
                self.embeddings[rows] - self.embeddings.mean(axis=0), target[rows], RIDGE_PENALTIES["meaning"]
            )
        }

    def predict(self, morning, heads):
        """Return each head's value for each story of `morning`."""
        start, count = self.starts[id(morning)], len(morning.articles)
        sizes, items = list(map(len, morning.reports)), [index for story in morning.reports for index in story]
        means = csr_array((np.repeat(1 / np.array(sizes), sizes), items, np.cumsum([0, *sizes])), (len(sizes), count))
        terms = means @ self.terms[start : start + count]
        vectors = (compute_mean_vector([morning.articles[index] for index in story]) for story in morning.reports)
        meaning, centre = heads["meaning"], self.embeddings.mean(axis=0) @ heads["meaning"]
        return {name: terms @ head for name, head in heads.items() if name != "meaning"} | {
            "meaning": np.array([0 if vector is None else vector @ meaning - centre for vector in vectors])
        }


def _choose_vocabulary(terms, source_names):
    counts, by_source = Counter(), Counter()
    for own, name in zip(terms, source_names, strict=False):
        counts.update(own.headline + own.opening)
        if not name.startswith("arXiv"):
            by_source.update((term, name) for term in own.headline + own.opening)
    companies = load_company_names()
    banned = {term for (term, _), count in by_source.items() if count > MAX_SOURCE_SHARE * counts[term]}
    banned |= {word for name in set(source_names) if (word := re.sub(r"^r/|\W", "", name.lower())) not in companies}
    return sorted(term for term, count in counts.items() if count >= MIN_DOCUMENT_FREQUENCY and term not in banned)


def _build_term_matrix(terms, column_by_term):
    columns, values, ends = [], [], [0]
    for own in terms:
        for term, value in compute_term_values(own).items():
            if term in column_by_term:
                columns.append(column_by_term[term])
                values.append(value)
        ends.append(len(columns))
    arrays = np.array(values, np.float32), np.array(columns, np.int32), np.array(ends, np.int32)
    return csr_array(arrays, (len(terms), len(column_by_term)))


def _compute_percentiles(morning):
    """The peer's scores compare only within one kind and day."""
    scores, kinds = (np.array([row.get(key, 0) for row in morning.rows]) for key in ("score", "kind"))
    percentiles = np.zeros(len(scores))
    for kind in set(kinds.tolist()):
        percentiles[kinds == kind] = rankdata(scores[kinds == kind]) / ((kinds == kind).sum() + 1)
    return percentiles


def _fit_ridge(rows, targets, alpha):
    """With no intercept, a text of unknown words, such as one in another language, is predicted to be average."""
    return Ridge(alpha, solver="sparse_cg", tol=1e-2, fit_intercept=False).fit(rows, targets - targets.mean()).coef_


def _select_heads(heads, group):
    """Return those of `heads` that apply to `group`, by their names in HEAD_NAMES."""
    keys = {name: f"{name} {group}" if f"{name} {group}" in heads else name for name in HEAD_NAMES}
    return {name: heads[key] for name, key in keys.items() if key in heads}


def get_story_groups(morning):
    return np.array([next((group for group in GROUPS if group in own), "articles") for own in morning.features])


def get_labels(morning):
    """Return a row for each story, in the order of SHARES."""
    tldr, peer = (morning.story_picks[editor].max(axis=1, initial=0) for editor in ("tldr", "peer"))
    return np.column_stack([tldr, peer, np.maximum(np.maximum(tldr, peer), morning.is_strong)])


def _fit_logistic(rows, targets, counts):
    """Return the coefficients for `targets` between 0 and 1."""
    is_positive = targets > 0
    weights = np.append(counts * (1 - targets), (counts * targets)[is_positive])
    model = LogisticRegression(alpha=PENALTY, solver="newton-cholesky", fit_intercept=False)
    return model.fit(np.vstack([rows, rows[is_positive]]), np.arange(len(weights)) >= len(rows), weights).coef_[0]


@dataclass(frozen=True)
class FittedModel:
    general: dict
    field: Weights


class Fitter:
    """Holds the design matrix of `mornings`. Text columns come from regressions that did not see their own fold."""

    def __init__(self, text, mornings, kinds):
        self.text, self.kinds, dates = text, kinds, sorted({morning.date for morning in mornings})
        self.heads = text.fit_heads(dates)
        head_columns = [f"{group} {name}" for group in TEXT_GROUPS for name in HEAD_NAMES]
        head_columns.append("meaning")
        self.columns = [
            *FEATURES,
            *(prefix + KIND_PREFIX + key for prefix in ("", "headlines_") for key in kinds),
            *head_columns,
        ]
        blocks, labels, counts = [], [], []
        for hidden in np.array_split(dates, FOLD_COUNT):
            heads = text.fit_heads(sorted(set(dates) - set(hidden)))
            for morning in (each for each in mornings if each.date in hidden):
                label, groups = get_labels(morning), get_story_groups(morning)
                is_rare = (label[:, 2] > 0.03) | np.array(["similar_reports" in own for own in morning.features])
                is_rare |= groups == "articles"
                kept = np.flatnonzero((is_rare | (np.arange(len(label)) % NEGATIVE_STEP == 0)) & morning.is_printable)
                blocks.append(self._build_rows(morning, kept, groups, text.predict(morning, heads)))
                labels.append(np.column_stack([label[kept], np.full(len(kept), morning.is_bare)]))
                counts.append(np.where(is_rare, 1, NEGATIVE_STEP)[kept])
        self.rows, labels = vstack(blocks, "csr"), np.vstack(labels)
        self.labels, self.is_bare, self.counts = labels[:, :3], labels[:, 3] > 0, np.concatenate(counts)

    def _build_rows(self, morning, stories, groups, predictions):
        column_by_name = {name: index for index, name in enumerate(self.columns)}
        rows = np.zeros((len(stories), len(self.columns)), np.float32)
        for row, story in zip(rows, stories.tolist(), strict=True):
            group = str(groups[story])
            values = morning.features[story] | {"article_score": morning.scores[story].feature_value}
            values |= {f"{group}_{name}": value for name, value in values.items() if group in GROUPS}
            values |= {f"{group} {name}": head[story] for name, head in _select_heads(predictions, group).items()}
            values["meaning"] = predictions["meaning"][story]
            for name, value in (values | {"base": 1}).items():
                if name in column_by_name:
                    row[column_by_name[name]] = value
        return csr_array(rows)

    def fit(self, without=()):
        """`without` holds regular expressions for the columns to leave out."""
        # Only the pools of headlines have two languages, and what they show holds for every genre.
        without = (*without, "_other_language")
        columns = [name for name in self.columns if not any(re.search(each, name) for each in without)]
        general_columns = [n for n in columns if n in FEATURES and not n.endswith(FIELD_FEATURES)]
        general_columns = [name for name in general_columns if not name.startswith("headlines_")]
        self.targets, self.sample_weights = self._estimate_targets(columns)
        general, full = self._fit_monotonic(general_columns), self._fit_monotonic(columns)
        for weights in (general, full):
            weights.update({name: weights.get(name, 0) + points for name, points in COVERAGE_PRIOR.items()})
        full.update({name: full.get(name, 0) + points for name, points in HEADLINES_PRIOR.items()})
        meaning = self.heads["meaning"] * full.get("meaning", 0)
        field = Weights(
            features={name: points for name in FEATURES if (points := round(full.get(name, 0) - general.get(name, 0)))},
            kinds={
                key: replace(
                    kind,
                    points=round(full.get(KIND_PREFIX + key, 0)),
                    headline_points=round(full.get(f"headlines_{KIND_PREFIX}{key}", 0)),
                )
                for key, kind in self.kinds.items()
            },
            text={group: self._flatten_heads(group, full) for group in TEXT_GROUPS},
            meaning=tuple(meaning.round(1).tolist()),
            meaning_offset=-round(float(self.text.embeddings.mean(axis=0) @ meaning)),
        )
        return FittedModel({name: general[name] for name in general if general[name]}, field)

    def _fit_monotonic(self, columns):
        """Coverage features overlap, so one can get a negative weight. It is left out, and the rest are refitted."""
        points = self._fit_points(columns)
        for name in columns:
            match = re.fullmatch(f"(headlines_)?({COVERAGE})", name)
            if match and points[name] + (points.get(match[2], 0) if match[1] else 0) < 0:
                return self._fit_monotonic([other for other in columns if other != name])
        return points

    def _scale_rows(self, columns):
        # A larger scale is a weaker penalty. A group's own weights are corrections to the shared ones.
        rows = self.rows[:, [self.columns.index(name) for name in columns]].toarray()
        sizes = np.sqrt((rows**2).sum(axis=0) / (rows != 0).sum(axis=0).clip(1)).clip(1e-3)
        scales = np.array([0.5 if name.startswith(("papers_", "mentions_")) else 1 for name in columns])
        scales = np.where([" " in name or name == "meaning" for name in columns], 1 / sizes, scales)
        scales = np.where(np.isin(columns, ["base", "headline_share", *GROUPS]), 10, scales)
        return rows * scales.astype(np.float32), scales

    def _estimate_targets(self, columns):
        """Return each row's target and sample weight. On full mornings, a model of each label replaces that label.

        The three labels depend on the features differently, and one linear model cannot follow their sum everywhere.
        """
        is_full = ~self.is_bare
        rows, counts = self._scale_rows(columns)[0][is_full], self.counts[is_full]
        estimates = [expit(rows @ _fit_logistic(rows, label, counts)) for label in self.labels[is_full].T]
        targets, weights = np.minimum(self.labels @ BARE_SHARES, 1), self.counts * BARE_SAMPLE_WEIGHT
        targets[is_full] = np.column_stack(estimates) @ SHARES
        distances = (logit(targets[is_full]) - MARGIN_LOG_ODDS) / MARGIN_WIDTH
        weights[is_full] = 2 * counts * (MIN_SAMPLE_WEIGHT + np.exp(-(distances**2) / 2))
        return targets, weights

    def _fit_points(self, columns):
        rows, scales = self._scale_rows(columns)
        coefficients = _fit_logistic(rows, self.targets, self.sample_weights)
        points = dict(zip(columns, (coefficients * scales * POINTS_PER_LOG_ODDS).tolist(), strict=True))
        points["headline_share"] += HEADLINES_SHIFT
        points["base"] += 50 - LOG_ODDS_AT_50 * POINTS_PER_LOG_ODDS
        return {name: value if " " in name else round(value, 1) for name, value in points.items()}

    def _flatten_heads(self, group, points):
        heads = _select_heads(self.heads, group)
        weights = sum(points.get(f"{group} {name}", 0) * head for name, head in heads.items()) * self.text.term_scales
        rows = self.text.is_bare if group == "headlines" else (self.text.groups == group) & ~self.text.is_bare
        frequencies = np.bincount(self.text.terms[rows].indices, minlength=len(weights))
        best = np.sort(np.argsort(-(weights**2) * frequencies)[:MAX_TERMS_PER_TABLE])
        return {self.text.vocabulary[index]: value for index in best if (value := round(float(weights[index])))}
