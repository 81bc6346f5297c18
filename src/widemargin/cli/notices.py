"""What a command says on standard error while it works, and when it fails."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import typer

from widemargin.cli.loading import load_scikit_learn
from widemargin.cli.process import escape_unknown_letters, warning_once
from widemargin.workflows.wording import printable


def say(message: str) -> None:
    print(printable(" ".join(message.split())), file=sys.stderr)  # A progress bar makes room.


@contextmanager
def notices() -> Iterator[None]:
    """Announce compilation, show each warning once as a line, and end a bad input with one."""
    load_scikit_learn(with_pandas=True)
    from numba.core import event  # slow to import, and --help does not need it

    class Announcer(event.Listener):
        def on_start(self, _: Any) -> None:
            say_once("compiling the solver for this machine. Later runs will reuse it.")

        def on_end(self, _: Any) -> None:
            pass

    escape_unknown_letters()
    with (
        warning_once(lambda message: say(f"Note: {message}")) as say_once,
        event.install_listener("numba:compile", Announcer()),
    ):
        try:
            yield
        except BrokenPipeError:
            raise  # Typer ends quietly.
        except (ValueError, OSError) as error:
            say(f"Error: {error}")
            raise typer.Exit(1) from None
        except MemoryError:
            say("Error: there is not enough memory. Use fewer rows, or leave columns out.")
            raise typer.Exit(1) from None
