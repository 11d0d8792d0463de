"""Turns texts into embedding vectors by mean pooling. It is loaded only by a process that needs to embed."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import ctranslate2
import numpy as np
from numpy.typing import NDArray

from aggregator.llm.embeddings import download
from aggregator.llm.embeddings.tokenizer import Tokenizer

BATCH = 8
MAX_CORES = 4


class Encoder:
    def __init__(self, folder: Path) -> None:
        self._vocabulary = Tokenizer(folder / "tokenizer.json")
        # One batch per core, because matrices this small do not divide well between threads.
        cores = min(os.cpu_count() or 1, MAX_CORES)
        self._model = ctranslate2.Encoder(str(folder), compute_type="int8", inter_threads=cores, intra_threads=1)
        self._cores = cores

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A unit vector for each text."""
        return self.encode_articles([(text, "") for text in texts])[:, 1]

    def encode_articles(self, texts: Sequence[tuple[str, str]]) -> NDArray[np.float32]:
        """For each (headline, rest) pair, return two unit vectors from one pass: for the headline and for the whole
        text.
        """
        ids = [self._vocabulary.ids(f"{headline}. {rest}" if rest else headline) for headline, rest in texts]
        heads = [len(self._vocabulary.ids(headline)) for headline, _ in texts]
        order = sorted(range(len(ids)), key=lambda row: len(ids[row]))  # Similar lengths need less padding.

        def pool(start: int) -> NDArray[np.float32]:
            rows = order[start : start + BATCH]
            states = np.array(self._model.forward_batch([ids[row] for row in rows]).last_hidden_state)
            ends = [(heads[row], len(ids[row])) for row in rows]
            return np.array([[state[:end].mean(0) for end in both] for state, both in zip(states, ends, strict=True)])

        try:
            with ThreadPoolExecutor(self._cores) as threads:
                pooled = np.concatenate(list(threads.map(pool, range(0, len(order), BATCH))))
        except (RuntimeError, ValueError) as fault:
            raise download.EmbeddingUnavailable(str(fault)[:300]) from fault
        lengths = np.linalg.norm(pooled, axis=2, keepdims=True)
        if not (np.isfinite(lengths).all() and lengths.all()):
            raise download.EmbeddingUnavailable("the model's output is not a vector")
        return np.asarray(pooled / lengths, np.float32)[np.argsort(order)]


@lru_cache(maxsize=1)
def load(folder: Path) -> Encoder:
    if not download.checksum_matches(folder):
        raise download.EmbeddingUnavailable("checksum mismatch")
    try:
        return Encoder(folder)
    except Exception as fault:  # tokenizers raises a bare Exception.
        raise download.EmbeddingUnavailable(str(fault)[:300]) from fault
