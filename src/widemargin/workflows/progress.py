"""Saying on standard error which stage a job is in."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def stage(title: str, verbose: bool, has_own_bar: bool = False) -> Iterator[None]:
    if not verbose:
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True, markup=False, highlight=False)
    if has_own_bar or not console.is_terminal:
        console.print(title)
        yield
        return
    columns = SpinnerColumn("line"), TextColumn("{task.description}"), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        progress.add_task(title, total=None)
        yield
