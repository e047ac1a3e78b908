"""The installed command, in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("towerline"))
QUICK = ("--set=text.encoder=tfidf", "--set=ranker.queries=600", "--set=towers.max_epochs=6")


def towerline(*words, status=0):
    done = subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True, timeout=600)
    output = done.stdout + done.stderr
    assert done.returncode == status and "Traceback" not in output, output
    return output


def models(root):
    return json.loads(towerline("models", "--root", root, "--json"))


def tables(folder):
    return [f"--{path.stem}={path}" for path in sorted(folder.glob("*.parquet"))]


def kill_in(step, runs, *words):
    """Run until `step` has begun, then kill every process of the run. Gives what it had printed."""
    pattern = f"**/logs/{step}.log"
    earlier = set(runs.glob(pattern))
    process = subprocess.Popen(
        [COMMAND, *map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    )
    while process.poll() is None and set(runs.glob(pattern)) <= earlier:
        time.sleep(0.002)
    assert process.poll() is None, process.communicate()[0]
    os.killpg(process.pid, signal.SIGKILL)
    return process.communicate()[0]
