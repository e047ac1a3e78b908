"""Times one epoch of RecTools' SASRec on an events file, for `fit_speed.py`. It runs in RecTools' own environment."""

import sys
import time

import pandas as pd
from pytorch_lightning import Trainer
from rectools.dataset import Dataset
from rectools.models import SASRecModel


def trainer() -> Trainer:
    off = ("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary")
    return Trainer(max_epochs=1, devices=1, **dict.fromkeys(off, False))


events = pd.read_parquet(sys.argv[1], columns=["user_id", "item_id"])
start = time.perf_counter()
dataset = Dataset.construct(events.assign(weight=1.0, datetime=pd.to_datetime(range(len(events)), unit="s")))
shape = {"n_factors": 64, "n_blocks": 2, "n_heads": 1, "dropout_rate": 0.1, "session_max_len": 200}
SASRecModel(**shape, loss="softmax", get_trainer_func=trainer).fit(dataset)
print(f"SASRec, 1 epoch: {time.perf_counter() - start:.1f} s")
