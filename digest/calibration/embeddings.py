"""Embeds the examples that grouping has not embedded. Only the think worker and management commands use this."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from aggregator.llm.embeddings import download
from digest.models import LEARNED, Example
from digest.stories.clustering.documents import ArticleInput
lazy from aggregator.llm.embeddings import encoder

BATCH_SIZE = 1000


def model_key() -> str:
    return download.configured_model_key() if download.is_ready() else ""


def embed_examples(examples: Sequence[Example]) -> list[Example]:
    """Embeds the examples that lack a vector from the current embedding model, and returns them unsaved."""
    key = model_key()
    if lacking := [example for example in examples if key and example.embedded_by != key]:
        articles = (ArticleInput(0, example.title, example.text, outlet=example.outlet) for example in lacking)
        texts = [f"{article.headline}. {article.opening}".removesuffix(". ") for article in articles]
        # Grouping reports and replaces a damaged embedding model. Until then, only words are used.
        with suppress(download.EmbeddingUnavailable):
            for example, vector in zip(lacking, encoder.load(download.folder()).encode(texts), strict=True):
                example.vector = np.rint(vector * 127 / np.abs(vector).max()).astype(np.int8).tobytes()
                example.embedded_by = key
            return lacking
    return []


def embed_stored() -> bool:
    """Returns whether more may be waiting."""
    if not model_key():
        return False
    waiting = Example.objects.filter(skill__in=LEARNED).exclude(embedded_by=model_key())
    done = embed_examples(list(waiting.order_by("-id")[:BATCH_SIZE]))
    Example.objects.bulk_update(done, ["vector", "embedded_by"], batch_size=100)
    return len(done) == BATCH_SIZE
