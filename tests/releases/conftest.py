import uuid

import pytest

from tests.releases.scenes import Scene
from tests.storage.buckets import gcs_emulator


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path / "root", tmp_path)


@pytest.fixture(scope="module")
def front():
    with gcs_emulator() as running:
        yield running


@pytest.fixture
def bucket_scene(front, tmp_path):
    yield Scene(f"{front.uri}/{uuid.uuid4().hex}", tmp_path)
    front.fault = None


@pytest.fixture(params=["scene", "bucket_scene"])
def any_scene(request):
    return request.getfixturevalue(request.param)
