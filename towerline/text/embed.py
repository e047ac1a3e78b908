"""The text step: choose the encoder, then give every item a vector."""

import shutil
from pathlib import Path

from towerline.errors import InputError
from towerline.runtime.beam_config import BeamConfig
from towerline.text import corpus, model_files, supplied, vectors
from towerline.text.config import TextConfig
from towerline.text.encoder import Encoder


def run(
    snapshot: Path,
    output: Path,
    config: TextConfig,
    beam: BeamConfig,
    *,
    previous: Path | None = None,
    keep_encoder: bool = False,
) -> dict[str, float]:
    """Write `encoder/` and the vectors. Text that `previous`, an earlier output, has embedded is not embedded again.

    With `keep_encoder` the encoder is `previous`'s whatever the config says, so that trained weights stay valid.
    """
    folder = output / "encoder"
    earlier = previous / "encoder" if previous else None
    if not keep_encoder:
        _choose(snapshot, config, earlier, folder)
    elif earlier:
        shutil.copytree(earlier, folder, dirs_exist_ok=True)
    else:
        raise ValueError("keep_encoder needs a previous output to take the encoder from")
    embedded = vectors.compute(folder, snapshot, [previous] if previous else [], beam, config.shard_texts)
    embedded.write(output)
    return {
        "items": float(len(embedded.vectors)),
        "items_with_vector": float(embedded.vectors.any(axis=1).sum()),
        "texts_embedded": float(embedded.new_texts),
        "dimension": float(embedded.vectors.shape[1]),
    }


def _choose(snapshot: Path, config: TextConfig, earlier: Path | None, folder: Path) -> None:
    """Write the folder of the encoder that the config and the items call for."""
    if config.encoder in ("auto", "supplied") and (width := supplied.dimension(snapshot)):
        Encoder(kind="supplied", name="supplied", revision=config.revision or "", dimension=width).write(folder)
    elif config.encoder == "supplied":
        raise InputError(
            "`text.encoder` is `supplied`, but no item has an embedding. "
            "Add that column or a table of chunks, or choose another encoder."
        )
    elif config.encoder == "none" or (config.encoder == "auto" and not any(corpus.read(snapshot, 1))):
        Encoder(kind="none", name="none").write(folder)
    elif config.encoder == "tfidf":
        from towerline.text import tfidf

        texts = corpus.read(snapshot, config.max_characters)
        if earlier and tfidf.still_fits(earlier, texts, config):
            shutil.copytree(earlier, folder, dirs_exist_ok=True)
        else:
            tfidf.fit(texts, config, folder)
    else:
        _with_dimension(model_files.identify(config), Encoder.read(earlier) if earlier else None).write(folder)


def _with_dimension(encoder: Encoder, earlier: Encoder | None) -> Encoder:
    """Loads the model only if it is not the earlier one."""
    if earlier and earlier.model_copy(update={"dimension": 0}) == encoder:
        return earlier
    from towerline.text import transformer

    return encoder.model_copy(update={"dimension": transformer.load(encoder).dimension})
