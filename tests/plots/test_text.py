"""Users' labels in every figure, and drawing with no display."""

import shutil
import subprocess
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from support import clouds, run_python

from widemargin import SVC, SVR, LinearSVC, plots
from widemargin.plots.text import short_names, text_width

FIGURES = {
    "boundary": lambda X, y, ax: plots.plot_boundary(SVC().fit(X, y), X, y, ax=ax),
    "tube": lambda X, y, ax: plots.plot_tube(
        SVR().fit(X, X.iloc[:, 0]), X, X.iloc[:, 1], target_name=y[0], ax=ax
    ),
    "confusion": lambda X, y, ax: plots.plot_confusion(y, y[::-1], ax=ax),
    "roc": lambda X, y, ax: plots.plot_roc(y, LinearSVC().fit(X, y).decision_function(X), ax=ax),
    "predictions": lambda X, y, ax: plots.plot_predictions(y, y[::-1], row_names=y, ax=ax),
    "importance": lambda X, y, ax: plots.plot_importance(LinearSVC().fit(X, y), ax=ax),
}
HAS_CHINESE_FONT = shutil.which("fc-list") and subprocess.check_output(["fc-list", ":lang=zh-cn"])


@pytest.mark.parametrize("name", FIGURES)
def test_labels_are_shown_as_written(picture, name):
    labels = np.array([r"_$\no$", r"_$\x$", "_$垃圾^$" if HAS_CHINESE_FONT else "_$^$"])
    X, y = clouds(12, 2, 3, distance=3)
    FIGURES[name](pd.DataFrame(X, columns=labels[1:]), labels[y], picture.ax)
    picture.render()
    texts = [text.get_text() for text in picture.ax.findobj(Text)]
    assert any(labels[y[0]] in text for text in texts)


@pytest.mark.parametrize("name", ["boundary", "confusion", "predictions"])
def test_26_long_labels_stay_apart_and_leave_room(picture, name):
    labels = np.array([f"{'a very long name ' * 5}{number}" for number in range(26)])
    X, y = clouds(130, 2, 26, distance=9)
    FIGURES[name](X, labels[y], picture.ax)
    picture.render()
    ax, figure = picture.ax, picture.ax.figure
    assert min(ax.get_position().size) > 0.45
    assert figure.bbox.padded(1).count_contains(ax.get_tightbbox().corners()) == 4
    for ticks in ax.get_xticklabels(), ax.get_yticklabels():
        boxes = [text.get_window_extent() for text in ticks]
        assert not any(first.overlaps(second) for first, second in pairwise(boxes))


def test_shortened_labels_fit_and_still_differ():
    names = short_names([f"{'长' * 30}{middle}{'x' * 30}" for middle in "ab"] + ["a\nb"], 20)
    assert len(set(names)) == 3 and max(map(text_width, names)) <= 24 and names[2] == "a b"


def test_it_needs_no_display_and_finds_a_font_newer_than_matplotlibs_list(tmp_path):
    output = run_python(
        """
        import sys, warnings
        from matplotlib.font_manager import fontManager
        from widemargin.plots import plot_confusion

        fontManager.ttflist = [font for font in fontManager.ttflist if "DejaVu" in font.name]
        warnings.filterwarnings("error", "Glyph")
        labels = ["ham", "垃圾" if sys.argv[2] == "True" else "spam"]
        ax = plot_confusion(labels, labels)
        ax.figure.savefig(sys.argv[1])
        print(type(ax.figure.canvas).__name__)
        """,
        tmp_path / "图.png",
        bool(HAS_CHINESE_FONT),
        DISPLAY="",
        WAYLAND_DISPLAY="",
    )
    assert output.startswith("FigureCanvas") and (tmp_path / "图.png").stat().st_size > 5000
