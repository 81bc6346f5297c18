"""The `widemargin` command. Its imports wait until a command runs, so that --help is quick."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from widemargin import workflows
from widemargin.cli.notices import notices, say
from widemargin.cli.options import (
    Data,
    Decimal,
    Encoding,
    Figures,
    Header,
    Json,
    Model,
    Plot,
    Separator,
    Sheet,
    Target,
    option,
)
from widemargin.cli.showing import show, show_table

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 100},
)


def _arguments(given: dict[str, Any]) -> dict[str, Any]:
    """A command's `locals()` as its workflow takes them."""
    return {name: each for name, each in given.items() if name != "as_json" and each is not None}


@app.callback()
def _commands() -> None:
    """Exact, fast support vector machines."""


@app.command()
def train(
    data: Data,
    target: Target = None,
    task: Annotated[str | None, option("classify, regress or novelty.", "TASK")] = None,
    output: Annotated[Path | None, option("Save the model.", "MODEL", "--output", "-o")] = None,
    test: Annotated[Path | None, option("Measure on this file, not by folds.", "FILE")] = None,
    plot: Plot = None,
    figures: Figures = None,
    as_json: Json = False,
    tune: Annotated[bool, option("Search for the best C and gamma.", None, "--tune")] = False,
    max_time: Annotated[float | None, option("Bound the time of --tune.", "SECONDS")] = None,
    proba: Annotated[bool, option("Learn probabilities too.", None, "--proba")] = False,
    balance: Annotated[bool, option("Weigh all classes alike.", None, "--balance")] = False,
    kernel: Annotated[
        str | None, option("rbf, linear, poly or sigmoid. Default: rbf, or linear for text.", "K")
    ] = None,
    C: Annotated[float | None, option("The price of an error. Default: 1.", "X", "-C")] = None,
    gamma: Annotated[float | None, option("Larger fits closer. Default: by variance.", "X")] = None,
    degree: Annotated[int | None, option("Of the poly kernel. Default: 3.", "N")] = None,
    coef0: Annotated[float | None, option("Default: 1 for poly, 0 for sigmoid.", "X")] = None,
    epsilon: Annotated[
        float | None, option("Half the tube's width, in the scaled target. Default: 0.1.", "X")
    ] = None,
    nu: Annotated[
        float | None, option("The share of normal rows to flag. Default: 0.05.", "X")
    ] = None,
    scale: Annotated[bool, option("Whether to standardise numbers. Default: yes.")] = True,
    drop: Annotated[list[str] | None, option("Leave these columns out.", "COLUMN,...")] = None,
    keep: Annotated[list[str] | None, option("Use these though like ids.", "COLUMN,...")] = None,
    groups: Annotated[str | None, option("Keep its groups within a fold.", "COLUMN")] = None,
    folds: Annotated[int | None, option("Measure by this many folds.", "N")] = None,
    seed: Annotated[int, option("Of the folds. Default: 0.", "N")] = 0,
    dates: Annotated[str | None, option("How to read 01/02/03: dmy, mdy or ymd.", "ORDER")] = None,
    device: Annotated[str, option("cpu, or cuda for an NVIDIA GPU.", "NAME")] = "cpu",
    scheduler: Annotated[
        str | None, option("Train on Parquet files with this Dask scheduler's workers.", "ADDRESS")
    ] = None,
    encoding: Encoding = None,
    sep: Separator = None,
    decimal: Decimal = None,
    header: Header = None,
    sheet: Sheet = None,
) -> None:
    """Train a model, and report how well it does on unseen rows."""
    task, kernel, dates = task and task.lower(), kernel and kernel.lower(), dates and dates.lower()
    with notices():
        show(workflows.train(**_arguments(locals()), verbose=sys.stderr.isatty()), as_json)


@app.command()
def predict(
    model: Model,
    data: Data,
    output: Annotated[
        Path | None, option("Write to this .csv or .tsv file.", "FILE", "--output", "-o")
    ] = None,
    proba: Annotated[bool, option("Add each class's probability.", None, "--proba")] = False,
    encoding: Encoding = None,
    sep: Separator = None,
    decimal: Decimal = None,
    header: Header = None,
    sheet: Sheet = None,
) -> None:
    """Write a prediction for each row of a file, as CSV."""
    output = None if output == Path("-") else output
    with notices():
        show_table(workflows.predict(**_arguments(locals())), output)


@app.command()
def evaluate(
    model: Model,
    data: Data,
    target: Target = None,
    plot: Plot = None,
    figures: Figures = None,
    as_json: Json = False,
    encoding: Encoding = None,
    sep: Separator = None,
    decimal: Decimal = None,
    header: Header = None,
    sheet: Sheet = None,
) -> None:
    """Measure a model on a file that has the answers."""
    with notices():
        show(workflows.evaluate(**_arguments(locals())), as_json)


@app.command()
def plot(
    model: Model,
    data: Data,
    output: Annotated[Path, option("A .png, .svg, .pdf or .jpg file.", "FILE", "--output", "-o")],
    figures: Figures = None,
    target: Target = None,
    encoding: Encoding = None,
    sep: Separator = None,
    decimal: Decimal = None,
    header: Header = None,
    sheet: Sheet = None,
) -> None:
    """Draw a model over a file's rows."""
    with notices():
        workflows.plot(**_arguments(locals()))


@app.command()
def info(model: Model, as_json: Json = False) -> None:
    """Describe a model: its columns, its parameters and its figures."""
    with notices():
        show(workflows.info(model), as_json)


@app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def spam(context: typer.Context) -> None:
    """Learn and filter spam."""
    from widemargin.cli import spam

    raise typer.Exit(spam.main(context.args))


def main() -> int:
    """Returns the exit code. Typer would take several lines over a usage error."""
    try:
        return app(None if sys.argv[1:] else ["--help"], "widemargin", standalone_mode=False) or 0
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "widemargin")
        message = error.format_message()
        say(f"Error: {message}{'.' * (message[-1:] not in '.?')} See `{command} --help`.")
        return error.exit_code
