"""Which figures a picture has. This is settled before the work, and without Matplotlib."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from widemargin.formats.dataset import DataError, listed
from widemargin.workflows.examples import Examples
from widemargin.workflows.machines import is_documents
from widemargin.workflows.outputs import check_output

FORMATS = ".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp", ".tif", ".tiff", ".eps"
FIGURES = {
    "classify": ("boundary", "predictions", "confusion", "roc", "importance", "tuning"),
    "regress": ("tube", "predictions", "importance", "tuning"),
    "novelty": ("boundary",),
}
FOR_MEASURES = {"classify": ("confusion", "roc"), "regress": ("predictions",), "novelty": ()}


def check_picture(path: str | PathLike[str] | None, figures: Sequence[str], *others: Any) -> None:
    if path is None:
        if figures:
            raise DataError("--figure needs a file to draw in. Give --plot.")
    elif Path(path).suffix.lower() not in FORMATS:
        raise DataError(f"{path}: the picture's name must end in .png, .svg, .pdf or .jpg.")
    else:
        check_output(path, *others)


def _defaults(task: str, examples: Examples) -> list[str]:
    if task == "regress":
        return ["tube" if examples.X.shape[1] == 1 else "predictions"]
    has_words = task == "classify" and is_documents(examples.cells) and examples.y is not None
    return ["confusion", "importance"] if has_words else ["boundary"]


def choose_figures(
    wanted: Sequence[str], task: str, examples: Examples, is_tuned: bool
) -> list[str]:
    """Each of `wanted` is a name, several with commas between, or "all"."""
    possible = [name for name in FIGURES[task] if is_tuned or name != "tuning"]
    if examples.y is None:
        possible = [name for name in possible if name in ("boundary", "tuning")]
    names = ",".join([wanted] if isinstance(wanted, str) else wanted).lower().split(",")
    names = [name.strip() for name in names if name.strip()]
    names = (
        possible if "all" in names else names or _defaults(task, examples) + ["tuning"] * is_tuned
    )
    for name in names or _defaults(task, examples):
        if name in possible:
            continue
        if name == "tuning" and name in FIGURES[task]:
            raise DataError("--figure tuning needs a tuned model. Train with --tune.")
        if name in FIGURES[task]:
            raise DataError(
                f"{examples.source.source}: --figure {name} needs the answers. Add the target."
            )
        raise DataError(f"--figure must be one of {listed(FIGURES[task])} here, not {name!r}.")
    return list(dict.fromkeys(names))
