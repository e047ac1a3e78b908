import json

NIGHTLY = {"train": "0 3 * * *"}
BOTH = {**NIGHTLY, "refresh": "15 * * * *"}


def test_kubeflow_schedules_have_seconds_and_neither_overlap_nor_catch_up(towerline, kubeflow):
    towerline(kubeflow, "schedule", "apply", schedules=NIGHTLY)
    [sent] = kubeflow.schedules.values()
    assert sent["trigger"] == {"cron_schedule": {"cron": "0 0 3 * * *"}}
    assert (sent["max_concurrency"], sent["no_catchup"], sent["mode"]) == (1, True, "ENABLE")


def test_vertex_schedules_have_a_zone_and_neither_overlap_nor_queue(towerline, vertex):
    towerline(vertex, "schedule", "apply", schedules=NIGHTLY)
    [sent] = vertex.schedules.values()
    assert sent["cron"] == "TZ=Etc/UTC 0 3 * * *"
    assert sent["maxConcurrentActiveRunCount"] == sent["maxConcurrentRunCount"] == "1"
    assert not sent.get("allowQueueing")
    assert sent["createPipelineJobRequest"]["parent"] == vertex.PARENT
    assert not sent["createPipelineJobRequest"].get("pipelineJobId")


def test_scheduled_runs_take_their_own_time_and_the_horizon_between_releases(towerline, service):
    result = towerline(service, "schedule", "apply", schedules=BOTH)
    assert "The horizon is 1h." in result.output
    assert len(service.schedules) == 2
    for arguments in map(service.arguments, service.schedules.values()):
        assert arguments["as_of"] == arguments["run_id"] == ""
        assert json.loads(arguments["config"])["horizon"] == "1h"


def test_a_horizon_that_was_set_is_kept(towerline, kubeflow):
    towerline(kubeflow, "schedule", "apply", "--horizon", "3D", schedules=NIGHTLY)
    [sent] = kubeflow.schedules.values()
    assert json.loads(kubeflow.arguments(sent)["config"])["horizon"] == "3D"


def test_applying_again_changes_cron_and_image_and_keeps_a_pause(towerline, service):
    towerline(service, "schedule", "apply", schedules=NIGHTLY)
    service.pause(*service.schedules)
    towerline(service, "schedule", "apply", schedules={"train": "30 4 * * MON"}, image="example.com/pipeline:2")

    [sent] = service.schedules.values()
    assert "pipeline:2" in json.dumps(sent)
    assert "pipeline:1" not in json.dumps(sent)
    assert towerline(service, "schedule", "list").output.startswith("news-train  30 4 * * MON UTC  paused")


def test_an_unchanged_kubeflow_schedule_is_left_alone(towerline, kubeflow):
    towerline(kubeflow, "schedule", "apply", schedules=NIGHTLY)
    before = list(kubeflow.schedules)
    towerline(kubeflow, "schedule", "apply", schedules=NIGHTLY)
    assert list(kubeflow.schedules) == before


def test_a_refused_update_leaves_the_old_schedule_in_force(towerline, service):
    towerline(service, "schedule", "apply", schedules=NIGHTLY)
    service.faults.update(POST=[400], PATCH=[400])
    assert towerline(service, "schedule", "apply", schedules={"train": "0 4 * * *"}).exit_code == 1
    assert towerline(service, "schedule", "list").output.startswith("news-train  0 3 * * * UTC  active")


def test_a_kubeflow_schedule_is_not_replaced_during_its_run(towerline, kubeflow):
    towerline(kubeflow, "schedule", "apply", schedules=NIGHTLY)
    [id] = kubeflow.schedules
    kubeflow.runs.append({"run_id": "tonight", "recurring_run_id": id, "state": "RUNNING"})
    result = towerline(kubeflow, "schedule", "apply", schedules={"train": "0 4 * * *"})
    assert (result.exit_code, list(kubeflow.schedules)) == (1, [id])
    assert "runs/details/tonight" in result.output

    kubeflow.runs[0]["state"] = "SUCCEEDED"
    towerline(kubeflow, "schedule", "apply", schedules={"train": "0 4 * * *"})
    assert id not in kubeflow.schedules
    assert kubeflow.requests[-2]["query"] == {"propagation_policy": "ORPHAN"}


def test_doubles_on_later_pages_and_dropped_schedules_go_but_other_recommenders_stay(towerline, service):
    towerline(service, "schedule", "apply", schedules=NIGHTLY, name="shop")
    towerline(service, "schedule", "apply", schedules=BOTH)
    id, train = list(service.schedules.items())[1]
    service.schedules["double"] = {
        key: value.removesuffix(id) + "double" if key in ("name", "recurring_run_id") else value
        for key, value in train.items()
    }
    towerline(service, "schedule", "apply", schedules=NIGHTLY)

    for name in ("news", "shop"):
        [line] = towerline(service, "schedule", "list", name=name).output.splitlines()
        assert line.startswith(f"{name}-train")


def test_delete_removes_only_what_is_named(towerline, service):
    towerline(service, "schedule", "apply", schedules=BOTH)
    assert towerline(service, "schedule", "delete", "refresh").output == "Deleted news-refresh: 15 * * * * UTC\n"
    assert towerline(service, "schedule", "delete", "refresh").exit_code == 2
    assert len(service.schedules) == 1


def test_a_fixed_time_or_no_schedules_is_refused(towerline, kubeflow):
    assert towerline(kubeflow, "schedule", "apply", "--as-of", "2026-01-01", schedules=NIGHTLY).exit_code == 2
    assert towerline(kubeflow, "schedule", "apply").exit_code == 2
    assert not kubeflow.requests
