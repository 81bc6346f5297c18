import io
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from spam_support import COMMAND, mail, maildir, mails, mbox, run, text
from support import ROOT

from widemargin.cli.spam import main

SPAM, HAM = mail(True, 5000, noise=0), mail(False, 5000, noise=0)


@pytest.fixture
def spam(trained, tmp_path, monkeypatch, capsysbinary):
    """Runs the command in this process, in an empty folder, on a trained store."""

    def call(*arguments, given=b""):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(given)))
        code = main(["--db", str(trained.path), *map(str, arguments)])
        out, error = capsysbinary.readouterr()
        return code, out.decode(), error.decode()

    monkeypatch.chdir(tmp_path)
    return call


def write_lines(path, is_spam):
    path.write_text("".join(f"{text(is_spam, number)}\n" for number in range(12)), "utf-8")
    return path


def test_exit_codes_are_bogofilter_s(spam):
    assert spam("classify", given=SPAM)[0] == 0
    assert spam("classify", "-", given=HAM)[0] == 1
    assert spam("classify", "--spam-cutoff", "1", given=SPAM)[0] == 2
    code, out, _ = spam("classify", "--json", given=mbox([HAM, HAM]))
    results = [json.loads(line) for line in out.splitlines()]
    assert code == 0 and [each["source"] for each in results] == [
        "standard input:1",
        "standard input:2",
    ]
    assert set(results[0]) == {"source", "verdict", "probability", "score"}
    assert spam("classify", "--help")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "COMMAND"),
        (["classify", "--nonsense"], "--nonsense"),
        (["classify", "--spam-cutoff", "2"], "from 0 to 1"),
        (["classify", "missing.eml"], "missing.eml"),
        (["classify"], "there is no message"),
        (["classify", "--db", "missing.db"], "nothing has been learned"),
        (["stats", "--db", "."], "unable to open"),
        (["learn"], "--spam PATH"),
        (["learn", "."], "a folder has no labels"),
        (["forget", "--db", "missing.db", "-"], "nothing has been learned"),
        (["explain", "-"], "takes one message"),
        (["evaluate", "--spam", "-", "--plot", "out.doc"], ".png"),
    ],
)
def test_every_error_is_one_line_and_exits_3(arguments, complaint, spam, tmp_path):
    code, out, error = spam(*arguments)
    assert (code, out, error.count("\n")) == (3, "", 1) and complaint in error
    assert not (tmp_path / "missing.db").exists()


def test_filter_never_loses_a_mail(spam, monkeypatch):
    forged = b"X-Spam-Flag: NO\n" + SPAM
    code, out, error = spam("filter", "--db", "missing.db", given=forged)
    assert (code, out) == (0, forged.decode()) and "nothing has been learned" in error
    assert spam("filter", "--nonsense", given=forged)[:2] == (3, forged.decode())
    monkeypatch.setattr("widemargin.spam.model.blocks", lambda _: 1 / 0)
    assert spam("filter", given=forged)[:2] == (0, forged.decode())
    assert spam("classify", given=forged)[0] == 3
    with monkeypatch.context() as patch:
        patch.setattr("sys.stderr", None)
        assert spam("filter", given=forged)[:2] == (0, forged.decode())


def test_classify_reads_a_huge_mail_to_its_end(spam):
    assert spam("classify", given=SPAM + b"cash prize\n" * 400_000)[0] != 3
    assert sys.stdin.buffer.read() == b""


def test_learn_forget_and_stats(spam, tmp_path):
    lines = write_lines(tmp_path / "lines.txt", True)
    (tmp_path / "table.tsv").write_text(
        "spam\twin cash now\nham\tsee you at lunch\nham\tall is well\n"
    )
    inbox = maildir(tmp_path / "inbox", mails(False, 3, 119))
    maildir(inbox / "Junk", [SPAM])
    code, out, error = spam(
        "learn", "table.tsv", "--spam", lines, "--ham", inbox, "--spam", "inbox/Junk"
    )
    assert code == 0 and "Read 8 messages: 3 spam and 5 ham." in out and "Learned 7 new" in out
    assert "add --lines" in error
    assert "labels of its own" in spam("learn", "--lines", "--ham", inbox, "table.tsv")[2]
    assert spam("forget", lines, "-", given=HAM)[1] == "Read 2 messages, and forgot 1.\n"
    assert spam("learn", "--lines", "--spam", lines)[2] == ""
    assert "134 spam and 124 ham" in spam("stats")[1]
    assert json.loads(spam("stats", "--json")[1])["spam"] == 134


def test_explain_shows_tokens_as_harmless_text(spam):
    spam("learn", "--spam", "-", given=b"\x1b[2J cash")
    out = spam("explain", "-", given=b"\x1b[2J cash")[1]
    assert '"cash"' in out and '"\\x1b"' in out and "\x1b" not in out


def test_the_classroom_case(spam, trained, tmp_path):
    files = [
        "--spam",
        write_lines(tmp_path / "a", True),
        "--ham",
        write_lines(tmp_path / "b", False),
    ]
    before = trained.path.read_bytes()
    code, out, _ = spam("evaluate", "--lines", *files, "--plot", "out.svg")
    assert code == 0 and "24 messages: 12 spam and 12 ham" in out and "100.00% by the score" in out
    assert (tmp_path / "out.svg").read_text().count('id="axes_') == 2
    assert json.loads(spam("evaluate", "--lines", "--json", *files)[1])["accuracy"] == 1
    code, _, error = spam("evaluate", *files)
    assert code == 3 and "--lines" in error and trained.path.read_bytes() == before


@pytest.mark.parametrize("command", ["classify", "filter"])
def test_scoring_imports_nothing_heavy(command, trained):
    html = b"From: a\nContent-Type: text/html\n\n<p>" + "代开发票".encode("gbk") * 9
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = run(command, "--db", trained.path, given=html, env=environment)
    imported = set(re.findall(r"\| +(\w+)", done.stderr.decode()))
    assert done.returncode < 3 and {"lxml", "charset_normalizer"} <= imported
    assert not imported & {"numba", "sklearn", "numpy", "scipy", "typer", "pandas"}


def test_a_console_without_chinese(trained):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = run("explain", "--db", trained.path, "-", given="发票".encode(), env=environment)
    assert done.returncode == 0 and b"\\u53d1" in done.stdout


@pytest.mark.parametrize(("program", "flags"), [("procmail", ["-m"]), ("maildrop", [])])
def test_the_documented_recipes_deliver(program, flags, trained_store, tmp_path):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    page = (ROOT / "docs/spam.md").read_text("utf-8")
    recipe = re.search(f"```{program}\n(.*?)```", page, re.DOTALL)[1]
    script = tmp_path / "deliver"
    script.write_text(
        f"#!/bin/sh\nPYTHONPATH='{os.pathsep.join(sys.path)}' "
        f"exec {' '.join(COMMAND)} filter --db '{trained_store}'\n"
    )
    script.chmod(0o700)
    inbox = maildir(tmp_path / "Maildir", [])
    junk = maildir(inbox / ".Junk", [])
    recipe = recipe.replace("$HOME/.local/bin/widemargin spam filter", str(script))
    (tmp_path / "rules").write_text(recipe.replace("$HOME", str(tmp_path)))
    (tmp_path / "rules").chmod(0o600)
    for message in b"X-Spam-Flag: NO\n" + SPAM, b"X-Spam-Flag: YES\n" + HAM:
        subprocess.run([program, *flags, tmp_path / "rules"], input=message, check=True, timeout=60)
    for folder, message in (junk, SPAM), (inbox, HAM):
        (delivered,) = (folder / "new").iterdir()
        assert message in delivered.read_bytes()
