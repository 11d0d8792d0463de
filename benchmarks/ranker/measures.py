"""Drafts a stored morning with given weights, by the product's ranker and selection, and compares it with editors."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np

from digest.assess.keyword_classifier import KeywordClassifier
from digest.compose.candidates import NO_CATEGORY, limits_of
from digest.compose.events import MAX_COMPARED, EventStory, gather_events
from digest.compose.selection import select_stories
from digest.compose.types import Candidate, MainReportOption
from digest.models import Category, Edition, Standard, Tag
from digest.ranking.features import score_meaning, score_words
from digest.ranking.ranker import rank
from digest.ranking.weights import sum_feature_weights
from digest.stories.clustering.feature_store import load_lexicon


@cache
def _load_desk():
    categories = Category.objects.in_bulk()
    companies = dict(Tag.objects.filter(kind=Tag.Kind.COMPANY).values_list("pk", "name"))
    return (
        KeywordClassifier(Standard.current()),
        categories,
        companies,
        limits_of(Edition.main(), [], categories.values()),
    )


@cache
def _classify(title, text, genre):
    """Return the top-level category and the companies."""
    classifier, categories, companies, _ = _load_desk()
    reading = classifier.read(title, text, "", genre)
    category = categories.get(reading.category_id)
    named = frozenset(companies[tag] for tag, is_central in reading.tags.items() if is_central and tag in companies)
    return (category.parent_id or category.pk) if category else NO_CATEGORY, named


def rank_stories(morning, model):
    """Rank as on a first morning, when nothing has been printed."""
    field, rankings = model.field, []
    weights = sum_feature_weights(field, general=model.general)
    for story, features, score in zip(morning.reports, morning.features, morning.scores, strict=True):
        articles = [morning.articles[index] for index in story]
        words = sum(score_words(article, field) for article in articles) / len(articles)
        text = {"words": words, "meaning": score_meaning(articles, field), "follow_up": 0}
        rankings.append(rank([score], features | text, weights))
    return rankings


def draft_morning(morning, rankings, **changed_limits):
    """Return the picks of a draft. A pick's `candidate.story` is an index into the morning's stories."""
    limits = replace(_load_desk()[3], **changed_limits)
    best = sorted(np.flatnonzero(morning.is_printable).tolist(), key=lambda story: -rankings[story].points)
    candidates = {story: _build_candidate(morning, story, rankings[story]) for story in best[:MAX_COMPARED]}
    lexicon = load_lexicon()
    stories = [
        EventStory.from_article(candidate, morning.articles[morning.reports[story][0]], lexicon)
        for story, candidate in candidates.items()
    ]
    heads = gather_events(stories, morning.vectors[[each.candidate.story for each in stories]]) if stories else {}
    for story, (head, _) in heads.items():
        candidates[head] = replace(candidates[head], points=max(candidates[head].points, candidates.pop(story).points))
    return select_stories(candidates.values(), limits).picks


def _build_candidate(morning, story, ranking):
    index, features = morning.reports[story][0], morning.features[story]
    category, companies = _classify(
        morning.rows[index]["title"], morning.rows[index]["text"], morning.articles[index].genre
    )
    sources = dict.fromkeys(morning.articles[each].source for each in morning.reports[story])
    return Candidate(
        story=story,
        category=category,
        leads=tuple(MainReportOption(index, source) for source in sources)[:4],
        points=ranking.points,
        own_points=ranking.own_points,
        voices=len(sources),
        is_article=morning.articles[index].group == "articles",
        subjects=frozenset({" + ".join(sorted(companies))} if companies else ()),
        companies=companies,
        native="other_language" not in features,
    )


def count_results(morning, picks):
    """Return the counts behind the measures of `check mornings`. With estimated labels they are expected values."""
    stories, is_top = [pick.candidate.story for pick in picks], np.array([pick.top for pick in picks], bool)
    told = {editor: matrix[stories] for editor, matrix in morning.story_picks.items()}
    every = np.hstack(list(told.values()))
    is_pick, counts = every.max(axis=1, initial=0), Counter(mornings=1, entries=len(picks), top=is_top.sum())
    for editor, matrix in told.items():
        counts[f"{editor} told"] = matrix.max(axis=0, initial=0).sum()
        counts[f"{editor} picks"] = morning.item_picks[editor].max(axis=0, initial=0).sum()
    counts["top picked"] = is_pick[is_top].sum()
    counts["weak"] = ((1 - is_pick) * ~morning.is_strong[stories]).sum()
    sure = every > 0.5
    counts["repeats"] = sum(row.any() and not (row & ~sure[:n].any(axis=0)).any() for n, row in enumerate(sure))
    counts.update(morning.articles[morning.reports[story][0]].group for story in stories)
    return counts


def measure_drafts(mornings, model, **changed_limits):
    totals = Counter()
    for morning in mornings:
        totals.update(count_results(morning, draft_morning(morning, rank_stories(morning, model), **changed_limits)))
    return format_counts(totals, mornings[0].is_bare)


def format_counts(totals, is_bare=False):
    def format_share(part, whole):
        return f"{totals[part] / totals[whole]:.1%}" if totals[whole] else "–"

    mix = "/".join(f"{totals[group] / totals['mornings']:.0f}" for group in ("articles", "papers", "mentions"))
    return (
        f"TLDR {format_share('tldr told', 'tldr picks')}, peer {format_share('peer told', 'peer picks')}, "
        f"top {format_share('top picked', 'top')}, weak {'–' if is_bare else format_share('weak', 'entries')}, "
        f"repeated {format_share('repeats', 'entries')}, articles/papers/posts {mix}"
    )
