import json
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import click
import jsonschema
import pytest

from towerline import config_file, schema_files
from towerline.bundled import BUNDLED
from towerline.cli.options import config_options
from towerline.config import Config
from towerline.errors import InputError


@pytest.fixture
def configured(tmp_path, monkeypatch):
    """The config and as_of that a command gets, from a file in project/ and options."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "project").mkdir()

    def read(text, *options):
        (tmp_path / "project/towerline.yaml").write_text(text)
        command = click.command()(config_options(lambda config, as_of: (config, as_of)))
        return command.main(["--config", "project/towerline.yaml", *options], standalone_mode=False)

    return read


def test_options_override_the_file_and_paths_start_where_they_were_written(configured, tmp_path):
    text = "root: out\nhorizon: 2D\nseed: 4\ndata: {events: {path: a.csv, event: view}, items: {path: i.csv}}"
    config, as_of = configured(text, "--events", "b.csv", "--horizon", "3h", "--set", "text.encoder=tfidf")
    assert config.locations == {"events": f"{tmp_path}/b.csv", "items": f"{tmp_path}/project/i.csv"}
    assert (config.root, config.horizon, config.seed) == (f"{tmp_path}/project/out", timedelta(hours=3), 4)
    assert (config.data.events.event, config.text.encoder, as_of) == ("view", "tfidf", None)


def test_the_data_folder_may_be_a_bucket(configured):
    config, _ = configured("data: {events: {path: logs/*.csv}}", "--data-dir", "gs://bucket/data/")
    assert config.locations == {"events": "gs://bucket/data/logs/*.csv"}


def test_codes_that_yaml_would_convert_stay_text(configured):
    config, _ = configured(
        "repeats: yes\ngate:\ndata: {only: {language: [no]}, events: {names: {007: view, on: like}}}"
    )
    assert config.data.only.language == ["no"]
    assert list(config.data.events.names) == ["007", "on"]
    assert config.repeats is True


def test_as_of_without_a_zone_is_in_the_configured_one(configured):
    _, as_of = configured("data: {timezone: Europe/Berlin}", "--as-of", "2024-07-01")
    assert as_of == datetime(2024, 6, 30, 22, tzinfo=UTC)


def test_a_context_narrows_the_catalogue(configured):
    config, _ = configured("serving: {contexts: {video: {content_types: [video/mp4]}}}", "--context", "video")
    assert (config.data.only.content_type, config.data.only.language) == (["video/mp4"], None)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("data: {events: {pth: a.csv}}", (), r"towerline.yaml[\s\S]*data.events.pth: unknown key. Did you mean path\?"),
        (
            "serving: {contexts: {a: {langs: [en]}}}",
            (),
            "serving.contexts.a.langs: unknown key. Did you mean languages",
        ),
        ("data: {events: {keep: [{colum: a}]}}", (), "data.events.keep.0.colum: unknown key. Did you mean column"),
        ("seed: many", (), "seed: found 'many'"),
        ("horizon: 2", (), "horizon: '2' is not a length of time"),
        ("data: {events: a.csv}", ("--events", "b.csv"), "data.events: found 'a.csv'. Input should be keys and values"),
        ("seed: 1\nseed: 2", (), r"'seed' is given twice[\s\S]*line 2"),
        ("root: [a", (), "cannot be read as YAML"),
        ("- root", (), "must hold keys and values"),
        ("", ("--preset", "clasic"), "found 'clasic'.*'classic'"),
        ("", ("--as-of", "03/04/2024"), "'03/04/2024' is not a time"),
        ("", ("--root", "az://container"), "Cannot use az://container"),
        ("", ("--context", "video"), "no 'video'; it has: none"),
    ],
)
def test_faults_are_shown_with_what_was_found(configured, text, options, message):
    with pytest.raises(InputError, match=message):
        configured(text, *options)


def test_the_default_config_survives_json_and_fits_its_schema():
    document = Config().model_dump(mode="json")
    assert config_file.parse(json.dumps(document)) == Config()
    jsonschema.validate(document, json.loads((BUNDLED / "schemas/config.json").read_text()))


@pytest.mark.parametrize("name", schema_files.MODELS)
def test_the_schema_files_are_current(name):
    current = (BUNDLED / "schemas" / name).read_text() == schema_files.text_of(schema_files.MODELS[name])
    assert current, "run `python -m towerline.schema_files`"


def test_help_lists_every_command_without_a_heavy_import():
    script = (
        "import sys; from towerline.cli.main import main; main(['--help'], standalone_mode=False);"
        "print({'pydantic', 'numpy', 'kfp', 'tensorflow', 'pandas', 'google.auth', 'boto3'} & set(sys.modules))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert all(f"\n  {name} " in output for name in ("demo", "run", "check", "recommend", "serve", "models", "submit"))
    assert output.endswith("set()\n")
