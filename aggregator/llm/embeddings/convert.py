"""Turns a BERT sentence model's safetensors into an int8 CTranslate2 model, without PyTorch."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import common_spec, transformer_spec
from numpy.typing import NDArray
from safetensors import safe_open

ROWS_AT_ONCE = 8192  # Quantising the 384 MB embedding table at once needs three times that.
# CPUs without VNNI add pairs of products in 16 bits, which full 8-bit weights overflow: 2 * 255 * 127 > 32767.
LARGEST_FACTOR = 63


def convert(original: Path, target: Path) -> None:
    """Write the model in the folder `original` to the empty folder `target`."""
    read(original).save(str(target))
    shutil.copyfile(original / "tokenizer.json", target / "tokenizer.json")


def read(original: Path) -> Any:
    """Read the model in the folder into a CTranslate2 model spec."""
    config = json.loads((original / "config.json").read_bytes())
    if config.get("model_type") != "bert" or config.get("hidden_act") != "gelu":
        raise ValueError(f"only BERT models can be read, and this one is {config.get('model_type')}")
    encoder = transformer_spec.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=common_spec.Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=common_spec.EmbeddingsMerge.ADD,
    )
    with safe_open(original / "model.safetensors", framework="numpy") as arrays:
        _fill(encoder, arrays)
    spec = transformer_spec.TransformerEncoderModelSpec(encoder)
    spec.register_vocabulary([str(number) for number in range(config["vocab_size"])])  # We only ever pass ids.
    spec.config.unk_token = "0"
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    spec.validate()
    return spec


def _fill(encoder: Any, arrays: Any) -> None:
    def floats(name: str) -> NDArray[np.float32]:
        return np.asarray(arrays.get_tensor(name), np.float32)

    def norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = floats(f"{name}.LayerNorm.weight"), floats(f"{name}.LayerNorm.bias")

    def linear(spec: Any, *names: str) -> None:
        _quantise(spec, np.concatenate([floats(f"{name}.weight") for name in names]), LARGEST_FACTOR)
        spec.bias = np.concatenate([floats(f"{name}.bias") for name in names])

    encoder.scale_embeddings = False
    _quantise(encoder.embeddings[0], arrays.get_tensor("embeddings.word_embeddings.weight"))
    _quantise(encoder.embeddings[1], floats("embeddings.token_type_embeddings.weight"))
    encoder.position_encodings.encodings = floats("embeddings.position_embeddings.weight")
    norm(encoder.layernorm_embedding, "embeddings")
    for number, layer in enumerate(encoder.layer):
        name = f"encoder.layer.{number}"
        linear(layer.self_attention.linear[0], *(f"{name}.attention.self.{part}" for part in ("query", "key", "value")))
        linear(layer.self_attention.linear[1], f"{name}.attention.output.dense")
        norm(layer.self_attention.layer_norm, f"{name}.attention.output")
        linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{name}.output.dense")
        norm(layer.ffn.layer_norm, f"{name}.output")


def _quantise(spec: Any, weight: NDArray[Any], most: int = 127) -> None:
    spec.weight, spec.weight_scale = np.empty(weight.shape, np.int8), np.empty(len(weight), np.float32)
    for start in range(0, len(weight), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        block = weight[rows].astype(np.float32)
        largest = np.abs(block).max(axis=1)
        spec.weight_scale[rows] = most / np.where(largest == 0, most, largest)
        spec.weight[rows] = np.rint(block * spec.weight_scale[rows, None])


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
