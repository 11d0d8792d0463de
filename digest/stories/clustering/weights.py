"""The trained weights for grouping: small neural networks with one hidden layer, stored as JSON."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from digest.stories.clustering.candidate_index import Array

DEFAULT_WEIGHTS_PATH = Path(__file__).with_name("weights.json")
# Inputs are clipped to this many standard deviations, because a network is unreliable far outside its training data.
MAX_Z_SCORE = 5


def logistic(odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-odds.clip(-30, 30))))


@dataclass(frozen=True)
class NeuralNetwork:
    features: list[str]
    mean: Array
    spread: Array
    hidden: Array  # A row for each feature, and a last row of biases.
    output: Array  # Likewise, a number for each hidden unit and then the bias.

    def log_odds(self, features: Mapping[str, Any]) -> Array:
        inputs = (np.array([features[name] for name in self.features], float).T - self.mean) / self.spread
        units = inputs.clip(-MAX_Z_SCORE, MAX_Z_SCORE) @ self.hidden[:-1] + self.hidden[-1]
        return np.asarray(units.clip(0) @ self.output[:-1] + self.output[-1])


@dataclass(frozen=True)
class GroupingWeights:
    by_words: NeuralNetwork  # Scores whether two items are about the same event.
    by_meaning: NeuralNetwork  # The same, when both items have embeddings.
    stories: NeuralNetwork  # Scores whether two clusters are one story.

    def write(self, path: Path) -> None:
        def plain(array: Array) -> Any:
            return array.astype(float).round(3).tolist()

        networks = {field.name: vars(getattr(self, field.name)) for field in fields(self)}
        path.write_text(json.dumps(networks, default=plain, separators=(",", ":")).replace("],", "],\n") + "\n")


@lru_cache(maxsize=1)
def read_weights(path: Path = DEFAULT_WEIGHTS_PATH) -> GroupingWeights:
    return GroupingWeights(
        **{
            name: NeuralNetwork(parts.pop("features"), **{part: np.array(numbers) for part, numbers in parts.items()})
            for name, parts in json.loads(path.read_bytes()).items()
        }
    )
