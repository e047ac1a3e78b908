"""The one place that imports TensorFlow, since its settings must be in the environment first."""

import contextlib
import gc
import os
from collections.abc import Iterator
from pathlib import Path

os.environ["TF_USE_LEGACY_KERAS"] = "1"  # TFRS refuses to import without it.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


@contextlib.contextmanager
def _importing() -> Iterator[None]:
    """TensorFlow announces a missing GPU on standard error before it reads its log level, so that is closed off.

    The import also makes a million objects that live for good, and collecting among them costs each step a second.
    """
    stderr = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        os.dup2(stderr, 2)
        os.close(stderr)


with _importing():
    import tensorflow as tf

__all__ = ["tf"]
