"""Writing signatures as a SavedModel, with defaults for every input and warm-up requests for TensorFlow Serving."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from towerline.graph.signatures import Signature
from towerline.runtime.tensorflow import tf

# isort: split
from tensorflow_serving.apis import prediction_log_pb2

WARM_UP = "assets.extra/tf_serving_warmup_requests"


def traced(surfaces: object, signatures: Mapping[str, Signature]) -> dict[str, Callable]:
    """The method of each signature's name, as a function of named tensors with defaults."""
    return {name: _traced(name, getattr(surfaces, name), signature) for name, signature in signatures.items()}


def write(folder: Path, functions: Mapping[str, Callable], tracked: list[object]) -> None:
    """Besides being signatures, the functions are methods of the loaded model, where inputs may be left out."""
    root = tf.Module()
    root.parts = tracked
    for name, function in functions.items():
        setattr(root, name, function)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, str(folder), dict(functions), options)


def write_warm_up(folder: Path, signatures: Mapping[str, Signature], given: Mapping[str, np.ndarray]) -> None:
    """One request a signature, with those of the `given` inputs that it takes."""
    (folder / WARM_UP).parent.mkdir(exist_ok=True)
    with tf.io.TFRecordWriter(str(folder / WARM_UP)) as writer:
        for name, signature in signatures.items():
            record = prediction_log_pb2.PredictionLog()
            request = record.predict_log.request
            request.model_spec.signature_name = name
            for key, spec in signature.inputs.items():
                request.inputs[key].CopyFrom(tf.make_tensor_proto(given.get(key, spec.absent())))
            writer.write(record.SerializeToString())


def _traced(name: str, method: Callable, signature: Signature) -> Callable:
    def function(*values: tf.Tensor) -> dict[str, tf.Tensor]:
        return method(dict(zip(signature.inputs, values, strict=True)))

    defaults = {key: tf.constant(spec.absent()) for key, spec in signature.inputs.items()}
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    function.__name__ = name
    function.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [inspect.Parameter(key, kind, default=value) for key, value in defaults.items()]
    )
    specs = [tf.TensorSpec([None] * value.shape.rank, value.dtype, key) for key, value in defaults.items()]
    return tf.function(function, input_signature=specs, autograph=False)
