"""What is stored of each class: its constructor's parameters, and what this table names.

Every name here is part of the format. Files that use it must open in every later release.
"""

from pkgutil import resolve_name
from typing import Any, NamedTuple

from widemargin.formats.model_file.parts import (
    DIAGONAL,
    EXPANSION,
    MEMBERS,
    SCHEME,
    START,
    STREAM,
    Part,
)

# Prediction needs neither, so a splitter or a scoring function is replaced by its description.
SEARCH_ONLY = "cv", "scoring"


class Record(NamedTuple):
    name: str
    fitted: tuple[str, ...] = ()  # public attributes
    parts: tuple[Part, ...] = ()  # restored in this order, after the attributes
    optional: tuple[str, ...] = ("feature_names_in_",)
    home: str = "widemargin"

    @property
    def type(self) -> Any:
        """Imported only now: searches and ensembles bring in much that other models do without."""
        return resolve_name(f"{self.home}:{self.name}")


_LINEAR = "n_features_in_", "coef_", "intercept_", "n_iter_"
_MACHINE = (
    *("n_features_in_", "shape_fit_", "kernel_", "intercept_", "dual_coef_"),
    *("support_", "support_vectors_", "n_support_", "n_iter_", "kkt_gap_", "fit_status_"),
)
_CLASSIFIER = *_MACHINE, "classes_", "class_weight_", "probA_", "probB_"
_MIXTURE = "kernel_weights_", "kernel_scales_", "objective_", "duality_gap_"
_BAGGED = "feature_names_in_", "oob_score_"
_SUMS = EXPANSION, START
_SEARCH = (
    *("best_estimator_", "best_params_", "best_score_", "best_index_"),
    *("cv_results_", "n_splits_", "C_", "gamma_"),
)
_PREPARED = (
    *("estimator_", "n_features_in_", "columns_", "encoders_"),
    *("target_centre_", "target_spread_", "origin_"),
)
_KERNELS = "Linear", "Polynomial", "RBF", "Sigmoid", "Laplacian", "ChiSquared", "Sum"
_PARAMETERS_ONLY = {
    "widemargin.kernels": _KERNELS,
    "widemargin.kernels.supplied": ("Precomputed",),
    "widemargin.preparation.columns": ("Column",),
    "widemargin.preparation.encoders": ("Numbers", "SparseNumbers", "Dates", "Categories", "Words"),
    "widemargin.preparation.model": ("Origin",),
}

RECORDS = {
    record.name: record
    for record in [
        Record("SVC", (*_CLASSIFIER, "margin_"), (*_SUMS, SCHEME, STREAM)),
        Record("NuSVC", (*_CLASSIFIER, "margin_"), (*_SUMS, SCHEME)),
        Record("SVR", _MACHINE, (*_SUMS, STREAM)),
        Record("NuSVR", _MACHINE, _SUMS),
        Record("OneClassSVM", (*_MACHINE, "offset_"), (*_SUMS, STREAM)),
        Record("SVDD", (*_MACHINE, "offset_", "radius_"), (*_SUMS, DIAGONAL)),
        Record("MultipleKernelSVC", (*_CLASSIFIER, "margin_", *_MIXTURE), (*_SUMS, SCHEME)),
        Record("MultipleKernelSVR", (*_MACHINE, *_MIXTURE), _SUMS),
        Record("BaggedSVC", _CLASSIFIER, (*_SUMS, SCHEME), (*_BAGGED, "oob_decision_function_")),
        Record(
            "BaggedSVR",
            (*_MACHINE, "member_intercepts_"),
            (*_SUMS, MEMBERS),
            (*_BAGGED, "oob_prediction_"),
        ),
        Record("LinearSVC", (*_LINEAR, "classes_")),
        Record("LinearSVR", _LINEAR),
        Record("SVCCV", _SEARCH),
        Record("SVRCV", (*_SEARCH, "epsilon_")),
        Record("PreparedModel", _PREPARED, home="widemargin.preparation"),
        *(Record(name, home=home) for home, names in _PARAMETERS_ONLY.items() for name in names),
    ]
}
