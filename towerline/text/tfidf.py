"""TF-IDF reduced by SVD: an encoder that is fitted on the catalogue and downloads nothing."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from towerline.arrays.lengths import unit
from towerline.errors import InputError
from towerline.text import corpus
from towerline.text.config import TextConfig
from towerline.text.encoder import Encoder

MAX_TERMS = 20_000
MAX_FITTED_TEXTS = 30_000
_WORD = r"\w+"


def fit(texts: Sequence[str], config: TextConfig, folder: Path) -> None:
    """Fit on the distinct texts and write the encoder's folder."""
    hashes, firsts = np.unique(corpus.hashes(texts), return_index=True)
    vectorizer = TfidfVectorizer(token_pattern=_WORD, max_features=MAX_TERMS, sublinear_tf=True, dtype=np.float32)
    try:
        # The order of the hashes is a shuffle that does not depend on the order of the items.
        matrix = vectorizer.fit_transform(texts[row] for row in firsts[:MAX_FITTED_TEXTS])
    except ValueError as error:
        raise InputError(
            "`text.encoder` is `tfidf`, but no item has a word in its title or text. Map those columns, or use `none`."
        ) from error
    *_, axes = randomized_svd(matrix, min(config.tfidf_dimension, *matrix.shape), n_iter=4, random_state=0)
    projection = (axes * vectorizer.idf_).T.astype(np.float16)
    terms = json.dumps(vectorizer.get_feature_names_out().tolist())
    Encoder(
        kind="tfidf",
        name=_name(config),
        revision=hashlib.sha256(terms.encode() + projection.tobytes()).hexdigest(),
        dimension=projection.shape[1],
        max_characters=config.max_characters,
    ).write(folder)
    (folder / "terms.json").write_text(terms)
    np.save(folder / "projection.npy", projection)
    np.save(folder / "catalogue.npy", hashes)


def still_fits(folder: Path, texts: Sequence[str], config: TextConfig) -> bool:
    """Whether an earlier encoder has these settings and was fitted on a catalogue with most of these texts.

    A new fit turns the axes, which costs the towers their warm start, so it waits until the words have moved on.
    """
    earlier = Encoder.read(folder)
    if (earlier.kind, earlier.name, earlier.max_characters) != ("tfidf", _name(config), config.max_characters):
        return False
    return bool(np.isin(np.unique(corpus.hashes(texts)), np.load(folder / "catalogue.npy")).mean() >= 0.8)


def embed(folder: Path, texts: Sequence[str]) -> np.ndarray:
    terms = json.loads((folder / "terms.json").read_text())
    counts = CountVectorizer(token_pattern=_WORD, vocabulary=terms, dtype=np.float32).transform(texts)
    counts.data = 1 + np.log(counts.data)
    return unit(counts @ np.load(folder / "projection.npy").astype(np.float32))


def _name(config: TextConfig) -> str:
    return f"tfidf-{config.tfidf_dimension}"
