"""The `text` section of the config."""

from typing import Literal, Self

from pydantic import Field, model_validator

from towerline.settings import Section

MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"


class TextConfig(Section):
    """How an item's title and text become a vector."""

    encoder: str = "auto"
    """`auto` (supplied vectors if the items have any, `none` if they have no text, otherwise MiniLM), `minilm`,
    `tfidf`, `supplied`, `none`, or an ONNX encoder: its name on the Hugging Face hub, or its folder."""

    revision: str | None = None
    """The commit of a hub encoder. For supplied vectors, any label: change it when their model changes."""

    onnx_file: str = "onnx/model.onnx"
    """Where the model is inside the encoder's repository or folder, which also holds `tokenizer.json`."""

    pooling: Literal["mean", "first"] = "mean"
    """How an ONNX encoder's token vectors become a chunk's vector, unless the model pools them itself."""

    chunk_tokens: int = Field(default=256, ge=16, le=8192)
    """The longest chunk, special tokens included."""

    overlap_tokens: int = Field(default=32, ge=0)
    """Tokens that neighbouring chunks share: at most half a chunk."""

    max_characters: int = Field(default=10_000, ge=1, le=1_000_000)
    """Only this much of an item's title and text is embedded."""

    tfidf_dimension: int = Field(default=128, ge=1, le=1024)
    """The length of TF-IDF vectors. A tiny catalogue gives shorter ones."""

    shard_texts: int = Field(default=4096, ge=1)
    """Texts in one unit of Beam's work. A single shard is embedded without starting Beam."""

    @model_validator(mode="after")
    def _chunks_advance(self) -> Self:
        if 2 * self.overlap_tokens > self.chunk_tokens:
            raise ValueError(f"overlap_tokens must be at most half of chunk_tokens ({self.chunk_tokens})")
        return self
