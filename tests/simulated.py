"""The tests' simulated feed and settings."""

from datetime import UTC, datetime

from benchmarks.steps import configured
from towerline.simulation import feed

AS_OF = datetime(2026, 3, 4, 12, tzinfo=UTC)
SETTINGS = {
    "text.encoder": "tfidf",
    "ranker.queries": 1_500,
    "towers.max_epochs": 10,
    "serving.contexts": {"videos": {"content_types": ["video/mp4"], "reranking": {"diversity": 0.05}}},
}


def simulate(folder):
    feed.write(folder, end=AS_OF, users=600, items=500, days=20)


def config(tables, **settings):
    return configured(tables, **SETTINGS | settings)
