"""Each item's engagement at one time, at time scales that follow from the horizon."""

import numpy as np

from towerline.state.log import Log, Rows

# Half-lives, in horizons.
_ENGAGEMENT = {"1/48": 1 / 48, "1/12": 1 / 12, "1/4": 1 / 4, "1": 1, "4": 4, "16": 16, "64": 64}
_SHORT_AND_LONG = {"1/4": 1 / 4, "4": 4}
_SHOWN = {"1/24": 1 / 24, "1/4": 1 / 4, "2": 2}
_HALF_LIVES_KEPT = 14
_RARE = 2e-5  # The share below which items count as alike.


def counters(log: Log, time: float, horizon: float, repeats: bool, events: np.ndarray) -> dict[str, np.ndarray]:
    """Signals by name, each an array by item. `events` is each user's number of events so far."""
    count = len(log.item_ids)
    seen = log.seen.before(time)
    wanted = seen[seen.wanted(repeats)]
    shown = log.impressions.before(time)

    def decayed(rows: Rows, horizons: float, weight: np.ndarray | None = None) -> np.ndarray:
        start = np.searchsorted(rows.time, time - _HALF_LIVES_KEPT * horizons * horizon)
        decay = np.exp2(((rows.time[start:] - time) / (horizons * horizon)).astype(np.float32))
        return np.bincount(rows.item[start:], decay if weight is None else decay * weight[start:], count)

    def share(sums: np.ndarray) -> np.ndarray:
        return np.log(sums / (sums.sum() + 0.5) + max(_RARE * min(1, 5_000 / count), 0.05 / (sums.sum() + 50)))

    def log_age(times: np.ndarray) -> np.ndarray:
        return np.log(np.clip((time - times) / horizon, 0, 1_000) + 0.01)

    engaged = {name: decayed(wanted, horizons) for name, horizons in _ENGAGEMENT.items()}
    found = {f"trending/{name}": share(sums) for name, sums in engaged.items()}
    found |= {f"trending/count {name}": np.log1p(engaged[name]) for name in ("1/12", "1", "64")}

    # A list is judged user by user, so what light users and newcomers choose counts for more than its volume.
    arrival = np.full(len(events), np.inf)
    arrival[seen.user[::-1]] = seen.time[::-1]
    light = 1 / np.sqrt(np.maximum(events[wanted.user], 4))
    newcomer = wanted.time < arrival[wanted.user] + horizon / 4
    strong = seen[seen.positive & (seen.label > 0.5)]
    for name, horizons in _SHORT_AND_LONG.items():
        found[f"audience/light {name}"] = share(decayed(wanted, horizons, light * 8))
        found[f"audience/new {name}"] = share(decayed(wanted, horizons * 2, newcomer))
        found[f"audience/returning {name}"] = share(decayed(wanted, horizons * 2, ~newcomer))
        found[f"approval/strong {name}"] = share(decayed(strong, horizons))
    judged = decayed(seen, 64)
    mean = decayed(seen, 64, seen.label)
    found["approval/label"] = (mean - judged * mean.sum() / max(judged.sum(), 1e-9)) / (judged + 5)
    found["approval/again"] = np.log((judged + 1) / (engaged["64"] + 1))

    for name, horizons in _SHOWN.items():
        sums = decayed(shown, horizons)
        found[f"impressions/{name}"] = share(sums)
        if horizons >= 1 / 4:
            found[f"impressions/taken {name}"] = np.log((decayed(wanted, horizons) + 0.5) / (sums + 5)) * (
                len(shown) > 0
            )

    first, last = np.full(count, np.inf), np.full(count, -np.inf)
    first[seen.item[::-1]], last[seen.item] = seen.time[::-1], seen.time
    born = np.where(np.isfinite(log.published), log.published, np.where(np.isfinite(first), first, -np.inf))
    found |= {"age/published": log_age(born), "age/last event": log_age(last), "age/untouched": np.isinf(first)}
    return found
