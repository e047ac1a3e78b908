"""The training step, compiled with XLA. It runs on a GPU where TensorFlow finds one."""

import itertools
from collections.abc import Iterable

import numpy as np

from towerline.features import encoded
from towerline.learning.adam import Adam
from towerline.runtime.tensorflow import tf
from towerline.runtime.threads import overlapped
from towerline.towers import losses
from towerline.towers.batches import Batch
from towerline.towers.encoders import Histories, ItemBatch
from towerline.towers.model import Towers

_STEP_COLUMNS = ("owner", "start", "kind", "label", "positive", "count", "gap", "day", "asked")


class Trainer:
    """Takes steps on the towers, and measures their loss."""

    def __init__(
        self,
        towers: Towers,
        items: encoded.Items,
        users: encoded.Users,
        user_ids: np.ndarray,
        dropout: float,
        seed: int,
    ) -> None:
        self._towers, self._dropout, preset = towers, dropout, towers.preset
        self._loss = losses.LOSSES[preset.loss]()
        self._adam = Adam([*towers.shared.trainable(), *towers.ids.trainable()], preset.weight_decay)
        kept = np.random.default_rng(seed).random((2 * preset.batch, preset.width)) >= dropout
        tables = vars(items) | {
            "row": items.row * ("id" in preset.item),
            "user_row": towers.transform.apply("user", user_ids) * ("id" in preset.user),
            "user_tokens": np.concatenate([users.attributes, users.interests], 1),
            "age": users.age,
            "standard_age": towers.transform.apply("age", users.age),
            # Drawing dropout masks would take a fifth of a step, so each is a random stretch of this one.
            "kept": (kept / (1 - dropout)).astype(np.float32),
        }
        self._tables = {name: tf.Variable(values, trainable=False) for name, values in tables.items()}
        self._train = tf.function(self._step, jit_compile=True, autograph=False)
        self._measure = tf.function(lambda batch: self._forward(batch, training=False)[0], autograph=False)

    def train(self, batches: Iterable[Batch], rates: Iterable[float]) -> float:
        """One step for each batch while rates last; the mean loss."""
        given = (
            ({name: tf.constant(values) for name, values in batch.items()}, tf.constant(rate, tf.float32))
            for rate, batch in zip(rates, batches, strict=False)
        )
        return _mean([*overlapped(lambda step: self._train(*step), given)])

    def measure(self, batches: Iterable[Batch]) -> float:
        return _mean([self._measure(batch) for batch in batches])

    def _step(self, batch: losses.Batch, rate: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        variables = self._towers.shared.trainable()
        with tf.GradientTape() as tape:
            (total, weight), touched = self._forward(batch, training=True, tape=tape)
            loss = total / tf.maximum(weight, 1.0)
        gradients, of_rows = tape.gradient(loss, (variables, [values for _, _, values in touched]))
        updates = [(table, rows, gradient) for (table, rows, _), gradient in zip(touched, of_rows, strict=True)]
        self._adam.step(rate, variables, gradients, updates)
        return total, weight

    def _forward(
        self, batch: losses.Batch, *, training: bool, tape: tf.GradientTape | None = None
    ) -> tuple[tuple[tf.Tensor, tf.Tensor], list[tuple[tf.Variable, tf.Tensor, tf.Tensor]]]:
        towers, width = self._towers, self._towers.preset.width

        def of(side: str, *names: str) -> list[tf.Tensor]:
            return [tf.gather(self._tables[name].value(), batch[side]) for name in names]

        item_rows, *item_features = of("items", "row", "tokens", "categories", "text", "rating")
        user_rows, tokens, age, standard_age = of("users", "user_row", "user_tokens", "age", "standard_age")
        user_rows *= tf.cast(batch["with_id"], tf.int32)
        touched = [
            (table, rows, tf.stop_gradient(tf.gather(table.value(), rows)))
            for table, rows in ((towers.item_ids, item_rows), (towers.user_ids, user_rows))
        ]
        if tape:
            tape.watch([values for _, _, values in touched])
        described = ItemBatch(touched[0][2], *item_features)
        items = towers.items(described) * tf.cast(batch["items"] > 0, tf.float32)[:, None]
        histories = Histories(
            touched[1][2],
            tokens,
            age,
            standard_age,
            vector=tf.gather(items, batch["item"]),
            categories=tf.gather(described.categories, batch["item"]),
            **{name: batch[name] for name in _STEP_COLUMNS},
        )
        draws = itertools.count()

        def drop(x: tf.Tensor) -> tf.Tensor:
            # Not a slice, whose start XLA would take as a constant and compile anew for each batch.
            stretch = batch["noise"][next(draws)] + tf.range(x.shape[0] * x.shape[1])
            return x * tf.reshape(tf.gather(self._tables["kept"].value(), stretch), x.shape)

        trunk = tf.reshape(towers.trunk(histories, drop if training and self._dropout else tf.identity), [-1, width])
        feed = towers.feed(tf.gather(trunk, batch["feed_at"]), batch["later"]) if "feed" in batch else trunk
        if training:
            towers.typical.assign_add(0.02 * (tf.stop_gradient(tf.reduce_mean(feed, 0)) - towers.typical))
        scale = tf.exp(tf.minimum(towers.log_scale, np.log(100)))
        following = towers.next(trunk, tf.reshape(batch["next_disliked"], [-1]) if "next_disliked" in batch else None)
        return self._loss(losses.Outputs(feed, following, items, scale), batch), touched


def _mean(sums: list[tuple[tf.Tensor, tf.Tensor]]) -> float:
    total, weight = np.sum(np.array(sums, np.float64).reshape(-1, 2), axis=0)
    return float(total / max(weight, 1e-9))
