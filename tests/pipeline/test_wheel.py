import os
import subprocess
import sys
import zipfile
from pathlib import Path


def test_the_wheel_has_one_name_and_brings_its_own_dag(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name.partition("/")[0] for name in wheel.namelist() if ".dist-info" not in name} == {"towerline"}
        wheel.extractall(tmp_path / "installed")
    program = "import towerline.bundled as b; print(b.BUNDLED); from towerline.cli.main import main; main()"
    command = [sys.executable, "-c", program, "compile", "--output", "pipeline.yaml"]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "installed")}
    done = subprocess.run(command, cwd=tmp_path, env=environment, check=True, capture_output=True, text=True)
    assert done.stdout.startswith(str(tmp_path / "installed"))
    assert "exec-fit-towers" in (tmp_path / "pipeline.yaml").read_text()
