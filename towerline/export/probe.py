"""The check before a release may go out: a fresh process loads it, answers every signature, and must agree."""

import contextlib
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np

from towerline.errors import TowerlineError
from towerline.graph.signatures import Signature

Answers = dict[str, dict[str, np.ndarray]]
_TOLERANCE = 2e-3


class Prober:
    """A process that takes folders in turn, while this one goes on working."""

    def __init__(self, process: subprocess.Popen[str], errors: IO[str]) -> None:
        assert process.stdin and process.stdout
        self._requests, self._answers, self._errors = process.stdin, process.stdout, errors

    def send(self, folder: Path) -> None:
        with contextlib.suppress(BrokenPipeError):  # `receive` says why.
            print(json.dumps(str(folder.absolute())), file=self._requests, flush=True)

    def receive(self, signatures: Mapping[str, Signature]) -> Answers:
        """The answers of the oldest folder that was sent, once they are seen to be whole and finite."""
        if not (line := self._answers.readline()):
            self._errors.seek(0)
            raise TowerlineError(f"The export does not run in a fresh process: {self._errors.read()[-1500:]}")
        found = {name: {k: np.array(v) for k, v in outputs.items()} for name, outputs in json.loads(line).items()}
        for name, signature in signatures.items():
            if set(found.get(name, ())) != set(signature.outputs):
                raise TowerlineError(f"The export's {name} signature does not give {', '.join(signature.outputs)}")
            for output, values in found[name].items():
                if values.dtype.kind == "f" and not np.isfinite(values).all():
                    raise TowerlineError(f"The export's {name} signature gives a {output} that is not finite")
        return found


@contextlib.contextmanager
def prober() -> Iterator[Prober]:
    """Start it early: its import of TensorFlow then costs no time."""
    # -P keeps this package's folder, and so its modules' names, off the path.
    command = [sys.executable, "-P", str(Path(__file__).with_name("replay_warm_up.py"))]
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True)
        try:
            yield Prober(process, errors)
        finally:
            process.kill()
            process.communicate()


def require_close(what: str, exported: np.ndarray, trained: np.ndarray) -> None:
    if not np.allclose(exported, trained, rtol=_TOLERANCE, atol=_TOLERANCE):
        gap = np.abs(exported - trained).max()
        raise TowerlineError(f"The export's {what} differ from the trained model's, by up to {gap:.3g}")
