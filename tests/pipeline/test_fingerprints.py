import os
import shutil
from datetime import UTC, datetime

import pytest

from tests.storage.buckets import gcs_emulator
from towerline import config_file
from towerline.errors import InputError
from towerline.orchestration import fingerprints
from towerline.orchestration.resolve import resolve
from towerline.releases.registry import Registry
from towerline.storage.open import open_store
from towerline.tables import locations
from towerline.tables.files import find


@pytest.fixture
def plan(tmp_path):
    """Resolve's outputs, apart from the one that only uncached steps take."""
    (tmp_path / "events.csv").write_text("old")

    def resolved(as_of="2024-05-01", **overrides):
        settings = {"root": str(tmp_path / "root"), "data.events.path": str(tmp_path / "events.csv"), **overrides}
        outputs = resolve("train", config_file.load(None, settings), as_of, "test", check_feed=True)
        return {name: value for name, value in outputs.items() if name != "run"}

    return resolved


def changed(before, after):
    return {name for name in before if before[name] != after[name]}


def test_new_data_behind_the_same_path_size_and_time_is_seen(plan, tmp_path):
    before, stat = plan(), (tmp_path / "events.csv").stat()
    assert plan() == before
    (tmp_path / "events.csv").write_text("new")
    os.utime(tmp_path / "events.csv", ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert changed(before, plan()) == {"fingerprint"}


def test_new_code_is_seen(plan, tmp_path, monkeypatch):
    package = shutil.copytree(os.path.dirname(fingerprints.towerline.__file__), tmp_path / "towerline")  # noqa: PTH120
    monkeypatch.setattr(fingerprints.towerline, "__file__", str(package / "__init__.py"))
    before = plan()
    with (package / "labeling/run.py").open("a") as module:
        module.write("\nCHANGED = True\n")
    assert changed(before, plan()) == {"fingerprint"}


def test_an_erasure_is_seen(plan, tmp_path):
    before = plan()
    Registry(open_store(tmp_path / "root")).erase("someone")
    assert changed(before, plan()) == {"fingerprint"}


def test_a_setting_reaches_only_the_steps_that_use_it(plan):
    before = plan()
    assert changed(before, plan(**{"gate.margin": 0.2})) == {"gate"}
    assert changed(before, plan(**{"health.enabled": False, "releases.keep_weights": 2})) == set()


def test_an_empty_as_of_is_the_runs_own_time_and_a_distant_one_is_refused(plan):
    start = datetime.now(UTC)
    assert start <= datetime.fromisoformat(plan("")["as_of"]) <= datetime.now(UTC)
    with pytest.raises(InputError, match="in the future"):
        plan("2999-01-01")


def test_tables_in_a_bucket_are_staged_as_files_folders_and_globs():
    with gcs_emulator() as front:
        store = open_store(front.uri)
        for key in ("log.csv", "log.csv.old", "days/1/a.csv", "days/2/b.csv", "days/c.csv", "days-old/d.csv"):
            store.write(key, b"rows")
        for location, names in {
            "log.csv": ["log.csv"],
            "days/": ["a.csv", "b.csv", "c.csv"],
            "days/*.csv": ["c.csv"],
            "days/**/*.csv": ["a.csv", "b.csv", "c.csv"],
        }.items():
            with locations.staged(config_file.load(None, {"data.events.path": store.locate(location)})) as local:
                assert [path.name for path in find(local.locations["events"])] == names
        before = locations.fingerprint(store.locate("days"))
        store.write("days-old/d.csv", b"else")
        assert locations.fingerprint(store.locate("days")) == before
        store.write("days/2/b.csv", b"else")
        assert locations.fingerprint(store.locate("days")) != before
        with pytest.raises(InputError, match="Nothing is stored at gs://bucket/absent"):
            locations.fingerprint(store.locate("absent"))
        with pytest.raises(InputError, match=r"^gs://bucket/log\.csv is bad"):  # noqa: SIM117
            with locations.staged(config_file.load(None, {"data.events.path": store.locate("log.csv")})) as local:
                raise InputError(f"{local.locations['events']} is bad")
