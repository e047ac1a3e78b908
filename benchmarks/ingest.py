"""Time and peak memory of ingest and labeling on simulated data: `python benchmarks/ingest.py [--events N] [--csv]`."""

import argparse
import json
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime
from functools import partial
from multiprocessing import get_context
from pathlib import Path

END = datetime(2025, 6, 1, tzinfo=UTC)


def simulate(folder: Path, events: int, ending: str) -> None:
    import pyarrow.csv
    import pyarrow.parquet as pq

    from towerline.simulation import feed

    feed.write(folder, end=END, events=events, users=events // 20, items=events // 50, days=90, vectors=True)
    if ending == "csv":
        pyarrow.csv.write_csv(pq.read_table(folder / "events.parquet"), folder / "events.csv")


def ingest(folder: Path, ending: str) -> None:
    from towerline.tables.config import DataConfig
    from towerline.tables.ingest import run

    names = {"items": "items.parquet", "users": "users.parquet", "events": f"events.{ending}"}
    run(DataConfig(**{table: {"path": str(folder / name)} for table, name in names.items()}), END, folder / "snapshot")


def label(folder: Path) -> None:
    from towerline.beam_config import BeamConfig
    from towerline.labeling.config import LabelsConfig
    from towerline.labeling.run import run

    run(folder / "snapshot", folder / "observations", LabelsConfig(), BeamConfig())


def measured(step: Callable[[], None]) -> dict[str, float]:
    start = time.perf_counter()
    step()
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF)
    cpu = usage.ru_utime + usage.ru_stime
    return {"seconds": round(seconds, 1), "cpu_seconds": round(cpu, 1), "peak_gb": round(usage.ru_maxrss / 2**20, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--csv", action="store_true", help="read the events from CSV instead of Parquet")
    options = parser.parse_args()
    ending = "csv" if options.csv else "parquet"
    # A process for each step, so that each peak is its own.
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        folder = Path(scratch)
        for step in (
            partial(simulate, folder, options.events, ending),
            partial(ingest, folder, ending),
            partial(label, folder),
        ):
            result = pool.submit(measured, step).result()
            print(json.dumps({"step": step.func.__name__, "events": options.events, **result}), flush=True)


if __name__ == "__main__":
    main()
