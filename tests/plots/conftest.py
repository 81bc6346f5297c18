import io
import warnings

import pytest
from matplotlib.figure import Figure


class Picture:
    """Axes with no display, and ways to read what was drawn on them."""

    def __init__(self):
        self.ax = Figure((8, 5.6), layout="constrained").subplots()

    def render(self):
        """Any warning fails: a missing glyph, or labels that leave no room for the axes."""
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            self.ax.figure.savefig(io.BytesIO(), format="raw")

    def marks(self, label):
        (marks,) = (each for each in self.ax.collections if each.get_label() == label)
        return marks.get_offsets().data

    def ticks(self, side):
        return [text.get_text() for text in getattr(self.ax, f"get_{side}ticklabels")()]

    def shown_at(self, points):
        """The image's value under each point."""
        (image,) = self.ax.images
        left, right, bottom, top = image.get_extent()
        values = image.get_array()
        places = (points - [left, bottom]) / [right - left, top - bottom] * values.shape[1::-1]
        across, up = places.astype(int).T
        return values[up, across]

    @property
    def keys(self):
        return [text.get_text() for text in self.ax.get_legend().get_texts()]

    @property
    def caption(self):
        return " ".join(self.ax.texts[-1].get_text().split()) if self.ax.texts else ""


@pytest.fixture
def picture():
    return Picture()
