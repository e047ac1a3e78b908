"""What `towerline models` shows."""

from datetime import UTC, datetime
from typing import Any

from towerline.releases import candidates
from towerline.releases.bundle import DamagedReleaseError
from towerline.releases.history import History, Record
from towerline.releases.pointer import Kept, Pointer
from towerline.releases.registry import Registry


def gather(registry: Registry, runs: int) -> dict[str, Any]:
    """The kept releases, oldest first, and the latest runs, newest first, as JSON values."""
    pointer, promotable = registry.current(), candidates.available(registry.store)
    return {
        "current": pointer.version if pointer else None,
        "kind": pointer.kind if pointer else None,
        "releases": [_release(registry, pointer, kept) for kept in pointer.kept] if pointer else [],
        "runs": [
            _run(registry, record, record.run_id in promotable) for record in History(registry.store).latest(runs)
        ],
        "blocked": sorted(registry.blocked()),
        "erased": len(registry.erased()),
    }


def as_text(overview: dict[str, Any]) -> str:
    rows: list[tuple[str, ...]] = [("", "Release", "Kind", "Cause", "Weights", "Trained as of", "State as of", "")]
    for release in overview["releases"]:
        notes = ("pinned" if release["pinned"] else None, release.get("promoted_because"), release.get("damage"))
        cells = (str(release.get(key, "")) for key in ("version", "kind", "cause", "weights", "as_of", "state_as_of"))
        rows.append(("*" if release["version"] == overview["current"] else "", *cells, "; ".join(filter(None, notes))))
    lines = _table(rows) if overview["releases"] else ["No release yet."]
    if overview["runs"]:
        lines += ["", "Latest runs:"]
    for run in overview["runs"]:
        outcome = run["message"] or ("Stopped: the feed looks broken." if run["stopped"] else "Running, or failed.")
        hint = f"To publish it anyway: towerline promote --run {run['id']}" if run["promotable"] else None
        lines.append(f"  {run['started_at']}  {run['cause']}  {outcome}")
        lines += [f"      {line}" for line in (*run["reasons"], run["note"], hint, run["report"]) if line]
    return "\n".join(lines)


def _release(registry: Registry, pointer: Pointer, kept: Kept) -> dict[str, Any]:
    known = {"version": kept.version, "weights": kept.weights, "pinned": kept.version in pointer.pinned}
    try:
        manifest = registry.manifest(kept.version)
    except DamagedReleaseError as error:
        return known | {"damage": str(error)}
    return known | {
        "kind": manifest.kind,
        "cause": manifest.cause,
        "created_at": _time(manifest.created_at),
        "as_of": _time(manifest.weights.as_of),
        "state_as_of": _time(manifest.state.as_of),
        "verdict": manifest.weights.verdict.kind,
        "metrics": manifest.weights.verdict.metrics,
        "promoted_because": manifest.weights.promoted_because,
    }


def _run(registry: Registry, record: Record, promotable: bool) -> dict[str, Any]:
    return {
        "id": record.run_id,
        "cause": record.cause,
        "started_at": _time(record.started_at),
        "as_of": _time(record.as_of) if record.as_of else None,
        "verdict": record.verdict,
        "reasons": record.reasons,
        "stopped": record.problem is not None,
        "note": record.note,
        "release": record.release,
        "message": record.message,
        "promotable": promotable,
        "report": registry.store.locate(record.report) if record.cause == "train" and record.judgement else None,
    }


def _time(time: datetime) -> str:
    return f"{time.astimezone(UTC):%FT%TZ}"


def _table(rows: list[Any]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
