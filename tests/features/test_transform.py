import numpy as np
import pyarrow as pa
import pytest

from towerline.features import analysis
from towerline.features.transform import Transform
from towerline.runtime.beam_config import BeamConfig

ODD = ["two\nlines", "007", "7", "ünï"]


def test_workers_in_other_processes_learn_the_same_transform_and_odd_ids_keep_their_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(analysis, "_VALUES_A_SHARD", 100)
    random, ids = np.random.default_rng(0), [*ODD, *map(str, range(100, 300))]
    ages = random.uniform(18, 80, 250).astype(np.float32)
    columns = {name: pa.array(ids, pa.large_binary()) for name in ("item", "user")}
    columns |= {"token": pa.array([*random.choice(ODD, 300), "rare"], pa.large_binary()), "age": pa.array(ages)}
    analysis.fit(columns, tmp_path / "here", BeamConfig())
    workers = BeamConfig(options=["--direct_running_mode=multi_processing", "--direct_num_workers=2"])
    analysis.fit(columns, tmp_path / "workers", workers)

    here, there = Transform(tmp_path / "here"), Transform(tmp_path / "workers")
    for name in ("item", "user", "token"):
        assert here.vocabulary(name).tolist() == there.vocabulary(name).tolist()
    assert sorted(there.apply("item", np.array([*ids, "unknown"], object))) == list(range(len(ids) + 1))
    assert there.apply("token", np.array(["rare", "two\nlines"], object)).astype(bool).tolist() == [False, True]
    slope, offset = there.age_scaling()
    assert ages * slope + offset == pytest.approx((ages - ages.mean()) / ages.std(), abs=1e-3)
