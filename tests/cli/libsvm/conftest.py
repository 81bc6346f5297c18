import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from widemargin.cli.libsvm import predict, scale, train


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write():
    def write_rows(name, X, y, first_index=1):
        lines = (
            f"{label:.6g}"
            + "".join(f" {index}:{x:.6g}" for index, x in enumerate(row, first_index) if x)
            for label, row in zip(y, X, strict=True)
        )
        Path(name).write_text("\n".join(lines) + "\n")

    return write_rows


@pytest.fixture
def ours(capsys):
    def run(line, status=0):
        name, *words = line.split()
        command = {"train": train, "predict": predict, "scale": scale}[name]
        result = Result(command.main(words), *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture
def theirs():
    if not shutil.which("svm-train"):
        pytest.skip("LIBSVM's programs are not installed")

    def run(line):
        done = subprocess.run(f"svm-{line}".split(), capture_output=True, text=True, check=True)
        return Result(0, done.stdout, done.stderr)

    return run
