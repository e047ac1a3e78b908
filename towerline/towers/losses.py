"""The losses of the presets, on TFRS's retrieval and ranking tasks. Each gives a weighted sum and the weight."""

from collections.abc import Callable
from typing import NamedTuple

from towerline.runtime.tensorflow import tf

# isort: split
import tensorflow_recommenders as tfrs

_MASKED = -1e4
_FEED_SHARE = 1.0


class Outputs(NamedTuple):
    """User vectors after each step [steps, width], the batch's item vectors [items, width], and the logit scale."""

    feed: tf.Tensor
    next: tf.Tensor
    items: tf.Tensor
    scale: tf.Tensor


Batch = dict[str, tf.Tensor]
Loss = Callable[[Outputs, Batch], tuple[tf.Tensor, tf.Tensor]]


class SharedNegatives(tfrs.tasks.Retrieval):
    """Retrieval against a few negatives that all queries share, in place of every other query's positive.

    Candidates are each query's positive, in order, and then the negatives. The mask is [queries, negatives].
    """

    def call(
        self,
        query_embeddings: tf.Tensor,
        candidate_embeddings: tf.Tensor,
        sample_weight: tf.Tensor,
        candidate_sampling_probability: tf.Tensor,
        candidate_ids: tf.Tensor,
        score_mask: tf.Tensor,
    ) -> tf.Tensor:
        queries = query_embeddings.shape[0]
        log_q = tf.math.log(candidate_sampling_probability[queries:])
        positive = tf.reduce_sum(query_embeddings * candidate_embeddings[:queries], 1)
        negative = tf.matmul(query_embeddings, candidate_embeddings[queries:], transpose_b=True) - log_q
        allowed = score_mask & (candidate_ids[:queries, None] != candidate_ids[queries:])
        # The positive is there for certain, so only the negatives take the logQ correction.
        rest = tf.reduce_logsumexp(tf.where(allowed, negative, _MASKED), 1)
        return tf.reduce_sum(sample_weight * tf.nn.softplus(rest - positive))


def _flat(values: tf.Tensor) -> tf.Tensor:
    return tf.reshape(values, [-1])


def shared() -> Loss:
    task = SharedNegatives()

    def loss(out: Outputs, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        def of_head(head: str, owner: tf.Tensor, step: tf.Tensor, day: tf.Tensor) -> tf.Tensor:
            ids = tf.concat([_flat(batch[head]), batch["negatives"]], 0)
            # An item that the user has seen, or that did not exist yet, is no negative.
            possible = (tf.gather(batch["sighted"], owner) > step[:, None]) & (batch["published"] <= day[:, None])
            return task(
                getattr(out, head),
                tf.gather(out.items, ids),
                sample_weight=_flat(batch[f"{head}_weight"]),
                candidate_sampling_probability=tf.gather(batch["chance"], ids),
                candidate_ids=ids,
                score_mask=possible,
            )

        owner, step, at = _flat(batch["owner"]), _flat(batch["step"]), batch["feed_at"]
        of_feed = of_head("feed", tf.gather(owner, at), tf.gather(step, at), batch["feed_day"])
        total = of_head("next", owner, step, _flat(batch["asked"])) + _FEED_SHARE * of_feed
        return total, tf.reduce_sum(batch["next_weight"]) + _FEED_SHARE * tf.reduce_sum(batch["feed_weight"])

    return loss


def in_batch(*, contrastive: bool = False) -> Loss:
    """Softmax over the other users' positives. `contrastive` adds a learned temperature and ignored impressions."""
    task = tf.function(tfrs.tasks.Retrieval())  # It needs AutoGraph, which the training step turns off.

    def loss(out: Outputs, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        ids, owner, weight = _flat(batch["next"]), _flat(batch["owner"]), _flat(batch["next_weight"])
        own = tf.eye(ids.shape[0], dtype=tf.bool)
        mask = own | ((owner[:, None] != owner) & (ids[:, None] != ids) & (weight > 0))
        chance = tf.gather(batch["chance"], ids)
        if "ignored" in batch:
            ignored = _flat(batch["ignored"])
            beside = tf.repeat(own, batch["ignored"].shape[-1], axis=1) & (ignored > 0) & (ids[:, None] != ignored)
            mask = tf.concat([mask, beside], 1)
            chance = tf.concat([chance, tf.repeat(chance, batch["ignored"].shape[-1])], 0)
            ids = tf.concat([ids, ignored], 0)
        total = task(
            out.next * out.scale if contrastive else out.next,
            tf.gather(out.items, ids),
            sample_weight=weight,
            candidate_sampling_probability=chance,
            score_mask=mask,
        )
        return total, tf.reduce_sum(weight)

    return loss


def squared() -> Loss:
    """Ratings from the bottom of the scale to the top, as dot products from -1 to 1."""
    task = tfrs.tasks.Ranking(tf.keras.losses.MeanSquaredError(reduction="sum"))

    def loss(out: Outputs, batch: Batch) -> tuple[tf.Tensor, tf.Tensor]:
        predicted = tf.reduce_sum(out.next * tf.gather(out.items, _flat(batch["next"])), 1, keepdims=True)
        weight = _flat(batch["next_weight"])
        return task(_flat(batch["next_label"])[:, None] * 2 - 1, predicted, sample_weight=weight), tf.reduce_sum(weight)

    return loss


LOSSES: dict[str, Callable[[], Loss]] = {
    "shared": shared,
    "in_batch": in_batch,
    "contrastive": lambda: in_batch(contrastive=True),
    "squared": squared,
}
