"""Arithmetic on embedding vectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def unit(vectors: NDArray[Any]) -> NDArray[Any]:
    """Scales one vector, or each row, to length 1. A zero vector stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def decode_vectors(blobs: Sequence[bytes | memoryview]) -> NDArray[np.float32]:
    """Return a row for each of `blobs`, which hold int8 vectors of one length. `blobs` must not be empty."""
    return np.frombuffer(b"".join(blobs), np.int8).reshape(len(blobs), -1).astype(np.float32)
