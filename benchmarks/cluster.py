"""Time a fit of covtype on one and two worker processes, beside the local fit on two threads.

python benchmarks/cluster.py --data FOLDER [--rows 100000] [--workers 1 2]
"""

import argparse
import threading
import time
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import exactness
import numpy as np
import psutil
import workloads
from distributed import Client, LocalCluster

from widemargin import SVC
from widemargin.runtime.shards import SpreadRows
from widemargin.solvers.smo.dask import part

PARAMETERS = workloads.PUBLIC["covtype-50k"].parameters


def array_bytes(value: Any) -> int:
    if isinstance(value, list | tuple):
        return sum(map(array_bytes, value))
    return getattr(value, "nbytes", 0)


def count_calls(tally: Counter) -> None:
    """Add up the time and the arrays' bytes of all calls to the shards, by kind."""
    call = SpreadRows.call

    def counting(rows: SpreadRows, function: Any, arguments: Any) -> list[Any]:
        arguments, started = list(arguments), time.perf_counter()
        results = call(rows, function, arguments)
        kind = "round" if function in (part.choose, part.update) else "other"
        tally[function.__name__ + " seconds"] += time.perf_counter() - started
        tally[kind + " bytes out"] += array_bytes(arguments)
        tally[kind + " bytes in"] += array_bytes(results)
        tally["rounds"] += function is part.choose
        tally["moved"] += len(arguments[0][1].places) if function is part.update else 0
        return results

    SpreadRows.call = counting


def on_cluster(X: np.ndarray, y: np.ndarray, workers: int, tally: Counter) -> tuple[float, Any]:
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
        SVC(**PARAMETERS).fit(da.from_array(X[:6000]), y[:6000])  # loads the compiled code
        chunks = client.scatter(np.array_split(X, 10))
        rows = da.concatenate(
            [da.from_delayed(each, (np.nan, X.shape[1]), X.dtype) for each in chunks]
        )
        processes = list(map(psutil.Process, client.run(lambda: psutil.Process().pid).values()))
        idle, peaks = np.array([[each.memory_info().rss for each in processes]] * 2)
        is_done = threading.Event()

        def watch() -> None:
            while not is_done.wait(0.25):
                np.maximum(peaks, [each.memory_info().rss for each in processes], out=peaks)

        threading.Thread(target=watch).start()
        tally.clear()
        started = time.perf_counter()
        try:
            model = SVC(**PARAMETERS).fit(rows, y)
        finally:
            is_done.set()
        tally["worker megabytes"] = (peaks - idle).max() / 1e6
        return time.perf_counter() - started, model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    options, tally = parser.parse_args(), Counter()
    X, y, X_test, y_test = workloads.covtype(options.rows, options.data)
    count_calls(tally)
    SVC(**PARAMETERS).fit(X[:6000], y[:6000])
    started = time.perf_counter()
    local = SVC(n_jobs=2, **PARAMETERS).fit(X, y)
    print(f"local: {time.perf_counter() - started:.1f} s, score {local.score(X_test, y_test):.4f}")
    for workers in options.workers:
        seconds, model = on_cluster(X, y, workers, tally)
        print(f"{workers} workers: {seconds:.1f} s, score {model.score(X_test, y_test):.4f}")
        print(*(f"  {name}: {value:,.1f}" for name, value in sorted(tally.items())), sep="\n")
    print(f"{len(model.support_):,} support vectors", flush=True)
    add_up = partial(exactness.sums_by_category, PARAMETERS["gamma"])
    print(f"gap {exactness.kkt_gap(model, X, y, add_up=add_up):.2g}")


if __name__ == "__main__":
    main()
