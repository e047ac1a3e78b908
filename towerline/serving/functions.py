"""A SavedModel's signatures as functions from arrays to arrays, and the threads that they run on."""

import contextlib
import os
from collections.abc import Mapping

import numpy as np

from towerline.graph.signatures import CALLS_AT_ONCE, Signature
from towerline.runtime.tensorflow import tf


def share_cores() -> None:
    """Give an operation its share of the cores, unless the process has chosen already or has used TensorFlow."""
    if "TF_NUM_INTRAOP_THREADS" in os.environ or tf.config.threading.get_intra_op_parallelism_threads():
        return
    with contextlib.suppress(RuntimeError):
        tf.config.threading.set_intra_op_parallelism_threads(max(1, (os.cpu_count() or 1) // CALLS_AT_ONCE))


class Function:
    """Goes past TensorFlow's matching of arguments in Python, which takes as long as the user tower does."""

    def __init__(self, loaded: tf.types.experimental.ConcreteFunction, signature: Signature) -> None:
        self._run = loaded.inference_fn.call_flat
        self._held = [getattr(each, "handle", each) for each in loaded.captured_inputs]
        _, inputs = loaded.structured_input_signature
        self._absent = {name: tf.constant(signature.inputs[name].absent()) for name in sorted(inputs)}
        self._outputs = sorted(loaded.structured_outputs)

    def __call__(self, inputs: Mapping[str, np.ndarray | tf.Tensor]) -> dict[str, np.ndarray]:
        """Inputs that are left out take their defaults."""
        given = {name: tf.convert_to_tensor(value, self._absent[name].dtype) for name, value in inputs.items()}
        outputs = self._run(*(self._absent | given).values(), *self._held)
        return {name: tensor.numpy() for name, tensor in zip(self._outputs, outputs, strict=True)}
