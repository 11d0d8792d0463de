"""Turns a collected morning into stories with their features and labels, by the product's own pure functions."""

import pickle
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache

import numpy as np

from digest.classification.summaries import extract_summary
from digest.ranking.attention import DayContext
from digest.ranking.customer_stories import is_customer_story
from digest.ranking.features import Article, ContentReader, compute_coverage_features
from digest.ranking.inputs import build_source_record, is_company_feed, load_company_names
from digest.ranking.ranker import ArticleScore
from digest.ranking.weights import Weights, load_field_weights
from digest.stories.clustering.feature_store import load_lexicon
from digest.stories.headlines import is_roundup
from digest.stories.main_report import is_plain_headline, rate_post
from digest.stories.mention_plan import WindowItem, find_item_keys, find_linked_keys, plan_attachments
from digest.stories.post_headlines import is_cut_off, is_fit_post_headline, make_headline
from digest.stories.word_vectors import extract_item_terms
from ranker import labels
from ranker.collected import NOW, load_items, read_rows
from sources.ingest.update import LEAD_LENGTH
from sources.models import MENTION_GENRES, Genre, Item, Source

STORY_KEYS = ("title", "text", "source")
EDITORS = ("tldr", "peer")
load_lexicon_once = cache(load_lexicon)


@dataclass
class Morning:
    date: str
    # True for a pool of headlines with no text and no scores.
    is_bare: bool
    rows: list
    articles: list
    # By story: its reports as indexes into `articles` with the main one first, its features and its word vector.
    reports: list
    features: list
    vectors: object
    scores: list
    is_printable: np.ndarray
    is_strong: np.ndarray
    # By editor, the probability that each item, and each story, reports each pick.
    item_picks: dict
    story_picks: dict


def load_morning(path, previous_path, cache_directory, language="en"):
    """`previous_path` is the morning before, whose cited rows stand for the last issue, or None."""
    cache_path = cache_directory / f"stories-{language}-{path.parent.name}-{path.name[:10]}.pickle"
    if not cache_path.exists():
        cited = [row for row in read_rows(previous_path) if row.get("cited")] if previous_path else []
        printed = [extract_item_terms(row["title"], row["text"][:300]) for row in cited]
        cache_path.write_bytes(pickle.dumps(_build_morning(path, load_items(path, cache_directory), printed, language)))
    return pickle.loads(cache_path.read_bytes())


def _build_morning(path, items, printed, language):
    rows, company_names = [item.row for item in items], load_company_names()
    terms = [extract_item_terms(row["title"], row["text"]) for row in rows]
    is_first_hand = [is_company_feed(i.row["source"], company_names) and i.genre != Genre.THREAD for i in items]
    headlines, has_summary = zip(*map(_write_text, items), strict=True)
    members, ties = _group_items(items, terms)

    def get_sort_key(index):
        if items[index].genre in MENTION_GENRES:
            return False, *rate_post(headlines[index], has_summary[index], False), ties[index]
        is_native = items[index].language == language
        return True, is_native, is_plain_headline(headlines[index]), has_summary[index], -index

    members = [sorted(story, key=get_sort_key, reverse=True) if story[1:] else story for story in members]
    reports = [[index for index in story if items[index].genre not in MENTION_GENRES] or story[:1] for story in members]
    mentions = [story[len(own) :] for story, own in zip(members, reports, strict=True)]
    records = _compute_source_records(items, members, reports)
    articles = [
        Article(
            *(headlines[index], terms[index], item.language, item.news_at, item.genre, item.sources[0]),
            carriers=frozenset(item.sources),
            record=records[item.sources[0]],
            text_length=len(item.row["text"]),
            is_first_hand=is_first_hand[index],
            is_customer_story=is_first_hand[index] and is_customer_story(*map(item.row.get, STORY_KEYS), company_names),
            names_company=item.names_company,
            vector=item.vectors[len(item.vectors) // 2 :],
        )
        for index, item in enumerate(items)
    ]
    context = DayContext(articles, printed, NOW)
    features = context.compute_features(reports, mentions)
    reader = ContentReader(Weights(kinds=load_field_weights().kinds), Weights(), load_lexicon())
    for story, own in zip(reports, features, strict=True):
        told = [articles[index] for index in story]
        is_native = told[0].language == language
        own |= compute_coverage_features(told, len({each.source for each in told}), language, NOW)
        own |= reader.compute_features(told) | {"other_language": not is_native}
        own["summary"] = is_native and any(has_summary[index] for index in story)
    item_picks = _load_item_picks(path, rows)
    is_strong = np.array([row.get("score", 0) >= labels.MIN_SCORE_BY_KIND.get(row.get("kind"), 1) for row in rows])
    return Morning(
        date=path.name[:10],
        is_bare="kind" not in rows[0],
        rows=[row | {"text": row["text"][:900]} for row in rows],
        articles=articles,
        reports=reports,
        features=[{name: float(value) for name, value in own.items() if value} for own in features],
        vectors=context.compute_story_vectors(members),
        scores=[ArticleScore(max(items[index].factor_score for index in story)) for story in reports],
        is_printable=np.array([_is_printable(items[story[0]], headlines[story[0]]) for story in reports]),
        is_strong=np.array([is_strong[story].any() for story in reports]),
        item_picks=item_picks,
        # An entry tells the picks of its main report, and those that half of its reports share.
        story_picks={
            editor: np.array(
                [
                    np.maximum(picks[story[0]], np.median(picks[story], axis=0).round())
                    if story[1:]
                    else picks[story[0]]
                    for story in reports
                ]
            )
            for editor, picks in item_picks.items()
        },
    )


def _write_text(item):
    """Return the item's headline, and whether it has a summary. Nearly every paper has one."""
    text, source = item.row["text"], Source(name=item.row["source"])
    unsaved = Item(source=source, title=item.row["title"], lead=text[:LEAD_LENGTH], text_length=len(text))
    has_summary = bool(text) and (item.genre == Genre.PAPER or bool(extract_summary(unsaved, text, item.genre)))
    return make_headline(unsaved, item.genre), has_summary


def _is_printable(item, headline):
    is_fit = is_fit_post_headline(headline) if item.genre in MENTION_GENRES else not is_cut_off(headline)
    return is_fit and not item.is_promotion and not is_roundup(item.row["title"], load_lexicon_once().roundups)


def _group_items(items, terms):
    """Return the members of each story, and the similarity by which each mention is attached."""
    window = [
        WindowItem(
            *(index, terms[index], item.sources[0], item.news_at.timestamp() / 3600),
            is_movable=(is_mention := item.genre in MENTION_GENRES),
            is_paper=item.genre == Genre.PAPER,
            keys=frozenset() if is_mention else find_item_keys(item.row["url"], item.row["text"]),
            linked_keys=find_linked_keys(item.row["text"]) if is_mention else frozenset(),
        )
        for index, item in enumerate(items)
    ]
    attachments, members = plan_attachments(window), defaultdict(list)
    for index in range(len(items)):
        target = attachments[index].target if index in attachments else index
        members[target if items[target].cluster is None else items[target].cluster].append(index)
    return list(members.values()), {index: each.similarity for index, each in attachments.items()}


def _compute_source_records(items, members, reports):
    counts, followed = Counter(item.sources[0] for item in items), Counter()
    for story, own in zip(members, reports, strict=True):
        sources = {items[index].sources[0] for index in own}
        followed.update(items[index].sources[0] for index in story if sources != {items[index].sources[0]})
    return {source: build_source_record(count, followed[source], count) for source, count in counts.items()}


def _load_item_picks(path, rows):
    """In a pool of headlines the peer is Juya, a Chinese briefing."""
    if "picks" not in rows[0]:
        tldr_picks = labels.read_tldr_picks(path.parents[1] / "tldr-picks.jsonl")[path.name[:10]]
        estimated = labels.estimate_pick_probabilities(rows, tldr_picks)
        return {editor: np.where(each < 0.03, 0, each).astype(np.float32) for editor, each in estimated.items()}
    matrices = {}
    for editor, bare_prefix in zip(EDITORS, ("tldr-ai", "juya"), strict=True):
        prefix = editor if "kind" in rows[0] else bare_prefix
        picks = sorted({pick for row in rows for pick in row["picks"] if pick.startswith(prefix)})
        matrices[editor] = np.array([[pick in row["picks"] for pick in picks] for row in rows], np.float32)
    return matrices
