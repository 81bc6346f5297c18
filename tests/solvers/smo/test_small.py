"""Small problems, which should end without a round of the driver."""

import numpy as np
import pytest
from exactness import kkt_gap
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from support import clouds, wave

from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from widemargin.solvers.smo import cpu, driver


@pytest.fixture
def opened(monkeypatch):
    """The sizes of the problems that went to the rounds."""
    sizes, open_ = [], cpu.CpuBackend.open
    monkeypatch.setattr(
        cpu.CpuBackend, "open", lambda *own: (sizes.append(len(own[1].rows)), open_(*own))[1]
    )
    return sizes


@pytest.mark.parametrize("rows", [40, 600])
@pytest.mark.parametrize("model", [SVC(C=10), NuSVC(), SVR(C=3), NuSVR(), OneClassSVM()], ids=repr)
def test_every_form_is_solved_directly(model, rows, opened):
    X, y = wave(rows) if "SVR" in repr(model) else clouds(rows, classes=3)
    assert kkt_gap(model.fit(X, y), X, y) <= 1e-3
    assert not opened


@pytest.mark.parametrize("C", [1, 300])
def test_many_classes_in_float32_are_within_the_tolerance(C, opened):
    X, y = clouds(1500, 6, 30, distance=2)
    one, two = (SVC(C=C, n_jobs=threads).fit(X, y) for threads in (1, 2))
    assert kkt_gap(one, X, y) <= 1e-3
    assert_array_equal(one.dual_coef_, two.dual_coef_)
    assert not opened


def test_small_and_large_problems_in_one_batch(opened, monkeypatch):
    monkeypatch.setattr(driver, "MOST_AHEAD", 2500)
    X, y = clouds(4500, 5, 5, distance=2)
    is_kept = (y == 4) | (np.arange(len(y)) < 150 * (y + 1))
    X, y = X[is_kept], y[is_kept]
    ours, theirs = (
        each(tol=1e-8, decision_function_shape="ovo").fit(X, y) for each in (SVC, svm.SVC)
    )
    assert sum(size > cpu.LARGEST_BUNDLED for size in opened) == 4
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)
