"""What compiling and importing cost, as whole processes."""

import os
import subprocess
import sys
import tempfile
import time

PROGRAM = """
import time
import numpy as np
from {module} import SVC
X = np.random.default_rng(0).normal(size=({rows}, 10))
started = time.perf_counter()
SVC().fit(X, X[:, 0] * X[:, 1] > 0)
print(time.perf_counter() - started)
"""


def _run(module: str, rows: int, cache: str) -> tuple[float, float]:
    """Seconds for the fit, and for the whole process."""
    command = [sys.executable, "-c", PROGRAM.format(module=module, rows=rows)]
    started = time.perf_counter()
    output = subprocess.check_output(command, env={**os.environ, "NUMBA_CACHE_DIR": cache})
    return float(output), time.perf_counter() - started


def report_startup() -> None:
    for rows in (10_000, 200):
        with tempfile.TemporaryDirectory() as cache:
            fit, whole = _run("widemargin", rows, cache)
            print(
                f"First fit of {rows:,} rows, compiling: {fit:.1f} s (the process: {whole:.1f} s)"
            )
            if rows == 200:
                pairs = [
                    [_run(each, rows, cache)[1] for each in ("widemargin", "sklearn.svm")]
                    for _ in range(5)
                ]
    ours, theirs = map(min, zip(*pairs, strict=True))
    print(f"A later process, import and small fit: {ours:.2f} s; scikit-learn's: {theirs:.2f} s")
