import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from support import clouds

from widemargin import SVC
from widemargin.plots import plot_boundary


def test_lines_lie_on_the_boundary_and_margins_and_rings_on_the_support_vectors():
    X, y = clouds(80, 2, distance=2)
    model = SVC().fit(X, y)
    ax = plot_boundary(model, X, y, ax=Figure().subplots())
    lines = [each for each in ax.collections if isinstance(each, ContourSet)]

    assert [each.levels[0] for each in lines] == [0, -1, 1]
    for line in lines:
        assert_allclose(
            model.decision_function(line.get_paths()[0].vertices), line.levels[0], atol=1e-3
        )
    (rings,) = (each for each in ax.collections if each.get_label() == "support vectors")
    assert_array_equal(rings.get_offsets(), X[np.sort(model.support_)])


@pytest.mark.filterwarnings("error")
def test_many_classes_and_names_that_look_like_markup():
    X, y = clouds(90, 2, 3, distance=3)
    X, y = pd.DataFrame(X, columns=["$a_$", "b"]), np.array(["_x", r"$\nope$", "z"])[y]
    ax = plot_boundary(SVC().fit(X, y), X, y, ax=Figure().subplots())
    ax.figure.savefig(io.BytesIO())
    assert ax.get_xlabel() == "$a_$"
    assert [text.get_text() for text in ax.get_legend().get_texts()][:3] == [r"$\nope$", "_x", "z"]
