"""The manual's commands, snippets and links."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pandas as pd
import pytest
from click.testing import CliRunner

from tests.releases.publishing import publish_folder
from tests.simulated import AS_OF
from towerline import config_file
from towerline.cli.main import main

pytestmark = pytest.mark.xdist_group("manual")

TOP = Path(__file__).parents[2]
PAGES = [TOP / "README.md", TOP / "examples/README.md", *sorted((TOP / "docs").glob("*.md"))]
# These fit, export, listen or call a service, and have tests of their own. Here their options are only parsed.
PARSED_ONLY = {"demo", "run", "refresh", "rollback", "promote", "serve", "submit", "schedule"}


def blocks(page, language):
    text = page.read_text().replace("u1", "u001").replace("i7", "a007")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.stem
    )


@pytest.fixture
def workplace(feed, release, tmp_path, monkeypatch):
    """A folder with the files that the manual names."""
    monkeypatch.chdir(tmp_path)
    for path in feed.glob("*.parquet"):
        table = pd.read_parquet(path)
        lists = {name: table[name].map("|".join) for name in ("categories", "labels", "interests") if name in table}
        table.assign(**lists).to_csv(f"{path.stem}.csv", index=False)
    Path("towerline.yaml").write_text(blocks(TOP / "docs/configuration.md", "yaml")[0])
    shutil.copytree(TOP / "examples", "examples")
    Path("ml-latest-small").mkdir()
    Path("ml-latest-small/ratings.csv").write_text("userId,movieId,rating,timestamp\n1,1,4.5,964982703\n")
    Path("ml-latest-small/movies.csv").write_text("movieId,title,genres\n1,A film,Comedy|Drama\n")
    publish_folder(tmp_path / "ROOT", release, as_of=AS_OF)


def parse(command, words):
    if isinstance(command, click.Group):
        return parse(command.get_command(click.Context(command), words[0]), words[1:])
    command.make_context(command.name, words)


@pages_with("sh")
def test_commands(page, workplace):
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *words = shlex.split(line, comments=True) or [""]
        if program.endswith("towerline") and words[0] in PARSED_ONLY:
            parse(main, words)
        elif program.endswith("towerline"):
            result = CliRunner().invoke(main, words)
            assert result.exit_code == 0, f"{line}\n{result.output}"
        elif program == "python" and words[0].endswith(".py"):
            assert (TOP / words[0]).exists()
        elif program == "make":
            assert re.search(
                rf"^{words[0]}:", (TOP / "Makefile").read_text() + (TOP / "containers/containers.mk").read_text(), re.M
            )


@pages_with("python")
def test_python_snippets(page, workplace, capsys):
    for snippet in blocks(page, "python"):
        exec(snippet, {})
        assert re.search(r"a\d{3}", capsys.readouterr().out)


@pages_with("yaml")
def test_configs(page, tmp_path):
    for snippet in blocks(page, "yaml"):
        (tmp_path / "config.yaml").write_text(snippet)
        assert config_file.load(tmp_path / "config.yaml").model_fields_set


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
