"""Saves the pictures that the scripts beside it draw."""

import io
import sys
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image


def draw_all(pictures, name, inches):
    """Each function draws on as many axes as it takes. The folder is the argument, or docs/NAME."""
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "docs" / name
    folder.mkdir(parents=True, exist_ok=True)
    for draw in pictures:
        figure, picture = Figure(inches, layout="constrained"), io.BytesIO()
        draw(*figure.subplots(1, draw.__code__.co_argcount, squeeze=False)[0])
        figure.savefig(picture, dpi=100)
        # A palette makes the file a third of the size.
        small = Image.open(picture).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
        small.save(folder / f"{draw.__name__}.png", optimize=True)
