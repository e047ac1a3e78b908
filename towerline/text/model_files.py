"""Finds an ONNX encoder's files: in a folder, in the Hugging Face cache, or by downloading them into that cache."""

import hashlib
import logging
from pathlib import Path

from towerline.errors import InputError, TowerlineError
from towerline.text.config import MINILM, MINILM_REVISION, TextConfig
from towerline.text.encoder import Chunking, Encoder

TOKENIZER = "tokenizer.json"
_WITHOUT_DOWNLOAD = (
    "These choices of `text.encoder` need no download: `tfidf`, `supplied` (vectors in the items table), `none`, "
    "or a folder that holds an ONNX encoder."
)


def identify(config: TextConfig) -> Encoder:
    """The encoder that the config names, at an exact revision. Its dimension is not known yet."""
    name = MINILM if config.encoder in ("auto", "minilm") else config.encoder
    chunking = Chunking(**config.model_dump(include=set(Chunking.model_fields)))
    shared = {"max_characters": config.max_characters, "chunking": chunking}
    if name.startswith(("/", ".", "~")) or Path(name).is_dir():
        folder = Path(name).expanduser().resolve()
        return Encoder(kind="folder", name=str(folder), revision=_digest(folder, config.onnx_file), **shared)
    if "/" not in name:
        raise InputError(
            f"`text.encoder` is {name!r}, which is not a folder or a hub name such as {MINILM}. "
            "The built-in choices are auto, minilm, tfidf, supplied and none."
        )
    revision = config.revision or (MINILM_REVISION if name == MINILM else "main")
    # The cache keeps a repository's files in a folder that is named after their commit.
    return Encoder(kind="hub", name=name, revision=_fetch(name, revision, TOKENIZER).parent.name, **shared)


def locate(encoder: Encoder, onnx_file: str) -> tuple[Path, Path]:
    """The model and the tokenizer, at the recorded revision."""
    if encoder.kind == "hub":
        return _fetch(encoder.name, encoder.revision, onnx_file), _fetch(encoder.name, encoder.revision, TOKENIZER)
    folder = Path(encoder.name)
    if _digest(folder, onnx_file) != encoder.revision:
        raise InputError(
            f"The text encoder in {folder} is not the one that the release was trained with. "
            "Put the earlier files back, or train with `towerline run`."
        )
    return folder / onnx_file, folder / TOKENIZER


def _fetch(name: str, revision: str, file: str) -> Path:
    import huggingface_hub

    # `hf_hub_download` may call the hub even for a file that it has.
    cached = huggingface_hub.try_to_load_from_cache(name, file, revision=revision)
    if isinstance(cached, str):
        return Path(cached)
    logging.getLogger("towerline.progress").info("downloading %s", name)
    try:
        return Path(huggingface_hub.hf_hub_download(name, file, revision=revision))
    except Exception as error:  # The hub's client lets through the errors of its HTTP library and of the disk.
        cause = str(error).strip().partition("\n")[0]
        raise TowerlineError(
            f"Could not download {file} of the text encoder {name} ({cause}). {_WITHOUT_DOWNLOAD}"
        ) from error


def _digest(folder: Path, onnx_file: str) -> str:
    digest = hashlib.sha256()
    for file in (onnx_file, TOKENIZER):
        if not (folder / file).is_file():
            raise InputError(
                f"The text encoder's folder {folder} has no {file}. It needs {TOKENIZER} and the model that "
                "`text.onnx_file` names."
            )
        with (folder / file).open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()
