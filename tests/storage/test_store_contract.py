import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.storage.buckets import gcs_emulator, s3_emulator
from towerline.errors import InputError
from towerline.storage.open import open_store
from towerline.storage.store import MissingError, StorageError

pytestmark = pytest.mark.xdist_group("stores")


@pytest.fixture(scope="module", params=["folder", "gs", "s3"])
def base(request, tmp_path_factory):
    if request.param == "gs":
        with gcs_emulator() as front:
            yield front.uri
    elif request.param == "s3":
        with s3_emulator() as uri:
            yield uri
    else:
        yield tmp_path_factory.mktemp("stores")


@pytest.fixture
def store(base):
    return open_store(f"{base}/{uuid.uuid4().hex}/")


def keys(entries):
    return [entry.key for entry in entries]


def test_a_write_is_read_back_and_replaces_the_last(store):
    store.write("a/ü b.json", b"one")
    store.write("a/ü b.json", b"two")
    assert store.read("a/ü b.json") == b"two"


def test_a_missing_key_is_named(store, tmp_path):
    assert store.get("absent") is None
    assert store.list() == []
    store.delete("absent")
    with pytest.raises(MissingError, match="absent"):
        store.read("absent")
    with pytest.raises(MissingError, match="absent"):
        store.download_file("absent", tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_create_takes_only_a_free_key(store):
    assert store.create("key", b"first")
    assert not store.create("key", b"second")
    assert store.read("key") == b"first"


def test_swap_needs_the_latest_token(store):
    store.write("key", b"first")
    token = store.get("key").token
    assert store.swap("key", b"second", token)
    assert not store.swap("key", b"third", token)
    assert not store.swap("absent", b"third", token)
    assert store.read("key") == b"second"


def test_exactly_one_of_many_swaps_wins(store):
    store.write("key", b"start")
    token = store.get("key").token
    with ThreadPoolExecutor(6) as pool:
        won = list(pool.map(lambda racer: store.swap("key", b"%d" % racer, token), range(6)))
    assert won.count(True) == 1
    assert store.read("key") == b"%d" % won.index(True)


def test_listing_is_in_key_order_and_honours_prefix_and_start(store):
    names = ["a.txt", "a/1/x", "a/1/y", "a/10/x", "a/2/x", "ab/x", "b"]
    for name in reversed(names):
        store.write(name, name.encode())
    assert [(entry.key, entry.size) for entry in store.list()] == [(name, len(name)) for name in names]
    for prefix in ("", "a", "a/", "a/1", "a/1/", "c"):
        for start in ("", "a/1", "a/1/x", "a/1/z", "a/2/x"):
            assert keys(store.list(prefix, start)) == [n for n in names if n.startswith(prefix) and n > start]


def test_the_stamp_changes_with_contents_of_the_same_size(store):
    store.write("key", b"one")
    before = store.list("key")
    store.write("key", b"two")
    assert store.list("key") != before


def test_files_go_up_and_come_down_and_a_folder_is_deleted_alone(store, tmp_path):
    files = {"top": b"", "deep/er/file": bytes(range(256)) * 100}
    for name, data in files.items():
        (tmp_path / "up" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "up" / name).write_bytes(data)
        store.upload_file(tmp_path / "up" / name, f"releases/1/{name}")
        store.download_file(f"releases/1/{name}", tmp_path / "down" / name)
    store.write("releases/10/top", b"other")
    assert {name: (tmp_path / "down" / name).read_bytes() for name in files} == files
    store.delete_under("releases/1")
    assert keys(store.list()) == ["releases/10/top"]


def test_the_probe_of_conditional_writes_passes_and_leaves_nothing(store):
    store.require_conditional_writes()
    assert store.list() == []


def test_a_store_that_ignores_conditions_is_refused():
    with gcs_emulator(enforce=False) as front, pytest.raises(InputError, match="ignores conditional writes"):
        open_store(front.uri).require_conditional_writes()


@pytest.mark.parametrize("uri", ["az://container/root", "https://example.invalid/root", "gs://", "file:///tmp/root"])
def test_other_schemes_are_refused(uri):
    with pytest.raises(InputError, match="gs://BUCKET/PATH"):
        open_store(uri)


def test_a_folder_keeps_keys_inside_itself(tmp_path):
    with pytest.raises(InputError, match="not a valid key"):
        open_store(tmp_path / "root").write("../outside", b"")


def test_a_root_that_is_a_file_is_explained(tmp_path):
    (tmp_path / "root").touch()
    with pytest.raises(StorageError, match=r"Cannot write .*root/key"):
        open_store(tmp_path / "root").write("key", b"")
