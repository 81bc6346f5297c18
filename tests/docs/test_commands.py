"""Every command in the manual runs as written or, if `CANNOT_RUN` says why not, is checked."""

import argparse
import io
import pkgutil
import re
import runpy
import shlex
import sys
import tomllib
from contextlib import redirect_stdout, suppress
from pathlib import Path

import pytest
import typer
from docs_support import PAGES, blocks, spans
from packaging.requirements import Requirement
from support import ROOT
from typer.testing import CliRunner

from widemargin.cli.main import app

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
COMMANDS = typer.main.get_command(app).commands
STARTS_A_COMMAND = re.compile(r"(widemargin[-\w]*|python|pip|dask) ")
# Python is run by test_examples.py, and the first two recipes by tests/spam/test_command.py.
LANGUAGES = {"", "sh", "text", "python", "math", "json", "procmail", "maildrop", "sieve"}


def check_install(words):
    for word in words[words.index("install") + 1 :]:
        wanted = Requirement(re.sub(r"^\.", PROJECT["name"], word))
        assert wanted.name == PROJECT["name"]
        assert wanted.extras <= PROJECT["optional-dependencies"].keys()


def check_in_ci(words):
    assert shlex.join(words) in (ROOT / ".ci/run").read_text("utf-8")


def check_benchmark(words):
    """Run the script as far as reading its options, or load it if it has none."""
    script, parse = ROOT / words[1], argparse.ArgumentParser.parse_args

    class Parsed(Exception):
        pass

    def parse_and_stop(parser):
        raise Parsed(parse(parser))

    has_options = ".parse_args()" in script.read_text("utf-8")
    assert has_options or not any(word.startswith("-") for word in words)
    with pytest.MonkeyPatch.context() as patch, suppress(Parsed):
        patch.setattr(sys, "argv", words[1:])
        patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
        runpy.run_path(str(script), run_name="__main__" if has_options else None)


def check_dask(words):
    command = pkgutil.resolve_name(f"distributed.cli.dask_{words[1]}:main")
    command.make_context(words[1], words[2:])  # This parses, and starts nothing.


def check_options(words):
    COMMANDS[words[1]].make_context(words[1], words[2:])


def check_synopsis(words):
    known = {name for each in COMMANDS[words[1]].params for name in each.opts + each.secondary_opts}
    assert set(re.findall(r"(?<![\w-])--?\w[\w-]*", " ".join(words))) <= known


CANNOT_RUN = {  # why, which commands, and what is checked instead
    "installs": (r"^(python -m )?pip install ", check_install),
    "is this test run": (r"^python -m pytest ", check_in_ci),
    "is a benchmark": (r"^python benchmarks/", check_benchmark),
    "serves a cluster": (r"^dask ", check_dask),
    "needs a cluster": (r"^widemargin .* --scheduler ", check_options),
    "needs a GPU": (r"^widemargin .* --device cuda", check_options),
    "is a synopsis": (r"^widemargin \w+ (DATA|MODEL)\b", check_synopsis),
}


def obstacle(words):
    line = " ".join(words)
    return next((why for why, (which, _) in CANNOT_RUN.items() if re.search(which, line)), None)


def split(text):
    parts = (shlex.split(part, comments=True) for part in re.split(r"\n|&&", text))
    return [words for words in parts if words]


def commands(page):
    shell = (each for each in blocks(page) if each.info == "sh" or is_command(each))
    return [words for block in shell for words in split(block.content)]


def is_command(token):
    return token.info != "python" and STARTS_A_COMMAND.match(token.content)


def mentions(page):
    """Commands within sentences."""
    code = (each for each in spans(page) if each.type == "code_inline" and is_command(each))
    return [words for span in code for words in split(span.content.replace("\n", " "))]


def run(words):
    """In this process, since starting another takes seconds. Returns the output."""
    if words[-2] == ">":
        return Path(words[-1]).write_text(run(words[:-2]), "utf-8")
    program, *arguments = words[2:] if words[:2] == ["python", "-m"] else words
    arguments = [str(Path(word).expanduser()) if word[0] == "~" else word for word in arguments]
    if program == "widemargin":
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        verdicts = (1, 2) if arguments[:2] == ["spam", "classify"] else ()
        assert result.exit_code in (0, *verdicts), f"{words}: {result.output}"
        return result.stdout
    assert program in PROJECT["scripts"], f"Teach run() or CANNOT_RUN about {words}."
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as output:
        assert pkgutil.resolve_name(PROJECT["scripts"][program])(arguments) == 0, words
    output.seek(0)
    return output.read()


def runnable(page):
    return [words for words in commands(page) if not obstacle(words)]


@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=lambda page: page.name)
def test_a_page_s_commands_run_in_order(page, own_files):
    for words in runnable(page):
        run(words)


@pytest.mark.parametrize(
    "words",
    [
        pytest.param(words, id=f"{page.name}: {' '.join(words)} {obstacle(words)}")
        for page in PAGES
        for words in commands(page) + mentions(page)
        if obstacle(words)
    ],
)
def test_a_command_that_cannot_run_here_is_well_formed(words):
    CANNOT_RUN[obstacle(words)][1](words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_block_is_overlooked(page):
    assert {block.info for block in blocks(page)} <= LANGUAGES


def test_the_readme_shows_what_its_command_prints(home):
    readme = ROOT / "README.md"
    assert f"```text\n{run(runnable(readme)[0])}```" in readme.read_text("utf-8")


def test_the_chinese_readme_suits_windows_shells():
    # Windows PowerShell has no && or <, and cmd has no ~, # or single quotes.
    shell = [block.content for block in blocks(ROOT / "README.zh.md") if block.info == "sh"]
    assert shell and not re.search(r"[&<~#'$\\]", "".join(shell))
