"""Keeping large imports out of the garbage collector's way."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def lasting() -> Iterator[None]:
    """For an import that makes a million objects which live for good. Collecting among them costs a step a second."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
