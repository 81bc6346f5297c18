"""Writing a figure to a file, with no display."""

import io
from pathlib import Path
from typing import Any

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from widemargin.formats.dataset import DataError, Dataset
from widemargin.plots.boundary import plot_boundary
from widemargin.plots.style import literal_text


def check_picture_path(path: Path) -> None:
    """Refuse a path that would fail, before training rather than after."""
    if path.suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise DataError(f"{path}: the picture's name must end in .png, .svg, .pdf or .jpg.")
    if not path.parent.is_dir():
        raise DataError(f"{path}: the folder {path.parent} does not exist. Create it first.")


def save_boundary(model: Any, data: Dataset, title: str, path: Path) -> None:
    figure = Figure((8, 5.6), layout="constrained")
    ax = plot_boundary(
        model, data.X, data.y, feature_names=data.feature_names, ax=figure.subplots()
    )
    ax.set_title(title, **literal_text())
    picture = io.BytesIO()  # Drawn first, so that a failure leaves an earlier picture whole.
    figure.savefig(picture, format=path.suffix[1:].lower(), dpi=130)
    try:
        path.write_bytes(picture.getvalue())
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}. Choose another name for the picture.") from None
