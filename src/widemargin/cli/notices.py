"""What a command says on standard error while it works, and when it fails."""

import io
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from widemargin.workflows.wording import printable


def _say(message: str) -> None:
    print(printable(" ".join(message.split())), file=sys.stderr)  # A progress bar makes room.


@contextmanager
def notices() -> Iterator[None]:
    """Announce compilation, show each warning once as a line, and end a bad input with one."""
    from numba.core import event  # slow to import, and --help does not need it

    said: set[str] = set()

    def say_once(message: object, *_: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            _say(f"Note: {message}")

    class Announcer(event.Listener):
        def on_start(self, _: Any) -> None:
            say_once("compiling the solver for this machine. Later runs will reuse it.")

        def on_end(self, _: Any) -> None:
            pass

    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console's code page may lack a label's letters.
        sys.stdout.reconfigure(errors="backslashreplace")
    with warnings.catch_warnings(), event.install_listener("numba:compile", Announcer()):
        warnings.showwarning = say_once  # type: ignore[assignment]
        try:
            yield
        except BrokenPipeError:
            raise  # Typer ends quietly.
        except (ValueError, OSError) as error:
            _say(f"Error: {error}")
            raise typer.Exit(1) from None
        except MemoryError:
            _say("Error: there is not enough memory. Use fewer rows, or leave columns out.")
            raise typer.Exit(1) from None
