import subprocess
import sys

import huggingface_hub
import numpy as np
import pytest
from tokenizers import Tokenizer

from towerline.errors import InputError, TowerlineError
from towerline.text import model_files, transformer, vectors
from towerline.text.config import MINILM_REVISION, TextConfig
from towerline.text.encoder import Encoder

TITLES = ["The striker scored in the cup final", "A late goal wins the football match", "How to bake sourdough bread"]


@pytest.fixture(scope="module")
def minilm_files():
    return model_files.locate(model_files.identify(TextConfig()), "onnx/model.onnx")


@pytest.fixture
def encoder_folder(tmp_path, minilm_files):
    folder = tmp_path / "encoder"
    folder.mkdir()
    (folder / "model.onnx").symlink_to(minilm_files[0])
    (folder / "tokenizer.json").write_bytes(minilm_files[1].read_bytes())
    return folder


def test_default_is_the_pinned_minilm_and_it_knows_meaning(embedded):
    inputs, _ = embedded([*TITLES, None, "  "])
    rows = vectors.read(inputs.text)
    assert Encoder.read(inputs.text / "encoder").revision == MINILM_REVISION
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), [1, 1, 1, 0, 0], atol=1e-6)
    assert rows[0] @ rows[1] > rows[0] @ rows[2] + 0.3


def test_vectors_equal_masked_mean_pooling_with_the_stock_tokenizer(embedded, minilm_files):
    padded = Tokenizer.from_file(str(minilm_files[1])).compile().encode_batch(TITLES)
    ids, mask = np.array([row.ids for row in padded]), np.array([row.attention_mask for row in padded])
    session = transformer.onnxruntime.InferenceSession(minilm_files[0])
    (tokens,) = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})
    sums = (tokens * mask[..., None]).sum(axis=1)
    expected = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    np.testing.assert_allclose(vectors.read(embedded(TITLES)[0].text), expected, atol=1e-5)


def test_text_beyond_the_first_chunk_counts(embedded):
    football, bread = f"{TITLES[1]}. " * 4, f"{TITLES[2]}. " * 12
    inputs, _ = embedded([football + bread, football, bread], chunk_tokens=32, overlap_tokens=8)
    whole, opening, rest = vectors.read(inputs.text)
    assert whole @ rest > whole @ opening > opening @ rest + 0.1


def test_a_megabyte_of_text_is_cut_at_the_limit(embedded):
    long = "bread and water " * 70_000
    _, metrics = embedded([None, None], texts=[long, long[:600] + " and football"], max_characters=600)
    assert (metrics["texts_embedded"], metrics["items_with_vector"]) == (1, 2)


def test_only_changed_text_is_embedded(embedded):
    first, _ = embedded(TITLES)
    changed = ["Rates rise again", TITLES[2], TITLES[0], "Rates rise again"]
    second, metrics = embedded(changed, previous=first)
    assert metrics["texts_embedded"] == 1
    np.testing.assert_allclose(vectors.read(second.text), vectors.read(embedded(changed)[0].text), atol=1e-6)


def test_other_settings_embed_everything_again(embedded):
    first, _ = embedded(TITLES)
    second, metrics = embedded(TITLES, previous=first, pooling="first")
    assert metrics["texts_embedded"] == 3
    assert not np.allclose(vectors.read(first.text), vectors.read(second.text), atol=1e-3)


def test_unchanged_text_loads_no_model_and_no_beam(embedded, tmp_path):
    inputs, _ = embedded(TITLES)
    script = """
import sys
from pathlib import Path
from towerline.text.embed import BeamConfig, TextConfig, run
snapshot, previous, output = map(Path, sys.argv[1:])
run(snapshot, output, TextConfig(), BeamConfig(), previous=previous)
print(sorted({"apache_beam", "onnxruntime", "sklearn"} & set(sys.modules)))
"""
    command = [sys.executable, "-c", script, inputs.snapshot, inputs.text, tmp_path / "again"]
    assert subprocess.check_output(command, text=True).strip() == "[]"


def test_beam_worker_processes_give_the_same_vectors(embedded):
    titles = [f"{title}, part {number}" for number in range(4) for title in TITLES]
    options = ["--direct_running_mode=multi_processing", "--direct_num_workers=2"]
    spread, _ = embedded(titles, shard_texts=5, options=options)
    np.testing.assert_allclose(vectors.read(spread.text), vectors.read(embedded(titles)[0].text), atol=1e-6)


def test_a_folder_serves_as_encoder_until_its_files_change(embedded, encoder_folder):
    inputs, _ = embedded(TITLES, encoder=str(encoder_folder), onnx_file="model.onnx")
    np.testing.assert_allclose(vectors.read(inputs.text), vectors.read(embedded(TITLES)[0].text), atol=1e-6)
    with (encoder_folder / "tokenizer.json").open("a") as tokenizer:
        tokenizer.write("\n")
    with pytest.raises(InputError, match="not the one that the release was trained with"):
        embedded(["Something new"], previous=inputs, keep=True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "has no onnx/model.onnx"),
        ({"onnx_file": "tokenizer.json"}, "does not run as a text encoder"),
        ({"onnx_file": "model.onnx", "chunk_tokens": 600}, "text.chunk_tokens"),
        ({"encoder": "tf-idf"}, "built-in choices are auto, minilm, tfidf"),
    ],
)
def test_an_unusable_encoder_is_named(embedded, encoder_folder, settings, message):
    with pytest.raises(InputError, match=message):
        embedded(TITLES, **{"encoder": str(encoder_folder), **settings})


def test_a_failed_download_names_the_choices_that_need_none(embedded, monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(TowerlineError, match=r"Could not download.*`tfidf`, `supplied`.*`none`"):
        embedded(TITLES)


def test_a_downloaded_encoder_is_found_without_the_hub(minilm_files, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: pytest.fail("asked the hub"))
    assert model_files.locate(model_files.identify(TextConfig()), "onnx/model.onnx") == minilm_files
