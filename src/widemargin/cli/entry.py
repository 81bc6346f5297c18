"""Where the program starts. `widemargin spam` runs once for each mail, so it skips Typer."""

import sys


def run() -> None:
    if sys.argv[1:2] == ["spam"]:
        from widemargin.cli.spam import main

        sys.exit(main(sys.argv[2:]))
    from widemargin.cli.main import app

    app(prog_name="widemargin")
