"""The `widemargin` command. Its imports wait until a command runs, so that --help is quick."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from widemargin.cli.notices import notices
from widemargin.cli.report import describe

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


class KernelName(StrEnum):
    rbf = "rbf"
    linear = "linear"
    poly = "poly"
    sigmoid = "sigmoid"


@app.callback()
def main() -> None:
    """Exact, fast support vector machines."""


@app.command()
def train(
    data: Annotated[Path, typer.Argument(help="A text table, or a file in LIBSVM's format.")],
    target: Annotated[
        str | None, typer.Option(help="The column of labels, by name or by number from 1.")
    ] = None,
    kernel: Annotated[KernelName, typer.Option(case_sensitive=False)] = KernelName.rbf,
    cost: Annotated[float, typer.Option("-C", help="The price of a row inside the margin.")] = 1.0,
    gamma: Annotated[
        float | None, typer.Option(help="The kernel's gamma; by default from the data's variance.")
    ] = None,
    test: Annotated[
        Path | None, typer.Option(help="Measure the error on this file instead of by folds.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the boundary into this file, for two features.")
    ] = None,
) -> None:
    """Train a classifier, and report its error rate, margin and support vectors."""
    with notices():
        from widemargin.estimators.classifiers import SVC
        from widemargin.workflows import train as workflow

        model = SVC(
            kernel=kernel.value,
            C=cost,
            gamma="scale" if gamma is None else gamma,
            verbose=sys.stderr.isatty(),
        )
        report = workflow.train(data, model, target=target, test=test, plot=plot)
    typer.echo(describe(report, wanted_picture=plot is not None))


@app.command(
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)
def spam(context: typer.Context) -> None:
    """Learn and filter spam."""
    from widemargin.cli.spam import main

    raise typer.Exit(main(context.args))
