"""From a location to its recommender."""

from collections.abc import Collection
from pathlib import Path

from towerline.serving.recommender import Recommender
from towerline.serving.release import Release
from towerline.serving.requests import Metric
from towerline.serving.root import Root


def open_recommender(location: str | Path, *, approximate: Collection[Metric] = ()) -> Recommender:
    """A root's serving release with the feedback, blocks and erasures stored by now, or a release folder as it is.

    `approximate` names the metrics to search with FAISS: "dot" serves feeds, and each serves similar items by tower.
    """
    if (Path(location) / "saved_model.pb").is_file():
        return Recommender(Release(Path(location), approximate))
    root = Root(location, approximate=approximate)
    root.follow()
    return root.recommender
