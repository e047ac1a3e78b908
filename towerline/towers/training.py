"""How long the towers train: from the start until held-out users stop improving, or onward over new events."""

import itertools
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from towerline.content import fit as content
from towerline.features import encoded
from towerline.inputs import Inputs
from towerline.learning.record import Record
from towerline.state.log import Log
from towerline.towers.batches import Batch, Batches
from towerline.towers.examples import examples
from towerline.towers.model import STEPS, Towers
from towerline.towers.trainer import Trainer
from towerline.weights import Card

_EPOCHS, _LEAST_STEPS = (12, 40), 600  # A small log gets more epochs, to make up the steps.
_MOST_EVENTS = 5_500_000  # Over all epochs: about a minute on two cores.
_WARM_UP = 30
_ROUND = 30, 300  # Steps between two looks at the held-out users: an epoch, within these bounds.
_HELD_OUT_USERS, _HELD_OUT_BATCHES = 300, 8
_LEAST_GAIN, _PATIENCE = 0.001, 2  # Epochs. While the rate is high, the loss can stall for a part of one.
_COOL_DOWN = 0.3
_ONWARD_PASSES, _ONWARD_RATE = 3, 0.3


def narrow_text(weights: Path, inputs: Inputs) -> np.ndarray:
    return content.narrow(weights, content.text_vectors(weights, inputs))


def _rates(steps: int) -> np.ndarray:
    """Shares of the peak learning rate: a short rise, then a straight fall."""
    ramp = np.arange(1, steps + 1)
    return np.minimum(ramp / min(_WARM_UP, steps / 4 + 1), 1) * (1 - ramp / (steps + 1))


class Training:
    """One fit of `towers` on the log before `until`."""

    def __init__(self, towers: Towers, log: Log, text: np.ndarray, card: Card, until: float, seed: int) -> None:
        assert card.horizon
        self._began = time.perf_counter()
        self._towers, preset = towers, towers.preset
        self._examples = examples(
            log, until, card.horizon.total_seconds(), card.repeats, labelled=preset.loss == "squared"
        )
        self._batches = Batches(log, self._examples, preset, until, card.repeats, seed)
        items = encoded.items(log, towers.transform, towers.vocabularies["category"], text, until)
        # A long log runs out of time before it overfits, and dropout would only slow its learning.
        dropout = preset.dropout if len(self._examples.user) * _EPOCHS[0] < _MOST_EVENTS else 0
        users = encoded.users(log.users_at(until), len(log.user_ids), towers.transform)
        self._trainer = Trainer(towers, items, users, log.user_ids, dropout, seed)
        self._users = np.unique(self._examples.user)[1:]
        # By a hash of the id, so that weights carried over from earlier runs have not learned from these users either.
        share = np.clip(_HELD_OUT_USERS / len(self._users), 0.01, 0.1)
        self._held_out = pd.util.hash_array(log.user_ids[self._users]) % 1_000 < 1_000 * share
        self._events_a_step = self._batches.rows_a_batch * STEPS
        self._steps = 0
        self.record = Record()

    def from_the_start(self, max_epochs: int | None) -> None:
        """At a rate that falls to 0. If held-out users stop improving first, a short fall from the best weights."""
        fitted = self._users[~self._held_out]
        epoch = self._steps_for(self._batches.rows(fitted))
        planned = min(
            np.clip(_LEAST_STEPS, epoch * _EPOCHS[0], epoch * _EPOCHS[1]), _MOST_EVENTS // self._events_a_step
        )
        rates = _rates(epoch * max_epochs if max_epochs else planned)
        stream, held_out = self._stream(lambda: self._batches.rows(fitted)), self._held_out_batches()
        best, best_values, best_steps, gained = np.inf, self._towers.values(), 0, 0
        while self._steps < len(rates) and self._steps - gained < _PATIENCE * max(epoch, _ROUND[0]):
            loss = self._round(stream, rates[self._steps :][: np.clip(epoch, *_ROUND)], epoch, held_out)
            gained = self._steps if loss < best * (1 - _LEAST_GAIN) else gained
            if loss < best:
                best, best_values, best_steps = loss, self._towers.values(), self._steps
        self._towers.assign(best_values)
        steps = min(int(best_steps * _COOL_DOWN), len(rates) - self._steps)
        if steps and self._round(stream, np.linspace(rates[best_steps - 1], 0, steps, False), epoch, held_out) > best:
            self._towers.assign(best_values)

    def onward(self, since: float, *, hold_out: bool) -> None:
        """A few passes over what the weights have not learned from, among as many older rows against forgetting."""
        e, users = self._examples, self._users[~self._held_out] if hold_out else self._users
        unlearned = (e.time >= since) | np.isin(e.user, self._users[self._held_out])

        def rows() -> np.ndarray:
            every = self._batches.rows(users)
            fresh = unlearned[every].any(axis=1)
            return every[fresh | (np.cumsum(~fresh) <= fresh.sum())]

        epoch = self._steps_for(rows())
        steps = min(epoch * _ONWARD_PASSES, _MOST_EVENTS // 3 // self._events_a_step)
        rates = _ONWARD_RATE * _rates(steps)
        stream, held_out = self._stream(rows), self._held_out_batches() if hold_out else []
        for part in np.array_split(rates, _ONWARD_PASSES if steps else 1):
            self._round(stream, part, max(epoch, 1), held_out)

    def _steps_for(self, rows: np.ndarray) -> int:
        return -(-rows.size // self._events_a_step)

    def _stream(self, rows: Callable[[], np.ndarray]) -> Iterator[Batch]:
        return itertools.chain.from_iterable(self._batches.of(rows()) for _ in itertools.count())

    def _held_out_batches(self) -> list[Batch]:
        rows = self._batches.rows(self._users[self._held_out])
        return list(itertools.islice(self._batches.of(rows), _HELD_OUT_BATCHES))

    def _round(self, stream: Iterator[Batch], rates: np.ndarray, epoch: int, held_out: list[Batch]) -> float:
        """Train at these shares of the learning rate; the loss that decides when to stop."""
        loss = self._trainer.train(stream, rates * self._towers.preset.learning_rate)
        self._steps += len(rates)
        held_out_loss = self._trainer.measure(held_out) if held_out else None
        self.record.add(self._steps / epoch, loss, held_out_loss)
        self.record.seconds = time.perf_counter() - self._began
        self.record.events_per_second = self._steps * self._events_a_step / self.record.seconds
        return loss if held_out_loss is None else held_out_loss
