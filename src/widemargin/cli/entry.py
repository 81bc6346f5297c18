"""Where the program starts. `widemargin spam` runs once for each mail, so it skips Typer."""

import atexit
import gc
import sys


def run() -> None:
    if sys.argv[1:2] == ["spam"]:
        from widemargin.cli.spam import main

        sys.exit(main(sys.argv[2:]))
    # Searching the libraries' objects for garbage, as they load and at exit, takes 0.4 s.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    from widemargin.cli.main import app

    app(prog_name="widemargin")
