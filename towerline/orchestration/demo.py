"""The demo's simulated feed, and the reader whom it shows."""

from datetime import UTC, datetime
from pathlib import Path

from towerline import config_file
from towerline.config import Config
from towerline.errors import InputError
from towerline.releases.registry import Registry
from towerline.storage.open import is_remote, open_store

_TABLES = ("events", "items", "users")
_END = "simulated/end.txt"


def prepare(root: str) -> tuple[Config, datetime]:
    """The demo's config and as_of. The feed is written once, so that a second demo finds its work done."""
    if is_remote(root):
        raise InputError(f"The demo writes its simulated tables under its root, which must be a folder and not {root}")
    store = open_store(root)
    tables = Path(store.locate(_END)).parent
    if store.get(_END) is None:
        from towerline.simulation import feed

        if Registry(store).current():
            raise InputError(f"{root} holds releases that the demo would replace: give it another --root")
        store.require_conditional_writes()
        end = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
        feed.write(tables, end=end, users=1_000, items=800)
        store.write(_END, end.isoformat().encode())
    overrides = {f"data.{name}.path": str(tables / f"{name}.parquet") for name in _TABLES}
    return config_file.load(None, {"root": root, **overrides}), datetime.fromisoformat(store.read(_END).decode())


def sample(config: Config, as_of: datetime) -> tuple[str, list[str], list[str]]:
    """A regular reader, the titles that they last finished, and the titles of their feed."""
    import pandas as pd

    from towerline.serving.open import open_recommender

    events = pd.read_parquet(config.locations["events"], columns=["user_id", "item_id", "event", "timestamp"])
    finished = events[events["event"] == "complete"].sort_values("timestamp", kind="stable")
    readers = finished["user_id"].value_counts().index
    reader = str(readers[len(readers) // 10])
    read = finished.loc[finished["user_id"] == reader, "item_id"].drop_duplicates().tail(5).tolist()
    recommender = open_recommender(config.root or "")
    feed = [slot.item_id for slot in recommender.recommend(reader, k=10, at=as_of).items]

    def titles(items: list[str]) -> list[str]:
        return [f"{item.title}  [{', '.join(item.categories)}]" for item in recommender.release.describe(items)]

    return reader, titles(read), titles(feed)
