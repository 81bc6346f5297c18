"""The installed scikit-learn's own tests of `sklearn.svm`, run on our classes."""

import importlib.util
import sys
from contextlib import nullcontext
from pathlib import Path
from types import ModuleType, SimpleNamespace
from unittest import mock

import pytest
import sklearn.svm

import widemargin

NAMES = "SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"

# Only tests of its private parts, and of the differences that docs/differences.md lists.
LEFT_OUT = {
    "test_svm.test_tweak_params": "sets the private _dual_coef_",
    "test_svm.test_gamma_scale": "reads the private _gamma",
    "test_svm.test_svc_raises_error_internal_representation": "alters the private _n_support",
    "test_svm.test_dual_auto": "calls a private function",
    "test_svm.test_dual_auto_edge_cases": "calls a private function",
    "test_svm.test_bad_input": "expects a dense model to refuse sparse rows",
    "test_svm.test_probability_raises_futurewarning": "probability=True is not deprecated",
    "test_svm.test_svc_nusvc_probA_probB_deprecated": "probability=True is not deprecated",
    "test_svm.test_svr_errors": "expects fit to accept a kernel function of the wrong shape",
    "test_svm.test_custom_kernel_not_array_input": (
        "its kernel function is right only for all rows against all rows, "
        "and prediction calls ours on the support vectors"
    ),
}

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
]


@pytest.fixture
def global_random_seed():
    return 42


def raises_unless_lifted(*errors, match=None):
    """We accept sparse rows in a model fitted on dense ones; a shared helper expects a refusal."""
    if match and match.startswith("cannot use sparse input"):
        return nullcontext()
    return pytest.raises(*errors, match=match)


def load_with_our_classes(name):
    ours = ModuleType("sklearn.svm")
    vars(ours).update(vars(sklearn.svm), **{each: getattr(widemargin, each) for each in NAMES})
    path = Path(sklearn.svm.__file__).parent / "tests" / f"{name}.py"
    specification = importlib.util.spec_from_file_location(f"scikit_learn_{name}", path)
    module = importlib.util.module_from_spec(specification)
    with mock.patch.object(sklearn, "svm", ours):
        theirs, sys.modules["sklearn.svm"] = sys.modules["sklearn.svm"], ours
        try:
            specification.loader.exec_module(module)
        finally:
            sys.modules["sklearn.svm"] = theirs
    module.pytest = SimpleNamespace(**vars(pytest) | {"raises": raises_unless_lifted})
    return module


MODULES = {name: load_with_our_classes(name) for name in ("test_svm", "test_sparse")}
for prefix, module in MODULES.items():
    for name, test in vars(module).items():
        if name.startswith("test_"):
            reason = LEFT_OUT.get(f"{prefix}.{name}")
            globals()[prefix + name[4:]] = pytest.mark.skip(reason)(test) if reason else test
del test


def test_the_suite_runs_on_our_classes_and_every_omission_names_a_test():
    assert all(module.svm.SVC is widemargin.SVC for module in MODULES.values())
    assert sklearn.svm.SVC is not widemargin.SVC
    for key in LEFT_OUT:
        assert hasattr(MODULES[key.split(".")[0]], key.split(".")[1])
