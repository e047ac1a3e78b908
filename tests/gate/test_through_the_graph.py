import shutil

import numpy as np
import pytest

from towerline.gate.config import GateConfig
from towerline.gate.evaluation import Evaluation
from towerline.gate.run import run
from towerline.gate.verdict import Verdict
from towerline.report import run as report

CONFIG = GateConfig(max_windows=1, max_users=300)


def test_trained_weights_pass_against_themselves_and_are_reported(inputs, weights, tmp_path):
    verdict = run(inputs, weights, tmp_path, CONFIG, champion=weights)
    assert verdict.kind == "personalized", verdict.reasons
    assert Verdict.read(tmp_path) == verdict
    evaluation = Evaluation.read(tmp_path)
    assert verdict.metrics["champion_ndcg"] == pytest.approx(verdict.metrics["feed_ndcg"])
    assert evaluation.impression_auc.mean > 0.5
    html = report.run(inputs, weights, tmp_path).html
    assert "What the ranker relies on" in html
    assert html.count("<polyline") >= 2


def test_an_inverted_ranker_is_refused_though_the_champion_is_corrupt(inputs, weights, tmp_path):
    candidate, champion = (shutil.copytree(weights, tmp_path / name) for name in ("candidate", "champion"))
    (champion / "towers_judged" / "variables.npz").write_bytes(b"cut short")
    path = candidate / "ranker" / "variables.npz"
    values = dict(np.load(path))
    np.savez(path, **values | {"fixed": -100 * values["fixed"]})
    verdict = run(inputs, candidate, tmp_path, CONFIG, champion=champion)
    assert verdict.kind == "none"
    assert "worse than" in verdict.reasons[0]
    assert any("could not be loaded" in reason for reason in verdict.reasons)
