"""The one place that imports TensorFlow, since its settings must be in the environment first."""

import os

os.environ["TF_USE_LEGACY_KERAS"] = "1"  # TFRS refuses to import without it.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import tensorflow as tf

__all__ = ["tf"]
