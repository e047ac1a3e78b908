"""The one place that imports TensorFlow, since its settings must be in the environment first."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from towerline.runtime.garbage import lasting

os.environ["TF_USE_LEGACY_KERAS"] = "1"  # TFRS refuses to import without it.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Reuse tensors' memory. Otherwise each large one is mapped afresh, which takes longer than computing it.
os.environ.setdefault("TF_CPU_ALLOCATOR_USE_BFC", "true")


@contextlib.contextmanager
def _silenced() -> Iterator[None]:
    """TensorFlow announces a missing GPU on standard error before it reads its log level."""
    stderr = os.dup(2)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)


with _silenced(), lasting():
    import tensorflow as tf

__all__ = ["tf"]
