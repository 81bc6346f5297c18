import re
import shlex
import shutil

import matplotlib
import pytest
from support import ROOT
from typer.testing import CliRunner

from widemargin.cli.main import app

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(autouse=True)
def in_a_copy_of_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")


@pytest.mark.parametrize(
    "snippet",
    [
        pytest.param(snippet, id=page.name)
        for page in PAGES
        for snippet in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ],
)
def test_a_snippet_runs_and_prints(snippet, capsys):
    exec(snippet, {})
    assert capsys.readouterr().out


def test_the_readme_shows_what_its_command_prints():
    readme = PAGES[0].read_text("utf-8")
    result = CliRunner().invoke(app, shlex.split(re.search(r"-m widemargin (.*)", readme)[1]))
    assert result.exit_code == 0 and result.stdout in readme
