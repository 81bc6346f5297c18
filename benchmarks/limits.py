"""How far a fit is from the least work, and from the machine's fastest arithmetic."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import exactness
import numpy as np
import psutil
from scipy import sparse

SQUARE = 2048


@cache
def product_rate() -> float:
    """Floating-point operations a second in BLAS's float32 matrix product, on all cores."""
    matrix, seconds = np.ones((SQUARE, SQUARE), np.float32), []
    for _ in range(5):
        started = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - started)
    return 2 * SQUARE**3 / min(seconds)


def depth(X: Any) -> float:
    """The multiplications that a kernel value needs: the features that are 0 in neither row."""
    counts = np.bincount(X.indices) if sparse.issparse(X) else np.count_nonzero(X, axis=0)
    return float(np.square(counts / X.shape[0]).sum())


def needed(model: Any, X: Any, y: np.ndarray) -> float:
    """Rows x support vectors, summed over the binary problems: what checking a solution takes."""
    if not hasattr(model, "classes_"):
        return X.shape[0] * len(model.support_)
    problems = exactness.binary_problems(model, y)
    return sum(np.count_nonzero(signs) * np.count_nonzero(value) for signs, value in problems)


@contextmanager
def watching(result: dict[str, float]) -> Iterator[None]:
    """Puts in `result` the kernel values that tiles compute, and the process's peak bytes."""
    from widemargin.kernels.tiled import TiledEvaluator

    prepare, counts, sizes, is_over = TiledEvaluator.prepare, [], [], threading.Event()

    def counting(self: Any, left: Any, index: np.ndarray, terms: Any) -> Any:
        sweep = prepare(self, left, index, terms)

        def count(right: Any, columns: np.ndarray, begin: int, end: int, *rest: Any) -> None:
            is_triangle = columns is index and len(rest[0]) > 0
            counts.append((end - begin) * ((begin + end) / 2 if is_triangle else len(index)))
            sweep(right, columns, begin, end, *rest)

        return count

    def weigh() -> None:
        while not is_over.wait(0.25):
            sizes.append(psutil.Process().memory_info().rss)

    TiledEvaluator.prepare = counting
    threading.Thread(target=weigh, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()
        TiledEvaluator.prepare = prepare
    result |= {"entries": sum(counts), "memory": max(sizes, default=0)}
