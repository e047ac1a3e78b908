from datetime import timedelta

import pytest

from towerline.orchestration import cron
from towerline.orchestration.config import DeployConfig

VERTEX = {"project": "acme", "region": "us-central1", "service_account": "a@b"}


@pytest.mark.parametrize("image", ["pipeline:1.2", "localhost:5000/a/pipeline:v1", "pipeline@sha256:" + "a" * 64])
def test_a_fixed_image_is_accepted(image):
    assert DeployConfig(image=image).image == image


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"image": "pipeline"}, "no fixed image"),
        ({"image": "pipeline:latest"}, "no fixed image"),
        ({"image": "localhost:5000/pipeline"}, "no fixed image"),
        ({"webhook_secret": "https://chat.example.com/hook"}, "name of a secret"),
        ({"vertex": VERTEX, "webhook_secret": "hook"}, "no Kubernetes Secrets"),
        ({"vertex": VERTEX, "kubeflow": {"host": "http://localhost"}}, "both"),
        ({"schedules": {"train": "0 0 3 * * *"}}, "five fields"),
        ({"schedules": {"train": "@daily"}}, "five fields"),
        ({"schedules": {"train": "0 24 * * *"}}, "bad hour"),
        ({"schedules": {"train": "0 3 31 2 *"}}, "bad day-of-month"),
        ({"schedules": {"train": "0 3 * * 7"}}, "Sunday is 0"),
        ({"schedules": {"train": "0 3 L * *"}}, "L or #"),
        ({"schedules": {"train": "0 3 1 * MON"}}, "keep one"),
    ],
)
def test_unsafe_or_ambiguous_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        DeployConfig(**settings)


def test_a_step_overrides_only_what_it_names():
    deploy = DeployConfig(resources={"memory": "32G", "retries": 3}, steps={"gate": {"cpu": 4, "retries": 1}})
    gate = deploy.resources_of("gate")
    assert (gate.cpu, gate.memory, gate.retries) == ("4", "32G", 1)
    assert deploy.resources_of("push") == deploy.resources


@pytest.mark.parametrize(
    ("crons", "hours"),
    [
        (["0 3 * * *"], 24),
        (["0 3 * * MON-FRI"], 24),
        (["0 3 * JUL SUN"], 168),
        (["0 3 * * *", "0 * * * *"], 1),
        (["30 3 * * *", "0 */6 * * *"], 6),
        (["0 0 * * *", "0 12 * * *"], 12),
    ],
)
def test_the_usual_gap_is_between_runs_of_any_schedule(crons, hours):
    assert cron.usual_gap(map(cron.check, crons)) == timedelta(hours=hours)
