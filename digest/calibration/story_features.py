"""Gives selection examples the ranker's points, so that learning corrects the ranker and does not repeat it."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from math import log, log2

import numpy as np

from aggregator.db.bulk import chunks
from aggregator.llm.embeddings import download
from aggregator.llm.embeddings.vectors import decode_vectors
from aggregator.text.language import language_of
from digest.calibration.baseline import FIXED_TIME, BaselineCase
from digest.calibration.linear import normalize_rows
from digest.classification.genres import detect_genre
from digest.models import MAIN_EDITION, Digest, DraftCandidate, Edition, Example, Tag
from digest.ranking.features import Article, ContentReader, Features
from digest.ranking.ranker import ArticleScore, rank
from digest.ranking.weights import Weights, load_field_weights, sum_feature_weights
from digest.stories.clustering.feature_store import load_lexicon
from digest.stories.headlines import clean_headline
from digest.stories.word_vectors import extract_item_terms

# Imported examples do not say which story they belong to. Those with one label, published within a day of each other
# and with embeddings this similar, are counted as one story's coverage.
SAME_STORY_SIMILARITY = 0.6
MAX_COMPARED = 2000


def draft_features(digest: Digest, story_ids: Collection[int]) -> dict[int, Features]:
    """What that issue's ranker knew of each story. An example carries it in `facts["features"]`."""
    return dict(digest.candidates.filter(story__in=story_ids).values_list("story", "features"))


def copy_draft_features(examples: Sequence[Example]) -> None:
    """Copies into each stored example its story's features in the last draft before it, which is deleted sooner."""
    lacking = [each for each in examples if each.pk and each.item_id and "features" not in each.facts]
    for some in chunks(lacking, 500):
        drafted = defaultdict(list)
        rows = DraftCandidate.objects.filter(story__members__item__in=[example.item_id for example in some])
        columns = ("story__members__item", "digest__built_at", "features")
        for item, *candidate in rows.order_by("digest__built_at").values_list(*columns):
            drafted[item].append(candidate)
        found = [example for example in some if example.item_id in drafted]
        for example in found:
            earlier = [row for row in drafted[example.item_id] if row[0] <= example.made_at]
            example.facts["features"] = (earlier or drafted[example.item_id][:1])[-1][1]
        Example.objects.bulk_update(found, ["facts"], batch_size=100)


def add_ranker_points(cases: Sequence[BaselineCase]) -> None:
    """An example that no draft considered is read as a story of one article, with its coverage estimated."""
    copy_draft_features([case.example for case in cases])
    field = load_field_weights()
    weights, reader = sum_feature_weights(field), ContentReader(field, Weights(), load_lexicon())
    model = download.configured_model_key()
    companies = set(Tag.objects.filter(kind=Tag.Kind.COMPANY).values_list("slug", flat=True))
    language = Edition.objects.filter(slug=MAIN_EDITION).values_list("language", flat=True).first()
    for case, coverage in zip(cases, _estimated_coverage([case.example for case in cases]), strict=True):
        example = case.example
        if (features := example.facts.get("features")) is None:
            headline = clean_headline(example.title, example.outlet)
            named = not companies.isdisjoint(case.tags)
            vector = bytes(example.vector) if example.embedded_by == model else b""
            terms, genre = extract_item_terms(example.title, example.text), detect_genre(example.title, example.text)
            article = Article(
                headline,
                terms,
                language_of(headline),
                FIXED_TIME,
                genre,
                text_length=len(example.text),
                names_company=named,
                vector=vector,
            )
            features = reader.compute_features([article]) | dict.fromkeys(("sources", "native_sources"), log2(coverage))
            features |= {"similar_reports": log(coverage), "closest_reports": coverage > 1}
            features["other_language"] = article.language != language and coverage == 1
            case.share = 1 if "voices" in example.facts else 1 / coverage
        ranking = rank([ArticleScore(case.score)], features | {"learned": 0}, weights)
        case.ranker_points = ranking.points - case.score


def _estimated_coverage(examples: Sequence[Example]) -> list[int]:
    counts = [max(example.facts.get("voices", 1), 1) for example in examples]
    by_day = defaultdict(list)
    for number, example in enumerate(examples):
        if example.vector and "published" in example.facts and "voices" not in example.facts:
            day = datetime.fromisoformat(example.facts["published"]).toordinal()
            by_day[example.label, example.embedded_by, day].append(number)

    def vectors(numbers: list[int]) -> np.ndarray:
        return normalize_rows(decode_vectors([examples[number].vector for number in numbers]))

    for (label, model, day), own in by_day.items():
        near = [n for other in (day, day - 1, day + 1) for n in by_day.get((label, model, other), ())][:MAX_COMPARED]
        similar = (vectors(own) @ vectors(near).T > SAME_STORY_SIMILARITY).sum(axis=1)
        for number, count in zip(own, similar.tolist(), strict=True):
            counts[number] = max(count, 1)
    return counts
