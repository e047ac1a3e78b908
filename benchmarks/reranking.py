"""What each re-ranking does to the feeds of RELEASE, judged on the horizon of TABLES that follows it."""

from pathlib import Path

import cases
import click
import numpy as np
import pandas as pd

from towerline.serving.open import open_recommender
from towerline.settings import format_duration
from towerline.tables.summary import Summary
from towerline.weights import Card

SETTINGS = [{}, {"freshness": 0.01}, {"diversity": 0.05}, {"exploration": 0.1, "seed": 1}]


@click.command(help=__doc__)
@click.argument("tables", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("release", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(tables: Path, release: Path) -> None:
    as_of = pd.Timestamp(Summary.read(release / "inputs/snapshot").as_of).tz_convert("UTC")
    case = cases.window(tables, as_of, format_duration(Card.read(release / "weights").horizon))
    recommender, rows = open_recommender(release), []
    items = recommender.release.catalogue.to_pandas().set_index("item_id")
    for setting in SETTINGS:
        answers = recommender.recommend_each(case.wanted.index, at=as_of.to_pydatetime(), **setting)
        lists = np.array([[slot.item_id for slot in answer.items] for _, answer in answers], object)
        shown = items.loc[lists.ravel()]
        category = pd.Series([next(iter(each), None) for each in shown.categories])
        rows.append(
            {
                "setting": next(iter(setting), "none"),
                "ndcg": case.ndcg(lists).mean(),
                "categories a list": category.groupby(category.index // cases.K).nunique().mean(),
                "items shown": shown.index.nunique(),
                "median age in days": (as_of - shown.published_at).median() / pd.Timedelta("1D"),
            }
        )
    click.echo(pd.DataFrame(rows).round(3).to_string(index=False))


if __name__ == "__main__":
    main()
