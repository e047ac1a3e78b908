"""One small simulated feed, taken through the real steps once for all tests and all of xdist's workers."""

import os
import shutil
from pathlib import Path

import pytest
from filelock import FileLock

from benchmarks import steps
from tests import simulated
from towerline.inputs import Inputs

# Google's clients must never look for credentials beyond this machine.
os.environ |= {"NO_GCE_CHECK": "true", "GCE_METADATA_HOST": "127.0.0.1:9", "GCE_METADATA_IP": "127.0.0.1:9"}
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
# Sums depend on the number of threads, which would otherwise depend on whether a worker first serves or first fits.
os.environ["TF_NUM_INTRAOP_THREADS"] = "1"


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """once(name, build) gives the folder that `build` filled. TOWERLINE_TEST_CACHE keeps them between runs."""
    base = tmp_path_factory.getbasetemp()
    shared = Path(
        os.environ.get("TOWERLINE_TEST_CACHE") or (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base)
    )
    shared.mkdir(exist_ok=True)

    def folder(name, build):
        with FileLock(shared / f"{name}.lock"):
            if not (shared / f"{name}.done").exists():
                shutil.rmtree(shared / name, ignore_errors=True)
                build(shared / name)
                (shared / f"{name}.done").touch()
        return shared / name

    return folder


@pytest.fixture(scope="session")
def feed(once):
    return once("feed", simulated.simulate)


@pytest.fixture(scope="session")
def inputs(once, feed):
    return Inputs.under(once("inputs", lambda folder: steps.prepare(simulated.config(feed), simulated.AS_OF, folder)))


@pytest.fixture(scope="session")
def fitted(once, feed, inputs):
    """Each fitting step's output, by the step's name."""
    return once("fitted", lambda folder: steps.fit(simulated.config(feed), inputs, folder))


@pytest.fixture(scope="session")
def weights(fitted):
    return fitted / "weights"


@pytest.fixture(scope="session")
def release(once, feed, inputs, weights):
    from towerline.export.release import run

    return once("release", lambda folder: run(inputs, weights, folder, simulated.config(feed).serving))
