"""Run the GPU's tests on a real one, then time it beside this machine's cores.

python benchmarks/gpu.py --data FOLDER                    everything; see docs/gpu.md
python benchmarks/gpu.py --data FOLDER mnist --profile    one part, and where its time goes
"""

import argparse
import cProfile
import os
import pstats
import statistics
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from exactness import kkt_gap
from run import LARGEST_GAP, LARGEST_SCORE_LOSS
from sklearn.exceptions import ConvergenceWarning
from workloads import PUBLIC, Split, covtype, mnist

from widemargin import SVC
from widemargin.runtime.cuda import IS_SIMULATED, why_unavailable
from widemargin.runtime.team import count_threads

ROOT = Path(__file__).parent.parent
PARTS = "tests", "mnist", "covtype", "threads"
WARMING_ROWS = 6000  # enough for float32, and so to compile what a large fit uses
SQUARE, COPY_BYTES = 8192, 1 << 29


class Target(NamedTuple):
    """Seconds, on an H100."""

    load: Callable[[Path], Split]
    parameters: dict[str, Any]
    fit: float
    predict: float | None


TARGETS = {
    "mnist": Target(partial(mnist, 60_000, False), PUBLIC["mnist-20k"].parameters, 1, 0.03),
    "covtype": Target(partial(covtype, 500_000), PUBLIC["covtype-50k"].parameters, 30, None),
}


def seconds(job: Callable[[], object], patience: float = 3) -> float:
    """The median of up to nine runs, as many as start within `patience` seconds."""
    times: list[float] = []
    while len(times) < 9 and (not times or sum(times) < patience):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


class Card:
    """Its measured float32 product rate and memory bandwidth."""

    def __init__(self) -> None:
        import cupy

        def timed(job: Callable[[], object]) -> float:
            job()
            return seconds(lambda: (job(), cupy.cuda.Device().synchronize()))

        random = np.random.default_rng(0)
        square = cupy.asarray(random.standard_normal((SQUARE, SQUARE), np.float32))
        self.rate = 2 * SQUARE**3 / timed(lambda: square @ square)
        on_host = random.random(COPY_BYTES // 8)
        self.bandwidth = 2 * COPY_BYTES / timed(cupy.asarray(on_host).copy)
        self.upload = COPY_BYTES / timed(lambda: cupy.asarray(on_host))
        print(
            f"{cupy.cuda.runtime.getDeviceProperties(0)['name'].decode()}: "
            f"{self.rate / 1e12:.1f} TFLOP/s in float32, {self.bandwidth / 1e9:.0f} GB/s in its "
            f"memory, {self.upload / 1e9:.1f} GB/s from the host. {count_threads(None)} cores."
        )

    def floor(self, rows: int, vectors: int, features: int) -> float:
        """For the product of every row with every support vector, or for reading them once."""
        operations, size = 2 * rows * vectors * features, 4 * (rows + vectors) * features
        return max(operations / self.rate, size / self.bandwidth)


class PlainRBF:
    """A kernel matrix for `kkt_gap`, in float64 by CuPy alone. The host would need minutes."""

    def __init__(self, gamma: float, A: np.ndarray, B: np.ndarray) -> None:
        self._gamma, self._A, self._B = gamma, A, B

    def __matmul__(self, weights: np.ndarray) -> np.ndarray:
        import cupy

        A, B = cupy.asarray(self._A), cupy.asarray(self._B)
        distances = (A * A).sum(axis=1)[:, None] + (B * B).sum(axis=1) - 2 * (A @ B.T)
        return (cupy.exp(-self._gamma * distances) @ cupy.asarray(weights)).get()


def run_tests() -> bool:
    files = sorted(map(str, (ROOT / "tests").rglob("test_cuda*.py")))
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "--maxfail=5", *files]
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


def show(
    job: str, gpu: float, cpu: float, floor: float, most: float | None, more: str = ""
) -> bool:
    is_met = most is None or gpu < most
    verdict = f"; target {most:g} s {'met' if is_met else 'MISSED'}" if most else ""
    print(
        f"  {job}: {gpu:.4g} s, {more}{cpu / gpu:.3g}x as fast as the CPU ({cpu:.4g} s), "
        f"{gpu / floor:.3g}x the floor ({floor:.3g} s){verdict}"
    )
    return is_met


def measure(name: str, card: Card, options: argparse.Namespace) -> bool:
    """From NumPy's float64 arrays to NumPy's, so with every transfer."""
    target = TARGETS[name]
    X, y, X_test, y_test = target.load(options.data)
    # A fit that fails to converge on the GPU must not use up the time with it.
    gpu = SVC(device="cuda", max_time=10 * target.fit + 30, **target.parameters)
    cpu = SVC(max_time=options.cpu_seconds or None, **target.parameters)
    for model in SVC(device="cuda", cache_size=1, **target.parameters), gpu, cpu:
        model.fit(X[:WARMING_ROWS], y[:WARMING_ROWS]).predict(X_test)

    first = seconds(lambda: gpu.fit(X, y), patience=0)
    fit = seconds(lambda: gpu.fit(X, y)) if first < 60 else first
    first_predict = seconds(lambda: gpu.predict(X_test), patience=0)
    predict, score = seconds(lambda: gpu.predict(X_test)), gpu.score(X_test, y_test)
    vectors, features = gpu.support_vectors_.shape
    print(f"{name}: {len(X)} rows, {vectors} support vectors, {gpu.n_iter_.sum()} steps")
    print(f"  first fit {first:.4g} s, then {fit:.4g} s; first prediction {first_predict:.4g} s")
    if options.profile:
        for job in partial(gpu.fit, X, y), partial(gpu.predict, X_test):
            with cProfile.Profile() as profile:
                job()
            pstats.Stats(profile).strip_dirs().sort_stats("cumulative").print_stats(35)
            gpu.predict(X_test)
    gap = kkt_gap(gpu, X, y, kernel=partial(PlainRBF, gpu.gamma))
    print(f"  float64 gap {gap:.3g}, score {score:.4f}")
    if not options.cpu_seconds:
        return gap <= LARGEST_GAP

    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        cpu_fit = seconds(lambda: cpu.fit(X, y))
    cpu_score, cpu_predict = cpu.score(X_test, y_test), seconds(lambda: cpu.predict(X_test))
    is_stopped = bool(cpu.fit_status_)  # Its model is then no yardstick.
    is_accurate = gap <= LARGEST_GAP and (is_stopped or score >= cpu_score - LARGEST_SCORE_LOSS)
    note = ", stopped by --cpu-seconds" if is_stopped else ""
    print(f"  {'accurate' if is_accurate else 'NOT ACCURATE'} (the CPU: {cpu_score:.4f}{note})")
    floors = [card.floor(len(rows), vectors, features) for rows in (X, X_test)]
    return is_accurate & (
        show("fit", fit, cpu_fit, floors[0], target.fit, "over " * is_stopped)
        & show(f"{len(X_test)} predictions", predict, cpu_predict, floors[1], target.predict)
    )


def measure_threads(data: Path) -> None:
    counts = [each for each in (1, 2, 4, 8, 16) if each <= count_threads(None)]
    print("Seconds to fit on the CPU, and the gain over one thread")
    for name in "mnist-20k", "covtype-50k":
        workload = PUBLIC[name]
        X, y, _, _ = workload.load(data)
        SVC(**workload.parameters).fit(X[:WARMING_ROWS], y[:WARMING_ROWS])
        models = [SVC(n_jobs=each, **workload.parameters) for each in counts]
        times = [seconds(partial(model.fit, X, y)) for model in models]
        cells = (f"{n}: {t:.3g} ({times[0] / t:.2g}x)" for n, t in zip(counts, times, strict=True))
        print(f"  {name}: {', '.join(cells)}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--data", type=Path, help="holds tables/mnist.npz and tables/covtype.npz")
    parser.add_argument(
        "--cpu-seconds", type=float, default=180, help="for each fit on the CPU; 0 leaves them out"
    )
    parser.add_argument("--profile", action="store_true")
    options = parser.parse_args()
    parts = options.parts or PARTS
    if not set(parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if set(parts) != {"tests"} and not options.data:
        parser.error("timings need --data")
    if set(parts) != {"threads"} and (IS_SIMULATED or why_unavailable()):
        parser.error(why_unavailable() or "the simulator is on: unset NUMBA_ENABLE_CUDASIM")

    os.environ["PYTHONUNBUFFERED"] = "1"  # What a run that is cut off had found is still shown.
    sys.stdout.reconfigure(line_buffering=True)
    if "tests" in parts and not run_tests():
        sys.exit("The tests failed, so nothing was timed.")
    names = [name for name in TARGETS if name in parts]
    card = Card() if names else None
    verdicts = [measure(name, card, options) for name in names]
    if "threads" in parts:
        measure_threads(options.data)
    sys.exit(not all(verdicts))


if __name__ == "__main__":
    main()
