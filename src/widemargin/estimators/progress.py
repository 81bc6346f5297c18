"""A progress bar driven by the gap."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from widemargin.solvers.smo.driver import Observer


@contextmanager
def show_progress(title: str, problems: int) -> Iterator[Observer]:
    """The gap falls about geometrically, so a problem's share done is measured in its logarithm."""
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.fields[gap]}")
    bar = Progress(TextColumn(title), *columns, TimeElapsedColumn(), console=Console(stderr=True))
    task = bar.add_task(title, total=problems, gap="")
    widest: dict[int, float] = {}
    shares: dict[int, float] = {}
    lock = threading.Lock()

    def observe(number: int, gap: float, tolerance: float, has_ended: bool) -> None:
        with lock:
            widest[number] = max(widest.get(number, 2 * tolerance), gap)
            left = math.log(max(gap / tolerance, 1)) / math.log(widest[number] / tolerance)
            before = shares.get(number, 0.0)
            shares[number] = max(1.0 if has_ended else 0.99 * (1 - left), before)
            bar.update(task, advance=shares[number] - before, gap=f"gap {gap:.1e}")

    with bar:
        yield observe
        bar.update(task, completed=problems)
