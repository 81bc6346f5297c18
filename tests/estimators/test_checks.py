import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import (
    SVC,
    SVCCV,
    SVDD,
    SVR,
    SVRCV,
    BaggedSVC,
    BaggedSVR,
    LinearSVC,
    LinearSVR,
    MultipleKernelSVC,
    MultipleKernelSVR,
    NuSVC,
    NuSVR,
    OneClassSVM,
)
from widemargin.kernels import RBF, Laplacian, Linear

TIGHT = {"tol": 1e-11}  # Weights are compared with repeated rows to seven digits.


def known_conflicts(estimator):
    if getattr(estimator, "probability", False):
        return {
            "check_classifiers_train": "predict follows the probabilities, not the margin's sign"
        }
    return {}


# Some checks fit random labels, or rows far from the origin, on which that tolerance is too tight.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [
        SVC(**TIGHT),
        SVC(probability=True, **TIGHT),
        SVC(kernel="linear", multiclass="ovr", **TIGHT),
        SVC(kernel="precomputed", **TIGHT),
        NuSVC(nu=0.3, **TIGHT),  # The default is infeasible for one check's class sizes.
        SVR(**TIGHT),
        SVR(kernel=Laplacian() + 2 * Linear(), **TIGHT),
        NuSVR(**TIGHT),
        OneClassSVM(**TIGHT),
        SVDD(**TIGHT),
        SVCCV(Cs=[1, 10], gammas=[0.1], cv=2, **TIGHT),
        SVRCV(Cs=[1, 10], gammas=[0.1], epsilons=[0.1], cv=2, **TIGHT),
        MultipleKernelSVC([RBF(), Linear()], p=1, **TIGHT),
        MultipleKernelSVR([RBF(), Linear()], method="alignment", **TIGHT),
        BaggedSVC(n_estimators=3, **TIGHT),
        BaggedSVR(n_estimators=3, **TIGHT),
        LinearSVC(**TIGHT),
        LinearSVC(loss="hinge", **TIGHT),
        LinearSVC(penalty="l1", **TIGHT),
        LinearSVC(multi_class="crammer_singer", **TIGHT),
        LinearSVR(**TIGHT),
        LinearSVR(loss="squared_epsilon_insensitive", **TIGHT),
    ],
    expected_failed_checks=known_conflicts,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
