import pandas as pd
import pytest

from towerline.serving.open import open_recommender


@pytest.fixture(scope="package")
def model(release):
    return open_recommender(release)


@pytest.fixture(scope="package")
def catalogue(feed):
    return pd.read_parquet(feed / "items.parquet").set_index("item_id")


@pytest.fixture(scope="package")
def events(feed):
    return pd.read_parquet(feed / "events.parquet")
