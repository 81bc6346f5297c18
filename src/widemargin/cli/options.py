"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


def option(help: str, metavar: str | None = None, *names: str) -> Any:
    return Option(*names, help=help, metavar=metavar, show_default=False)


Model = Annotated[Path, Argument(help="A file that `train -o` or `widemargin.save` wrote.")]
Data = Annotated[
    Path,
    Argument(
        help="A table (CSV, TSV, text, xlsx, Parquet), a file in LIBSVM's format, a folder of "
        "class folders, or - for standard input."
    ),
]
Target = Annotated[str | None, option("The column to predict, by name or number from 1.", "COLUMN")]
Plot = Annotated[Path | None, option("Draw into this .png, .svg, .pdf or .jpg file.", "FILE")]
Figures = Annotated[
    list[str] | None,
    option(
        "What to draw: boundary, tube, predictions, confusion, roc, importance, tuning or all.",
        "NAME,...",
        "--figure",
    ),
]
Json = Annotated[bool, option("Print the report as one JSON object.", None, "--json")]

Encoding = Annotated[str | None, option("The file's encoding, such as utf-8 or gbk.", "NAME")]
Separator = Annotated[str | None, option("Between cells: a character, tab, space or none.", "X")]
Decimal = Annotated[str | None, option("The decimal mark: a point or a comma.", "X")]
Header = Annotated[bool | None, option("Whether the first row names the columns.")]
Sheet = Annotated[str | None, option("A workbook's sheet, by name or number from 1.", "NAME")]
