import runpy
import sys

import pytest
from docs_support import PAGES, blocks
from support import ROOT

# drawing.py is the part that the others share.
SCRIPTS = sorted({path.stem for path in ROOT.glob("examples/*.py")} - {"drawing"})


@pytest.mark.parametrize(
    "snippet",
    [
        pytest.param(block.content, id=page.name)
        for page in PAGES
        for block in blocks(page)
        if block.info == "python"
    ],
)
def test_a_snippet_runs_and_prints(snippet, home, capsys):
    exec(snippet, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("name", SCRIPTS)
def test_an_example_draws_the_pictures_of_its_page(name, home, monkeypatch):
    monkeypatch.setattr("sys.argv", [f"examples/{name}.py"])
    monkeypatch.delitem(sys.modules, "drawing", raising=False)  # another copy's
    runpy.run_path(str(home / f"examples/{name}.py"), run_name="__main__")
    drawn, kept = ({path.name for path in top.glob(f"docs/{name}/*")} for top in (home, ROOT))
    assert drawn and drawn == kept
