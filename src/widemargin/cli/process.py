"""What every command does as a process. Scoring spam uses this, so it imports almost nothing."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager


def prepare() -> None:
    # Searching the libraries' objects for garbage, as they load and at exit, would take 0.4 s.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


def escape_unknown_letters() -> None:
    """A console's code page may lack those of a label or a token."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def discard_output() -> None:
    """After its reader has had enough. Python would complain again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def warning_once(say: Callable[[str], None]) -> Iterator[Callable[[str], None]]:
    """Each different warning goes to `say`, as does what is given to the function yielded."""
    said: set[str] = set()

    def say_once(message: object, *_: object) -> None:
        if str(message) not in said:
            said.add(str(message))
            say(str(message))

    with warnings.catch_warnings():
        warnings.showwarning = say_once  # type: ignore[assignment]
        yield say_once
