"""The record of an encoder. Vectors are comparable exactly when their encoders' records are equal."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict


class Chunking(BaseModel):
    """How an ONNX model is run over a text."""

    model_config = ConfigDict(frozen=True)

    onnx_file: str
    pooling: Literal["mean", "first"]
    chunk_tokens: int
    overlap_tokens: int


class Encoder(BaseModel):
    """The content of `encoder.json`."""

    model_config = ConfigDict(frozen=True)

    kind: Literal["hub", "folder", "tfidf", "supplied", "none"]
    name: str
    revision: str = ""
    dimension: int = 0
    max_characters: int = 0
    chunking: Chunking | None = None

    @classmethod
    def read(cls, folder: Path) -> "Encoder":
        return cls.model_validate_json((folder / "encoder.json").read_bytes())

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "encoder.json").write_text(self.model_dump_json(indent=2))
