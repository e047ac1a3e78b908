"""Time and peak memory of the commands on a simulated feed with supplied vectors. FOLDER keeps the tables and root."""

import contextlib
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
import psutil

from towerline.simulation import feed

END = datetime(2025, 6, 1, tzinfo=UTC)


def measure(label: str, *words: object) -> None:
    """Memory is that of all the command's processes together, with shared pages counted once."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([Path(sys.executable).with_name("towerline"), *map(str, words)], stdout=sys.stderr)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(each.memory_full_info().pss for each in (process, *process.children(recursive=True))))
        with contextlib.suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
            process.wait(0.1 if time.perf_counter() - start < 2 else 1)
    click.echo(f"| {label} | {time.perf_counter() - start:.1f} | {peak / 1e9:.2f} | {process.returncode} |")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--events", default=10_000_000, show_default=True)
@click.option("--users", type=int, help="By default a twentieth of the events.")
@click.option("--items", type=int, help="By default a fiftieth of the events.")
def main(folder: Path, events: int, users: int | None, items: int | None) -> None:
    sizes = {"events": events, "users": users or events // 20, "items": items or events // 50}
    with ProcessPoolExecutor(1) as pool:  # So that this process stays small.
        pool.submit(feed.write, folder, end=END, days=90, vectors=True, **sizes).result()
    tables, root = [f"--{name}={folder / name}.parquet" for name in sizes], f"--root={folder / 'root'}"
    earlier = f"--as-of={END - timedelta(hours=1):%FT%T}"
    click.echo(f"{sizes}\n\n| Command | Seconds | Peak GB | Exit status |\n|---|---|---|---|")
    measure("check", "check", *tables)
    measure("run", "run", *tables, root, earlier)
    measure("run again", "run", *tables, root, earlier)
    measure("refresh", "refresh", *tables, root, f"--as-of={END:%FT%T}")
    measure("rollback", "rollback", root, "--to=1")
    for words in (["models"], ["pin", 1], ["unpin", 1], ["block", "none"], ["unblock", "none"], ["erase", "nobody"]):
        measure(words[0], *words, root)
    measure("init", "init", folder / "project")
    measure("compile", "compile", *tables, root, f"--output={folder / 'pipeline.yaml'}")


if __name__ == "__main__":
    main()
