import io
import logging

from towerline.orchestration.console import StepLine
from towerline.orchestration.workspace import open_workspace
from towerline.storage.open import open_store


def finished_run(store, pipeline="train"):
    with open_workspace(store, pipeline, keep_runs=2) as workspace:
        workspace.cache.mkdir(exist_ok=True)
        (workspace.cache / f"{workspace.run_id}.json").write_text(str(workspace.folder))
    return workspace.run_id


def test_old_runs_go_with_their_cache_entries_and_refreshes_count_apart(tmp_path):
    store = open_store(tmp_path)
    trainings = [finished_run(store) for _ in range(3)]
    refreshes = [finished_run(store, "refresh") for _ in range(3)]
    kept = {*trainings[1:], *refreshes[1:]}
    assert {path.name for path in (tmp_path / "runs").glob("*-*")} == kept
    assert {path.stem for path in (tmp_path / "runs/cache").iterdir()} == kept


def test_nothing_is_pruned_while_another_run_may_be_using_it(tmp_path):
    store = open_store(tmp_path)
    with open_workspace(store, "refresh", keep_runs=2):
        oldest, *_ = [finished_run(store) for _ in range(3)]
        assert (tmp_path / "runs" / oldest).exists()


def test_a_pipe_gets_one_line_a_step_with_the_last_progress_and_then_warnings():
    stream = io.StringIO()
    line = StepLine(stream, "fit_towers")
    for level, text in [(logging.INFO, "epoch 1"), (logging.WARNING, "odd \033[2J"), (logging.INFO, "epoch 2")]:
        line.handle(logging.makeLogRecord({"levelno": level, "msg": text}))
    line.end("failed")
    assert stream.getvalue() == "  fit towers        failed  epoch 2\n    odd  [2J\n"
