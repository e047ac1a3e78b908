"""From requests to the graph's padded input arrays."""

import heapq
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from towerline.feedback.live import Step
from towerline.graph.signatures import SIGNATURES, Input
from towerline.serving.requests import Filtered, ForUser, Request

_NO_ITEM = "\0"  # The graph reads an empty `allow` row as no restriction.


def row(request: Request, live: Sequence[Step] = (), hidden: Sequence[str] = ()) -> dict[str, Any]:
    """One request's values by input name, where None or an empty list leaves the input out."""
    values = dict(vars(request))  # Most fields are named as the graph's inputs are.
    if isinstance(request, ForUser):
        values["now"] = request.at and int(request.at.timestamp())
        values["attributes"] = [f"{name}={value}" for name, value in request.attributes.items()]
        if live or request.history:
            values |= _history(request, live)
    if isinstance(request, Filtered):
        values["exclude"] = (*request.exclude, *hidden)
        if request.allow == ():
            values["allow"] = (_NO_ITEM,)
    return values


def stack(signature: str, rows: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """An array for each input that any row gives."""
    arrays = {}
    for name, spec in SIGNATURES[signature].inputs.items():
        column = [values.get(name) for values in rows]
        if spec.rank == 2:
            if any(column):
                arrays[name] = _padded(column, spec)
        # `user_id` always goes, so that the batch has its length when no row says anything.
        elif name == "user_id" or any(value is not None for value in column):
            arrays[name] = np.array([spec.default if value is None else value for value in column], spec.dtype)
    return arrays


def _history(request: ForUser, live: Sequence[Step]) -> dict[str, list[Any]]:
    posted = {step.event_id for step in live}
    brought = [
        Step(
            event.timestamp.timestamp() if event.timestamp else math.inf, event.item_id, event.event, event.value, None
        )
        for event in request.history
        if event.event_id not in posted
    ]
    steps = list(heapq.merge(live, brought, key=lambda step: step.time))
    no_value = SIGNATURES["feed"].inputs["history_value"].default
    return {
        "history_item": [step.item_id for step in steps],
        "history_event": [step.event for step in steps],
        "history_time": [0 if step.time == math.inf else int(step.time) for step in steps],
        "history_value": [no_value if step.value is None else step.value for step in steps],
    }


def _padded(lists: Sequence[Sequence[Any] | None], spec: Input) -> np.ndarray:
    array: np.ndarray = np.full((len(lists), max(len(values or ()) for values in lists)), spec.default, spec.dtype)
    for index, values in enumerate(lists):
        if values:
            array[index, : len(values)] = values
    return array
