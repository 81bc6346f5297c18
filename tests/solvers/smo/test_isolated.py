import pytest
from exactness import kkt_gap
from sklearn.exceptions import ConvergenceWarning
from support import clouds, wave

from widemargin import SVC, SVDD, SVR, NuSVC, NuSVR

ROWS = 2400


@pytest.mark.parametrize("model", [SVC(), NuSVC(), SVR(), NuSVR(), SVDD()], ids=repr)
@pytest.mark.parametrize("gamma", [1.5, 100])
def test_a_narrow_kernel_is_solved_from_its_diagonal(model, gamma):
    X, y = wave(ROWS, 10) if "SVR" in repr(model) else clouds(ROWS, 10)
    model.set_params(gamma=gamma).fit(X, y)
    assert kkt_gap(model, X, y) <= 1e-3
    if gamma == 100:  # From zero, each step could settle only two of the support vectors.
        assert model.n_iter_ < len(model.support_) / 100


def test_a_fit_with_no_time_for_the_whole_matrix_takes_one_round():
    X, y = clouds(ROWS, 10)
    with pytest.warns(ConvergenceWarning, match="max_time"):
        model = SVC(gamma=100, max_time=1e-6).fit(X, y)
    assert 0 < len(model.support_) < ROWS / 2
