"""Computes the embedding vectors that grouping uses."""

from collections.abc import Sequence

import numpy as np

from aggregator.llm.embeddings import download
from aggregator.text.messages import stored_message
from digest.stories import embedding_download
from digest.stories.clustering.candidate_index import VECTOR_SCALE
from digest.stories.clustering.documents import ArticleInput, ClusterDocument
lazy from aggregator.llm.embeddings import encoder


def embed_documents(pairs: Sequence[tuple[ClusterDocument, ArticleInput]]) -> None:
    """Does nothing if the embedding model is missing. A damaged one is deleted, so that it is downloaded again."""
    wanted = [(report, (article.headline, article.opening)) for report, article in pairs if not report.alone]
    if not (wanted and download.is_ready()):
        return

    rows = {text: row for row, text in enumerate(dict.fromkeys(text for _, text in wanted))}
    try:
        vectors = encoder.load(download.folder()).encode_articles(list(rows))
    except download.EmbeddingUnavailable as fault:
        encoder.load.cache_clear()
        download.discard()
        embedding_download.report_failure(
            stored_message("The embedding model's files were damaged (%(cause)s).", cause=str(fault))
        )
        return
    small = np.rint(vectors * VECTOR_SCALE).clip(-127, 127).astype(np.int8)
    for report, text in wanted:
        report.vectors = small[rows[text]].tobytes()
