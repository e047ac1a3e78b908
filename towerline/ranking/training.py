"""Fitting the ranker: a softmax over each list, and cross-entropy on the soft labels of what was observed."""

import time

import numpy as np

from towerline.learning.adam import Adam
from towerline.learning.record import Record
from towerline.ranking.lists import Lists
from towerline.ranking.model import Ranker
from towerline.runtime.tensorflow import tf
from towerline.runtime.threads import overlapped

_BATCH = 64
_EPOCHS = 8
_LEAST_STEPS = 60  # In an epoch.
_RATE = 0.008
_LABELS_SHARE = 0.05
_HELD_OUT = 10  # One user in so many.


def train(ranker: Ranker, lists: Lists, used: np.ndarray, *, listwise: bool, random: np.random.Generator) -> Record:
    """Learn from the `used` signals. Keeps the weights' average over an epoch, from when held-out users did best."""
    began = time.perf_counter()
    useful = (lists.gain if listwise else lists.confidence).any(axis=1)
    held_out = (lists.user % _HELD_OUT == 0) & (useful.sum() > 100)
    fitted, checked = np.flatnonzero(useful & ~held_out), np.flatnonzero(useful & held_out)
    steps = max(len(fitted) // _BATCH, _LEAST_STEPS)
    sample = lists[random.permutation(len(lists.user))[:1_000]]
    real = sample.signals[sample.log_share > -1].astype(np.float32)
    spread = real.std(axis=0)
    ranker.centre.assign(real.mean(axis=0))
    ranker.scale.assign(np.where(used & (spread > 1e-3), 1 / np.maximum(spread, 0.05), 0))
    calibration = tf.Variable([1.0, 0.0])  # From a score to the odds of a label.
    variables = [*ranker.parameters.trainable(), calibration]
    averages = [tf.Variable(variable) for variable in variables]
    adam = Adam(variables, _weight_decay(len(lists.user)))

    def loss(
        signals: tf.Tensor, log_share: tf.Tensor, gain: tf.Tensor, label: tf.Tensor, confidence: tf.Tensor
    ) -> tf.Tensor:
        def of(scores: tf.Tensor) -> tf.Tensor:
            log_chance = tf.nn.log_softmax(scores + log_share)
            odds = calibration[0] * (log_chance - log_share + 5) + calibration[1]
            errors = tf.reduce_sum(confidence * tf.nn.sigmoid_cross_entropy_with_logits(label, odds), 1)
            of_labels = tf.reduce_mean(errors / (tf.reduce_sum(confidence, 1) + 1))
            return _LABELS_SHARE * of_labels - tf.reduce_sum(gain * log_chance) / _BATCH if listwise else of_labels

        linear, network = ranker.terms(tf.cast(signals, tf.float32))
        return (of(linear) + of(tf.stop_gradient(linear) + network)) / 2

    @tf.function(jit_compile=True, autograph=False)
    def step(*batch: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            value = loss(*batch)
        adam.step(tf.constant(_RATE), variables, tape.gradient(value, variables))
        for average, variable in zip(averages, variables, strict=True):
            average.assign_add((variable - average) / steps)
        return value

    measure = tf.function(loss, autograph=False)

    def batches(which: np.ndarray, count: int) -> list[np.ndarray]:
        return list(np.resize(random.permutation(which), (count, _BATCH)))

    def columns(which: np.ndarray) -> list[tf.Tensor]:
        whole = lists.signals, lists.log_share, lists.gain, lists.label, lists.confidence
        return [tf.constant(each[which]) for each in whole]

    record = Record()
    if not len(fitted):
        return record
    checks = batches(checked, -(-len(checked) // _BATCH))
    best, best_values = np.inf, ranker.parameters.values()
    for epoch in range(1, _EPOCHS + 1):
        losses = [*overlapped(lambda batch: step(*batch), map(columns, batches(fitted, steps)))]
        reached = [variable.numpy() for variable in variables]
        _assign(variables, averages)
        held_out_loss = float(np.mean([measure(*columns(which)) for which in checks])) if checks else None
        record.add(epoch, float(np.mean(losses)), held_out_loss)
        if held_out_loss is not None and held_out_loss >= best:
            break
        best, best_values = held_out_loss or np.inf, ranker.parameters.values()
        _assign(variables, reached)
    ranker.parameters.assign(best_values)
    record.seconds = time.perf_counter() - began
    record.events_per_second = len(record.epochs) * steps * _BATCH / record.seconds
    return record


def reliance(ranker: Ranker, lists: Lists, random: np.random.Generator) -> dict[str, float]:
    """Each group's share of the differences in score between the candidates of a list."""
    sample = lists[random.permutation(len(lists.user))[:50]]
    _, parts = ranker.contributions(tf.constant(sample.signals.reshape(-1, len(ranker.signals)), tf.float32))
    parts = np.ma.array(parts.numpy().reshape(*sample.gain.shape, -1))
    parts[sample.log_share < -1] = np.ma.masked
    spread = parts.std(axis=1).mean(axis=0).filled(0)
    return {
        group: float(each / spread.sum()) for group, each in zip(ranker.groups(), spread, strict=True) if each > 1e-6
    }


def _weight_decay(lists: int) -> float:
    """It spares the plain linear weights, so that with few lists the ranker is little more than those."""
    return float(np.clip(2 * (3_000 / lists) ** 3, 0.05, 3))


def _assign(variables: list[tf.Variable], values: list) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
