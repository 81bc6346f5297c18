import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.multiclass import _ovr_decision_function

from widemargin.estimators.multiclass import LEAST_PROBABILITY, OneVsOne


@pytest.mark.parametrize("classes", [3, 26])
@pytest.mark.parametrize("order", ["C", "F"])
def test_class_scores_are_scikit_learn_s_even_at_zero(classes, order):
    scheme = OneVsOne(classes)
    scores = np.random.default_rng(0).normal(size=(scheme.outputs, 37)).round().copy(order)
    expected = _ovr_decision_function(scores.T < 0, -scores.T, classes)
    assert_allclose(scheme.class_scores(scores), expected)


@pytest.mark.parametrize("classes", [2, 3, 100])
def test_coupling_minimises_its_objective_even_for_certain_and_conflicting_chances(classes):
    scheme = OneVsOne(classes)
    chances = np.random.default_rng(0).uniform(size=(scheme.outputs, 3))
    chances[:, 1], chances[:, 2] = chances[:, 1].round(), 1
    for own, found in zip(chances.T, scheme.probabilities(chances), strict=True):
        own, pairs = own.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY), np.arange(len(own))
        residuals = np.zeros((len(own), classes))
        residuals[pairs, scheme.firsts], residuals[pairs, scheme.seconds] = 1 - own, -own
        # On the plane where p sums to 1, the gradient at the minimum is the same in every class.
        assert np.ptp(residuals.T @ residuals @ found) < 1e-10
        assert found.sum() == pytest.approx(1) and (found > 0).all()
