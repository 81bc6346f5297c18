"""What is stored of each class: its constructor's parameters, and what this table names.

Every name here is part of the format. Files that use it must open in every later release.
"""

from typing import NamedTuple

from widemargin.estimators.bagging import BaggedSVC, BaggedSVR
from widemargin.estimators.classifiers import SVC, NuSVC
from widemargin.estimators.linear import LinearSVC, LinearSVR
from widemargin.estimators.multiple.estimators import MultipleKernelSVC, MultipleKernelSVR
from widemargin.estimators.novelty import SVDD, OneClassSVM
from widemargin.estimators.regressors import SVR, NuSVR
from widemargin.estimators.search.estimators import SVCCV, SVRCV
from widemargin.formats.model_file.parts import (
    DIAGONAL,
    EXPANSION,
    MEMBERS,
    SCHEME,
    START,
    STREAM,
    Part,
)
from widemargin.kernels import functions
from widemargin.kernels.supplied import Precomputed
from widemargin.preparation.columns import Column
from widemargin.preparation.encoders import Categories, Dates, Numbers, SparseNumbers, Words
from widemargin.preparation.model import Origin, PreparedModel

# Prediction needs neither, so a splitter or a scoring function is replaced by its description.
SEARCH_ONLY = "cv", "scoring"


class Record(NamedTuple):
    type: type
    fitted: tuple[str, ...] = ()  # public attributes
    parts: tuple[Part, ...] = ()  # restored in this order, after the attributes
    optional: tuple[str, ...] = ("feature_names_in_",)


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
_KERNELS = (
    *(functions.Linear, functions.Polynomial, functions.RBF, functions.Sigmoid),
    *(functions.Laplacian, functions.ChiSquared, functions.Sum, Precomputed),
)
_PREPARED = (
    *("estimator_", "n_features_in_", "columns_", "encoders_"),
    *("target_centre_", "target_spread_", "origin_"),
)
_PREPARATION = Column, Origin, Numbers, SparseNumbers, Dates, Categories, Words

RECORDS = {
    record.type.__name__: record
    for record in [
        *map(Record, _KERNELS),
        Record(SVC, (*_CLASSIFIER, "margin_"), (*_SUMS, SCHEME, STREAM)),
        Record(NuSVC, (*_CLASSIFIER, "margin_"), (*_SUMS, SCHEME)),
        Record(SVR, _MACHINE, (*_SUMS, STREAM)),
        Record(NuSVR, _MACHINE, _SUMS),
        Record(OneClassSVM, (*_MACHINE, "offset_"), (*_SUMS, STREAM)),
        Record(SVDD, (*_MACHINE, "offset_", "radius_"), (*_SUMS, DIAGONAL)),
        Record(MultipleKernelSVC, (*_CLASSIFIER, "margin_", *_MIXTURE), (*_SUMS, SCHEME)),
        Record(MultipleKernelSVR, (*_MACHINE, *_MIXTURE), _SUMS),
        Record(BaggedSVC, _CLASSIFIER, (*_SUMS, SCHEME), (*_BAGGED, "oob_decision_function_")),
        Record(
            BaggedSVR,
            (*_MACHINE, "member_intercepts_"),
            (*_SUMS, MEMBERS),
            (*_BAGGED, "oob_prediction_"),
        ),
        Record(LinearSVC, (*_LINEAR, "classes_")),
        Record(LinearSVR, _LINEAR),
        Record(SVCCV, _SEARCH),
        Record(SVRCV, (*_SEARCH, "epsilon_")),
        Record(PreparedModel, _PREPARED),
        *map(Record, _PREPARATION),
    ]
}
