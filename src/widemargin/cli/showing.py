"""What a command prints on standard output."""

import io
import json
import sys
from pathlib import Path
from typing import Any

import typer


def show(report: Any, as_json: bool) -> None:
    typer.echo(json.dumps(dict(report), allow_nan=False, default=str) if as_json else str(report))


def show_table(table: Any, saved_as: Path | None) -> None:
    from widemargin.formats.spreadsheet import as_text

    if saved_as is not None:
        typer.echo(f"Wrote {len(table):,} predictions to {saved_as}.", err=True)
        return
    text = as_text(table)
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = sys.stdout.encoding
        if text.encode(encoding, "replace").decode(encoding) != text:
            sys.stdout.reconfigure(encoding="utf-8")  # These are data, so no letter may be lost.
    sys.stdout.write(text)
    sys.stdout.flush()
