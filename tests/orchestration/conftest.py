import socket

import google.auth
import pytest
import yaml
from click.testing import CliRunner
from google.auth.credentials import AnonymousCredentials

from tests.orchestration import fakes
from towerline.cli.main import main
from towerline.orchestration import dag, submit


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """Google's clients get anonymous credentials, so none looks for real ones, and no other host can be resolved."""
    resolve = socket.getaddrinfo

    def only_loopback(host, *args, **kwargs):
        assert host in ("127.0.0.1", "localhost"), f"a test tried to reach {host}"
        return resolve(host, *args, **kwargs)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setattr(google.auth, "default", lambda *args, **kwargs: (AnonymousCredentials(), None))
    monkeypatch.setattr(submit, "POLL_SECONDS", 0)


@pytest.fixture
def kubeflow():
    with fakes.Kubeflow() as fake:
        yield fake


@pytest.fixture
def vertex():
    with fakes.Vertex() as fake:
        yield fake


@pytest.fixture(params=["kubeflow", "vertex"])
def service(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def compiled():
    return {}


@pytest.fixture
def towerline(tmp_path, monkeypatch, compiled):
    """Run a command against a service, with `deploy` added to a working config's section of that name."""
    compile = dag.compile

    def compile_once(config, which, output):
        """Compiling is most of these tests' time, and depends on neither the fake's address nor the crons."""
        deploy = config.deploy.model_dump_json(
            exclude={"kubeflow": {"host"}, "vertex": {"endpoint"}, "schedules": True}
        )
        key = (which, config.model_dump_json(exclude={"deploy"}), deploy)
        if key not in compiled:
            compile(config, which, output)
            compiled[key] = output.read_bytes()
        output.write_bytes(compiled[key])

    monkeypatch.setattr(dag, "compile", compile_once)

    def run(service, *command, **deploy):
        config = {
            "root": "gs://bucket/news",
            "data": {"events": {"path": "gs://bucket/data/events.parquet"}},
            "deploy": {"name": "news", "image": "example.com/pipeline:1", **service.settings, **deploy},
        }
        (tmp_path / "towerline.yaml").write_text(yaml.safe_dump(config))
        return CliRunner().invoke(
            main, [*command, "--config", str(tmp_path / "towerline.yaml")], catch_exceptions=False
        )

    return run
