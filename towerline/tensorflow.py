"""The one place that imports TensorFlow, since its settings must be in the environment first."""

import gc
import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"  # TFRS refuses to import without it.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

# The import makes a million objects that live for good, and collecting among them costs each step over a second.
gc.disable()
try:
    import tensorflow as tf
finally:
    gc.freeze()
    gc.enable()

__all__ = ["tf"]
