"""Problems large enough for float32, on which float32 alone would report a gap that is not so."""

import numpy as np
import pytest
from exactness import kkt_gap
from support import clouds, documents, wave

from widemargin import SVC, SVR, OneClassSVM
from widemargin.solvers.smo.rounding import Auditor


def islands():
    """A narrow kernel on rows far from their mean: distances are differences of large squares."""
    X, y = clouds(3000, 3, distance=0.7)
    return np.column_stack([X, 60 * (np.arange(3000) % 2 - 0.5)]), y


def test_the_audit_is_what_keeps_the_gap_true(monkeypatch):
    X, y = islands()
    model = SVC(C=10, gamma=0.5)
    assert kkt_gap(model.fit(X, y), X, y) <= 1e-3
    monkeypatch.setattr(Auditor, "audit", lambda *_: 0.0)
    assert kkt_gap(model.fit(X, y), X, y) > 2e-3


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (SVC(C=3000, gamma=0.1), clouds(2500, 3)),
        (SVC(C=10, gamma=0.5, tol=1e-8), clouds(2500, 3)),
        (SVC(kernel="poly", coef0=1, degree=4, gamma=0.5), clouds(2500, 3)),
        (SVC(kernel="linear", C=100), clouds(4000, 10)),
        (SVC(kernel="sigmoid", gamma=0.1), clouds(2500, 5)),
        (SVC(C=100, gamma=0.01), documents(2500)),
        (SVC(C=5, shrinking=False), clouds(5000, 6)),
        (SVR(C=300, gamma=0.2), wave(2500)),
        (OneClassSVM(nu=0.6, gamma=0.01, tol=1e-5), clouds(6000, 4)),
    ],
    ids=lambda each: str(each) if hasattr(each, "fit") else "",
)
def test_the_reported_gap_is_the_true_one(model, data):
    true_gap = kkt_gap(model.fit(*data), *data)
    assert true_gap <= model.tol and model.kkt_gap_ <= model.tol
    assert model.kkt_gap_ == pytest.approx(true_gap, abs=model.tol / 10)
