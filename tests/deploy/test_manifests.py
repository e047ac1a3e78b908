import re

import kubernetes_validate
import pytest
import yaml

from towerline.bundled import BUNDLED

MANIFESTS = BUNDLED / "deploy/kubernetes"
RESOURCES = [
    resource
    for file in yaml.safe_load((MANIFESTS / "kustomization.yaml").read_text())["resources"]
    for resource in yaml.safe_load_all((MANIFESTS / file).read_text())
]


def of_kind(kind):
    return {resource["metadata"]["name"]: resource["spec"] for resource in RESOURCES if resource["kind"] == kind}


@pytest.mark.parametrize("name", of_kind("Deployment"))
def test_each_server_is_reached_by_its_service_and_covered_by_the_network_policy(name):
    pod, service = of_kind("Deployment")[name]["template"], of_kind("Service")[name]
    [policy], [container] = of_kind("NetworkPolicy").values(), pod["spec"]["containers"]
    labels, ports = pod["metadata"]["labels"].items(), {port["name"] for port in container["ports"]}

    assert service["selector"].items() <= labels
    assert policy["podSelector"]["matchLabels"].items() <= labels
    assert {port["targetPort"] for port in service["ports"]} == ports
    assert ports <= {port["port"] for rule in policy["ingress"] for port in rule["ports"]}


def test_the_manifests_fit_the_kubernetes_schemas():
    assert {kubernetes_validate.validate(resource, "1.37", strict=True) for resource in RESOURCES} == {"1.37"}


def test_beams_launcher_is_of_the_locked_version():
    locked = re.search(r"apache-beam==(\S+)", (BUNDLED / "requirements.lock").read_text())[1]
    assert f"_sdk:{locked}\n" in (BUNDLED / "containers/pipeline.Dockerfile").read_text()
