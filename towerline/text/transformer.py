"""Runs a transformer encoder over chunks of text on ONNX Runtime."""

import functools
import os
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer

from towerline.arrays.lengths import unit
from towerline.errors import InputError
from towerline.text import model_files, pooling
from towerline.text.encoder import Encoder

# ONNX Runtime reports usage to its maker unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

BATCH_TOKENS = 1024


class Transformer:
    """An ONNX model with its tokenizer."""

    def __init__(self, encoder: Encoder) -> None:
        assert encoder.chunking is not None
        self._chunking = encoder.chunking
        model, tokenizer = model_files.locate(encoder, self._chunking.onnx_file)
        options = onnxruntime.SessionOptions()
        # Spinning threads starve each other when several Beam workers share a machine.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._tokenizer = Tokenizer.from_file(str(tokenizer)).compile()
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
            self._inputs = [given.name for given in self._session.get_inputs()]
            outputs = [output.name for output in self._session.get_outputs()]
            self._output = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
            self._opening, self._closing = self._special_tokens()
            # A chunk of full length shows now, not hours into a catalogue, whether the model takes one.
            self.dimension = self._run(np.zeros((1, self._chunking.chunk_tokens), np.int64)).shape[1]
        except Exception as error:  # Neither library has a common base for its errors.
            raise InputError(
                f"{model} does not run as a text encoder ({str(error).strip()}). It needs a {tokenizer.name} beside "
                "it, the inputs of a BERT-style model, and room for `text.chunk_tokens` tokens."
            ) from error

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors [texts, dimension]."""
        size = self._chunking.chunk_tokens - len(self._opening) - len(self._closing)
        encodings = self._tokenizer.encode_batch(
            list(texts), add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )
        tokens = [np.array(encoding.ids, np.int32) for encoding in encodings]
        chunks = [
            (owner, start, end)
            for owner, ids in enumerate(tokens)
            for start, end in pooling.spans(len(ids), size, self._chunking.overlap_tokens)
        ]
        owners, starts, ends = np.array(chunks, np.int64).reshape(-1, 3).T
        vectors = np.empty((len(chunks), self.dimension), np.float32)
        # A batch holds chunks of one length: no work goes into padding, and no vector depends on its neighbours.
        for length in np.unique(ends - starts):
            rows = np.flatnonzero(ends - starts == length)
            step = max(1, BATCH_TOKENS // length)
            for batch in np.split(rows, range(step, len(rows), step)):
                ids = [[*self._opening, *tokens[owners[i]][starts[i] : ends[i]], *self._closing] for i in batch]
                vectors[batch] = self._run(np.array(ids, np.int64))
        return pooling.pool(vectors, owners, starts, ends, len(texts))

    def _run(self, ids: np.ndarray) -> np.ndarray:
        offered = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        (result,) = self._session.run([self._output], {name: offered[name] for name in self._inputs})
        if result.ndim == 3:
            result = result.mean(axis=1) if self._chunking.pooling == "mean" else result[:, 0]
        return unit(result)

    def _special_tokens(self) -> tuple[list[int], list[int]]:
        """The tokens that this tokenizer puts before and after a text."""
        wrapped, bare = (
            list(self._tokenizer.encode("a", add_special_tokens=special, padding=None, truncation=None).ids)
            for special in (True, False)
        )
        start = wrapped.index(bare[0])
        return wrapped[:start], wrapped[start + len(bare) :]


def load(encoder: Encoder) -> Transformer:
    """The encoder's model, loaded once a process."""
    return _load(encoder.model_copy(update={"dimension": 0}))


_load = functools.lru_cache(maxsize=1)(Transformer)
