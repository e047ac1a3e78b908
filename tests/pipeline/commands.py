"""The installed command, in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("towerline"))
TFIDF = "--set=text.encoder=tfidf"
QUICK = ("--set=ranker.queries=600", "--set=towers.max_epochs=6")


def towerline(*words, status=0):
    done = subprocess.run([COMMAND, *map(str, words)], capture_output=True, text=True, timeout=600)
    output = done.stdout + done.stderr
    assert done.returncode == status and "Traceback" not in output, output
    return output


def models(root):
    return json.loads(towerline("models", "--root", root, "--json"))


def tables(folder):
    return [f"--{path.stem}={path}" for path in sorted(folder.glob("*.parquet"))]


def kill_in(steps, runs, *words, logs="train-*/logs/*.log"):
    """Run until one of `steps` has begun, then kill every process of the run. Gives those that had begun."""

    def begun():
        return {log for log in runs.glob(logs) if log.stem in steps}

    earlier = begun()
    with subprocess.Popen(
        [COMMAND, *map(str, words)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True
    ) as process:
        while not (new := begun() - earlier):
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGKILL)
    return {log.stem for log in new}
