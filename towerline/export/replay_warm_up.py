"""A program for plain TensorFlow, with nothing of Towerline: answer the warm-up requests of SavedModels.

Each line of standard input is a folder as a JSON string. Each is answered by a line with the outputs by signature.
"""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2


def answers(folder: str) -> dict[str, dict[str, list]]:
    model = tf.saved_model.load(folder)

    def answer(record: tf.Tensor) -> tuple[str, dict[str, list]]:
        request = prediction_log_pb2.PredictionLog.FromString(record.numpy()).predict_log.request
        inputs = {name: tf.constant(tf.make_ndarray(value)) for name, value in request.inputs.items()}
        outputs = model.signatures[request.model_spec.signature_name](**inputs)
        return request.model_spec.signature_name, {name: value.numpy().tolist() for name, value in outputs.items()}

    with ThreadPoolExecutor(2) as threads:  # A signature's first call optimises its graph, on one core.
        return dict(threads.map(answer, tf.data.TFRecordDataset(f"{folder}/assets.extra/tf_serving_warmup_requests")))


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(answers(json.loads(line)), default=bytes.decode), flush=True)
    os._exit(0)  # Tearing TensorFlow down takes a second.
