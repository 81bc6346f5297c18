"""Where the program starts. `widemargin spam` runs once for each mail, so it skips Typer."""

import sys

from widemargin.cli.process import prepare


def run() -> None:
    prepare()
    if sys.argv[1:2] == ["spam"]:
        from widemargin.cli import spam

        sys.exit(spam.main(sys.argv[2:]))
    from widemargin.cli.main import main

    sys.exit(main())
