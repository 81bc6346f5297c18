"""Time and peak memory of each job at a usual size and at ten times that, on generated data.

python benchmarks/growth.py [--only JOB...] [--peers]

Each measurement has a process of its own, which first does the job on a few rows so that imports
and compilation are left out. Memory is the peak above what the process held before, on Linux.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import widemargin
from widemargin.spam import SpamFilter

FEW_ROWS = 3000  # enough to reach the code that large jobs use
Work = Callable[[], Any]


def _points(rows: int) -> tuple[np.ndarray, np.ndarray]:
    random = np.random.default_rng(rows)
    X = random.normal(size=(rows, 20))
    return X, X[:, 0] * X[:, 1] + X[:, 2] + random.normal(size=rows) / 2 > 0


def _table(rows: int, is_mixed: bool) -> pd.DataFrame:
    """A mixed table has ids, empty cells, and a category with a comma and with Chinese."""
    X, y = _points(rows)
    table = pd.DataFrame(X[:, :10].round(5)).add_prefix("x").assign(label=y.astype(int))
    if is_mixed:
        towns = np.random.default_rng(0).choice(["Rome", "Paris, Texas", "北京"], rows)
        table = table.assign(town=towns, id=[f"u{row}" for row in range(rows)])
        table = table.assign(x3=table["x3"].mask(X[:, 10] > 1), label=np.where(y, "yes", "no"))
    return table


def _csv(rows: int, folder: Path, is_mixed: bool) -> Path:
    _table(rows, is_mixed).to_csv(path := folder / f"{rows}.csv", index=False)
    return path


def _mails(count: int, seed: int) -> tuple[list[str], list[str]]:
    """Spam and ham of 150 words by Zipf's law. One word in 12 is from its label's own list."""
    random = np.random.default_rng(seed)
    letters = np.random.default_rng(0).integers(ord("a"), ord("z") + 1, (60_000, 6), np.uint8)
    words = letters.view("S6").ravel().astype(str)
    ranks = (20_000 ** random.random((count, 150))).astype(int)
    ranks += 20_000 * (random.random(ranks.shape) < 1 / 12) * (1 + np.arange(count)[:, None] % 2)
    mails = [
        f"From: {row[0]}@example.org\nSubject: {' '.join(row[1:5])}\n\n{' '.join(row[5:])}\n"
        for row in words[ranks].tolist()
    ]
    return mails[::2], mails[1::2]


def kernel_fit(rows: int, _: Path) -> Work:
    X, y = _points(rows)
    return lambda: rows * len(widemargin.SVC().fit(X, y).support_)


def linear_fit(rows: int, _: Path) -> Work:
    return partial(widemargin.LinearSVC().fit, *_points(rows))


def prediction(rows: int, _: Path) -> Work:
    return partial(widemargin.SVC().fit(*_points(5000)).predict, _points(rows)[0])


def read_csv(read: Callable[[Path], Any], is_mixed: bool, rows: int, folder: Path) -> Work:
    return partial(read, _csv(rows, folder, is_mixed))


def read_libsvm(read: Callable[[Path], Any], rows: int, folder: Path) -> Work:
    X, y = _points(rows)
    template = " ".join(["%d", *(f"{7 * index}:%.4f" for index in range(1, 11))])
    np.savetxt(path := folder / f"{rows}.svm", np.column_stack([y, X[:, :10]]), template)
    return partial(read, path)


def _scikit_learn_reads(path: Path) -> Any:
    from sklearn.datasets import load_svmlight_file

    return load_svmlight_file(path)


def train_command(rows: int, folder: Path) -> Work:
    return partial(widemargin.workflows.train, _csv(rows, folder, True), kernel="linear")


def predict_command(rows: int, folder: Path) -> Work:
    model = widemargin.workflows.train(_csv(1000, folder, True)).model
    path = _csv(rows, folder, True)
    return partial(widemargin.workflows.predict, model, path, output=folder / "out.csv")


def spam_learning(count: int, folder: Path) -> Work:
    spam, ham = _mails(count, 0)
    return partial(SpamFilter(folder / f"{count}.db").learn, spam=spam, ham=ham)


def spam_scoring(count: int, folder: Path) -> Work:
    spam_learning(300, folder)()
    spam_filter, (spam, ham) = SpamFilter(folder / "300.db"), _mails(count, 1)
    return lambda: sum(each.score for each in spam_filter.classify_all(spam + ham))


class Job(NamedTuple):
    title: str
    rows: int
    prepare: Callable[[int, Path], Work]
    few_rows: int = FEW_ROWS


OURS = widemargin.read_data
JOBS = {
    "kernel": Job("Fit `SVC`, 20 features", 5000, kernel_fit),
    "linear": Job("Fit `LinearSVC`, 20 features", 100_000, linear_fit),
    "prediction": Job("Predict with an `SVC` of 5,000 rows", 100_000, prediction),
    "numeric": Job("Read a CSV of 11 numbers", 50_000, partial(read_csv, OURS, False)),
    "mixed": Job("Read a mixed CSV of 13 columns", 50_000, partial(read_csv, OURS, True)),
    "libsvm": Job("Read LIBSVM's format, 10 pairs a row", 50_000, partial(read_libsvm, OURS)),
    "train": Job("`train --kernel linear`, mixed CSV", 60_000, train_command, 51_000),
    "predict": Job("`predict -o`, mixed CSV", 50_000, predict_command),
    "learn": Job("Learn mails", 2000, spam_learning, 300),
    "score": Job("Score mails", 2000, spam_scoring, 300),
}
PEERS = {
    "numeric-peer": Job(
        "`pandas.read_csv`, numbers", 50_000, partial(read_csv, pd.read_csv, False)
    ),
    "mixed-peer": Job("`pandas.read_csv`, mixed", 50_000, partial(read_csv, pd.read_csv, True)),
    "libsvm-peer": Job("`load_svmlight_file`", 50_000, partial(read_libsvm, _scikit_learn_reads)),
}


def _megabytes(key: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.search(rf"{key}:\s+(\d+)", status)[1]) * 1024 / 1e6


def _release_free_memory() -> None:
    """What preparing the job left in the allocators would hide some of what the job takes."""
    import ctypes

    import pyarrow

    pyarrow.default_memory_pool().release_unused()
    ctypes.CDLL(None).malloc_trim(0)


def measure(job: Job, rows: int) -> tuple[float, float, int | None]:
    """Seconds, added megabytes and, of a kernel fit, rows x support vectors."""
    with tempfile.TemporaryDirectory() as folder:
        job.prepare(job.few_rows, Path(folder))()
        work = job.prepare(rows, Path(folder))
        _release_free_memory()
        Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
        before, started = _megabytes("VmRSS"), time.perf_counter()
        outcome = work()
        seconds, peak = time.perf_counter() - started, _megabytes("VmHWM")
    return seconds, peak - before, outcome if job.prepare is kernel_fit else None


def report(jobs: dict[str, Job]) -> None:
    print("| Job | Rows | Seconds | At ten times | Ratio | MB | At ten times | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    notes = []
    for name, job in jobs.items():
        command = [sys.executable, __file__, "--measure", name]
        runs = (subprocess.check_output([*command, str(k * job.rows)]) for k in (1, 10))
        seconds, sizes, entries = zip(*map(json.loads, runs), strict=True)
        print(
            f"| {job.title} | {job.rows:,} | {seconds[0]:.3f} | {seconds[1]:.2f} "
            f"| {seconds[1] / seconds[0]:.1f} | {sizes[0]:.0f} | {sizes[1]:.0f} "
            f"| {sizes[1] / max(sizes[0], 1):.1f} |",
            flush=True,
        )
        if entries[0]:
            notes.append(
                f"\nFor `SVC`, rows x support vectors grew {entries[1] / entries[0]:.0f}x."
            )
    print(*notes, sep="\n")


def main() -> None:
    every = JOBS | PEERS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=every, default=list(JOBS))
    parser.add_argument("--peers", action="store_true", help="add other libraries' readers")
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(every[options.measure[0]], int(options.measure[1]))))
    else:
        report({name: every[name] for name in [*options.only, *(PEERS if options.peers else ())]})


if __name__ == "__main__":
    main()
