"""Getting, converting and losing the embedding model."""

import json
import os

import numpy as np
import pytest
from django.core.exceptions import ImproperlyConfigured
from huggingface_hub import constants
from safetensors.numpy import load_file
from scipy.special import erf, softmax

from aggregator.config.embeddings import embedding_model
from aggregator.jobs.models import Progress
from aggregator.llm.embeddings import convert, download, encoder
from aggregator.llm.embeddings.tokenizer import Tokenizer
from aggregator.text.messages import render_message
from digest.models import Signature
from digest.stories import embedding_download
from digest.stories.grouping import ensure_embedding_model, group_waiting, regroup_recent
from tests.support.rows import make_source
from tests.support.stories import FUNDING, LAUNCH, grouped, partition, place, report
from tests.support.web import FakeResponse

pytestmark = pytest.mark.django_db


def reference(weights, ids, end):
    """BERT's one layer as its paper gives it, mean-pooled over the tokens before `end`."""

    def dense(x, name):
        return x @ weights[f"encoder.layer.0.{name}.weight"].T + weights[f"encoder.layer.0.{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": range(len(ids)), "token_type": [0] * len(ids)}
    x = norm(sum(weights[f"embeddings.{name}_embeddings.weight"][at] for name, at in rows.items()), "embeddings")
    q, k, v = (np.stack(np.hsplit(dense(x, f"attention.self.{part}"), 2)) for part in ("query", "key", "value"))
    attended = np.hstack(softmax(q @ k.transpose(0, 2, 1) / 8**0.5, axis=2) @ v)
    x = norm(x + dense(attended, "attention.output.dense"), "encoder.layer.0.attention.output")
    inner = dense(x, "intermediate.dense")
    x = norm(x + dense(inner * (1 + erf(inner / 2**0.5)) / 2, "output.dense"), "encoder.layer.0.output")[:end].mean(0)
    return x / np.linalg.norm(x)


@pytest.fixture
def hub(web, tiny_model, settings, monkeypatch):
    """A loopback hub that has nothing yet."""
    handler = web.server.RequestHandlerClass
    handler.do_HEAD = handler.answer
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", 10**9)
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 10**9)
    monkeypatch.setattr(constants, "ENDPOINT", web.url(""))
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", web.url("/{repo_id}/resolve/{revision}/{filename}"))
    settings.EMBEDDING_MODEL = "tests/tiny"
    return web


def test_a_model_from_the_hub_arrives_with_progress_and_computes_what_bert_does(hub, tiny_model):
    for number, name in enumerate(download.FILES):
        headers = {"ETag": f'"{number}"', "X-Repo-Commit": "a" * 40}
        hub.put(f"/tests/tiny/resolve/main/{name}", FakeResponse((tiny_model / name).read_bytes(), headers=headers))
    seen = []
    assert ensure_embedding_model(lambda done, total: seen.append((done, total)))
    assert seen[-1] == ((tiny_model / "model.safetensors").stat().st_size,) * 2
    assert Progress.objects.get().state == Progress.State.DONE
    vectors = encoder.load(download.folder()).encode_articles(
        [("Borealis launches", "Kestrel model"), ("wheat harvest", "")]
    )
    weights = load_file(tiny_model / "model.safetensors")
    expected = [[reference(weights, ids, end) for end in (2, None)] for ids in ([1, 3, 0, 2, 5], [6, 7])]
    assert np.allclose(vectors, expected, atol=0.02)


def test_two_products_of_a_weight_and_a_byte_fit_in_16_bits(tiny_model):
    weights = [each for name, each in convert.read(tiny_model).variables().items() if "/linear" in name]
    largest = max(int(np.abs(each.numpy()).max()) for each in weights if each.dtype == "int8")
    assert 2**14 < 2 * 255 * largest < 2**15


def test_without_the_hub_words_do_the_job_and_it_is_not_asked_again_at_once(hub):
    assert not embedding_download.is_download_due()
    make_source()
    assert embedding_download.is_download_due()
    assert not ensure_embedding_model()
    assert "could not be downloaded (" in render_message(Progress.objects.get().message)
    assert "404" in render_message(Progress.objects.get().message)
    assert not embedding_download.is_download_due()
    assert partition(grouped(*FUNDING)) == [[0, 1]]


def test_a_damaged_original_is_reported(tiny_model):
    (tiny_model / "model.safetensors").write_bytes(b"not weights")
    assert not ensure_embedding_model()
    assert "header" in render_message(Progress.objects.get().message)


def test_items_are_embedded_again_when_the_model_arrives_or_changes_and_damage_stops_nothing(tiny_model):
    def models():
        return set(Signature.objects.values_list("model", flat=True))

    items = grouped(*FUNDING)
    assert models() == {""}
    assert ensure_embedding_model()
    regroup_recent()
    first = download.configured_model_key()
    assert models() == {first}

    os.utime(tiny_model / "model.safetensors", (0, 0))
    assert ensure_embedding_model()
    regroup_recent()
    assert models() == {download.configured_model_key()} != {first}

    report(LAUNCH[0])
    group_waiting(1, embed=False)
    assert models() == {download.configured_model_key(), ""}

    encoder.load.cache_clear()
    with (download.folder() / "model.bin").open("r+b") as file:
        file.seek(2000)
        file.write(b"\xff" * 64)
    items = grouped(*LAUNCH[1:])
    assert partition(items) == [[0, 1]]
    assert render_message(place(items[0]).evidence[-1]) == "Compared by words alone."
    assert "damaged" in render_message(Progress.objects.get().message)
    assert not download.is_ready()


def test_the_setting_is_a_name_a_folder_or_off(tmp_path):
    assert [embedding_model(each) for each in ("OFF", "a/b", str(tmp_path))] == ["off", "a/b", str(tmp_path.resolve())]
    with pytest.raises(ImproperlyConfigured, match="owner/name"):
        embedding_model("the small one")


def test_words_in_other_scripts_are_spelt_out_until_a_text_is_written_in_one(tmp_path):
    pieces = ["?", "мир", "м", "и", "р", "harvest", "丰收", "ми"]
    model = {"type": "Unigram", "unk_id": 0, "vocab": [[piece, -1.0] for piece in pieces]}
    definition = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "Whitespace"}, "model": model}
    # The tokenizers library writes its files without escapes.
    (file := tmp_path / "tokenizer.json").write_text(json.dumps(definition, ensure_ascii=False), "utf-8")
    vocabulary = Tokenizer(file)
    assert vocabulary.ids("harvest 丰收 мир") == [5, 6, 2, 3, 4]
    assert vocabulary.ids("мир") == [1]
    assert vocabulary.ids("harvest 丰收 мир") == [5, 6, 1]
