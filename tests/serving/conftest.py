import json
from datetime import datetime

import pytest

from tests.releases.publishing import publish_folder
from tests.serving.servers import serving
from towerline.serving.root import Root


@pytest.fixture(scope="session")
def as_of(inputs):
    return datetime.fromisoformat(json.loads((inputs.snapshot / "summary.json").read_text())["as_of"])


@pytest.fixture(scope="session")
def root(tmp_path_factory, release, as_of):
    """Shared, since loading a release takes seconds: a test that posts or erases does so for users of its own."""
    folder = tmp_path_factory.mktemp("root")
    publish_folder(folder, release, as_of=as_of)
    return Root(folder, warm=True)


@pytest.fixture(scope="session")
def client(root):
    with serving(root) as client:
        yield client


@pytest.fixture
def recommender(root, client):
    return root.recommender


@pytest.fixture(scope="session")
def users(root, client):
    return list(root.recommender.users())


@pytest.fixture(scope="session")
def items(root, client):
    return list(root.recommender.release.rows)
