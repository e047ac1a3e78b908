"""Small JSON documents that several processes change at once."""

from collections.abc import Callable
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from towerline.storage.store import StorageError, Store

Document = TypeVar("Document", bound=BaseModel)
_ATTEMPTS = 50


class UnreadableError(StorageError):
    """A stored document is not what it should be."""


def load(store: Store, key: str, kind: type[Document]) -> tuple[Document | None, str | None]:
    """The document and its token for `Store.swap`, or None twice."""
    found = store.get(key)
    if found is None:
        return None, None
    try:
        return kind.model_validate_json(found.data), found.token
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"{part}: " for part in problem["loc"])
        raise UnreadableError(f"{store.locate(key)} cannot be read ({place}{problem['msg']})") from None


def encode(document: BaseModel) -> bytes:
    return document.model_dump_json(indent=2).encode() + b"\n"


def update(store: Store, key: str, kind: type[Document], change: Callable[[Document | None], Document]) -> Document:
    """Store `change(document)`, starting over if someone else wrote in between. `change` must be safe to repeat."""
    for _ in range(_ATTEMPTS):
        old, token = load(store, key, kind)
        new = change(old)
        if new == old or store.swap(key, encode(new), token):
            return new
    raise StorageError(f"{store.locate(key)} kept changing while it was being updated: try again")
