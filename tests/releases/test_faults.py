import errno
import itertools
import json
import multiprocessing
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.releases.scenes import START, Scene
from towerline.orchestration import champion
from towerline.releases.bundle import DamagedReleaseError
from towerline.storage.store import StorageError

pytestmark = pytest.mark.xdist_group("release-faults")


def die_at_change(root, scratch, proposal, fatal):
    """Publish in this process, and kill it just before its `fatal`th change to the store."""
    scene, changes = Scene(root, scratch), itertools.count()

    def deadly(change):
        def changed(*arguments):
            if next(changes) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return change(*arguments)

        return changed

    scene.store.require_conditional_writes = lambda: None
    for name in ("write", "swap", "upload_file", "delete"):
        setattr(scene.store, name, deadly(getattr(scene.store, name)))
    scene.finish(proposal)


def test_a_kill_at_any_point_of_a_push_leaves_a_whole_release_and_a_retry_ends_it(any_scene):
    any_scene.train("0", 0)
    survivors = set()
    for fatal in itertools.count():
        before, proposal = any_scene.pair(), any_scene.begin_training(str(fatal + 1), fatal + 1)
        arguments = (any_scene.root, any_scene.scratch, proposal, fatal)
        process = multiprocessing.get_context("spawn").Process(target=die_at_change, args=arguments)
        process.start()
        process.join()
        if process.exitcode == 0:
            break
        assert process.exitcode == -signal.SIGKILL
        survivors.add({before: "old", (str(fatal + 1), fatal + 1): "new"}[any_scene.pair()])
        named = int(any_scene.store.read("models.config").split(b"versions: ")[1].split()[0])
        assert named in [kept.version for kept in any_scene.registry.require().kept]
        version = any_scene.finish(proposal).release
        assert any_scene.pair() == (str(fatal + 1), fatal + 1)
        assert b"versions: %d " % version in any_scene.store.read("models.config")
        assert any_scene.stored() == [kept.version for kept in any_scene.registry.require().kept]
    assert survivors == {"old", "new"}


def test_exactly_one_of_racing_training_runs_wins(any_scene):
    any_scene.train("first", 0)
    proposals = [any_scene.begin_training(f"racer {number}", 24) for number in range(4)]
    all_uploading, upload = threading.Barrier(len(proposals), timeout=60), any_scene.store.upload_file

    def upload_together(source, key):
        if key.endswith("saved_model.pb"):
            all_uploading.wait()
        upload(source, key)

    any_scene.store.upload_file = upload_together
    with ThreadPoolExecutor(len(proposals)) as pool:
        releases = [outcome.release for outcome in pool.map(any_scene.finish, proposals)]
    [winner] = [number for number, release in enumerate(releases) if release]
    assert any_scene.pair() == (f"racer {winner}", 24)
    assert any_scene.stored() == [1, releases[winner]]


def test_a_full_disk_is_named_and_its_space_given_back(scene, monkeypatch):
    scene.train("monday", 0)
    proposal, copy = scene.begin_training("tuesday", 24), shutil.copyfile

    def fill_up(source, target):
        copy(source, target)
        if source.name == "saved_model.pb":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch, pytest.raises(StorageError, match="No space left on device"):
        patch.setattr(shutil, "copyfile", fill_up)
        scene.finish(proposal)
    assert scene.pair() == ("monday", 0)
    assert [path.name for path in scene.store.local("releases").iterdir()] == ["1"]
    assert scene.finish(proposal).release


@pytest.mark.parametrize("when", ["before", "after"])
def test_passing_503s_are_ridden_out_even_if_the_swap_was_carried_out(bucket_scene, front, when):
    bucket_scene.train("monday", 0)
    pending = {"saved_model.pb", "current.json"}

    def once_each(method, name):
        if method == "POST" and name.rpartition("/")[2] in pending:
            pending.remove(name.rpartition("/")[2])
            return when
        return None

    front.fault = once_each
    assert bucket_scene.train("tuesday", 24).release == 2
    assert not pending
    assert bucket_scene.pair() == ("tuesday", 24)


def test_lasting_503s_fail_the_push_and_leave_the_serving_release(bucket_scene, front, monkeypatch):
    from google.cloud.storage.retry import DEFAULT_RETRY

    bucket_scene.train("monday", 0)
    monkeypatch.setattr(DEFAULT_RETRY, "_timeout", 0.5)
    front.fault = lambda method, name: "before" if method == "POST" and name.endswith("saved_model.pb") else None
    with pytest.raises(StorageError, match=r"Cannot write gs://.*saved_model\.pb"):
        bucket_scene.train("tuesday", 24)
    assert bucket_scene.pair() == ("monday", 0)
    assert bucket_scene.stored() == [1]


def test_a_corrupt_model_is_refused_and_a_rollback_replaces_it(any_scene):
    any_scene.train("monday", 0)
    any_scene.train("tuesday", 24)
    whole = any_scene.store.read("releases/2/saved_model.pb")
    any_scene.store.write("releases/2/saved_model.pb", whole.upper())
    with pytest.raises(DamagedReleaseError, match=r"2/saved_model\.pb differs from its checksum"):
        any_scene.serving()
    any_scene.rollback()
    assert any_scene.pair() == ("monday", 24)


def test_damaged_weights_are_taken_from_another_copy_and_never_stop_training(any_scene, tmp_path):
    any_scene.train("monday", 0)
    any_scene.refresh(1)
    any_scene.store.delete("releases/2/weights/w")
    champion.fetch(any_scene.registry, 1, START, tmp_path / "copy", required=True)
    assert champion.Champion.read(tmp_path / "copy").part("weights/w").read_text() == "monday"

    any_scene.store.write("releases/1/manifest.json", b"{")
    any_scene.store.write("releases/2/manifest.json", b"{")
    champion.fetch(any_scene.registry, 1, START, tmp_path / "none", required=False)
    missing = champion.Champion.read(tmp_path / "none")
    assert missing.folder is None
    assert "manifest.json cannot be read" in missing.problem
    with pytest.raises(DamagedReleaseError, match="towerline run"):
        champion.fetch(any_scene.registry, 1, START, tmp_path / "refresh", required=True)
    assert any_scene.train("tuesday", 24).release == 3


def test_a_release_of_a_later_format_is_refused_by_name(scene):
    scene.train("monday", 0)
    manifest = json.loads(scene.store.read("releases/1/manifest.json")) | {"format": 2}
    scene.store.write("releases/1/manifest.json", json.dumps(manifest).encode())
    with pytest.raises(DamagedReleaseError, match="has format 2"):
        scene.serving()


def test_a_damaged_pointer_is_mended_as_its_error_says(scene):
    scene.train("monday", 0)
    scene.store.write("current.json", b"")
    with pytest.raises(StorageError, match=r"Replace it with pointers/N\.json"):
        scene.registry.current()
    scene.store.write("current.json", scene.store.read("pointers/1.json"))
    assert scene.refresh(1).release == 2
