"""Any model, or model file, in the one form that the commands work with."""

import warnings
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from widemargin.formats.dataset import DataError, naming
from widemargin.formats.model_file import load
from widemargin.preparation.cells import Cells, other_columns
from widemargin.preparation.columns import Column
from widemargin.preparation.encoders import Categories, Numbers
from widemargin.preparation.model import Origin, PreparedModel
from widemargin.workflows.matching import Template


@dataclass(frozen=True)
class AsGiven:
    """The encoder of an estimator that was fitted without preparation."""

    columns: Any

    def __call__(self, values: Any) -> Any:
        return values if self.columns is None else pd.DataFrame(values, columns=self.columns)

    def names(self, columns: list[str]) -> list[str]:
        return columns


def _around(estimator: Any) -> PreparedModel:
    model = PreparedModel(estimator, scale=False)
    names = getattr(estimator, "feature_names_in_", None)
    model.estimator_, model.encoders_, model.origin_ = estimator, [AsGiven(names)], None
    model.n_features_in_ = estimator.n_features_in_
    model.columns_ = None if names is None else [Column(name, "number") for name in names]
    model.target_centre_, model.target_spread_ = 0.0, 1.0
    return model


def open_model(model: Any) -> PreparedModel:
    if isinstance(model, str | PathLike):
        try:
            model = load(model)
        except OSError:
            with naming(model):
                raise
    check_is_fitted(model)
    return model if isinstance(model, PreparedModel) else _around(model)


def task_of(model: Any) -> str:
    return "classify" if is_classifier(model) else "regress" if is_regressor(model) else "novelty"


def machine_of(model: PreparedModel) -> Any:
    return getattr(model.estimator_, "best_estimator_", model.estimator_)


def template_of(model: PreparedModel) -> Template:
    if getattr(machine_of(model), "kernel", None) == "precomputed":
        raise DataError("The model takes a precomputed kernel, not data. Use it from Python.")
    names = [each.name for each in model.columns_ or []] or None
    return Template(
        model.origin_ or Origin(names, names is not None, None),
        model.columns_,
        model.n_features_in_,
        task_of(model),
        model.classes_ if is_classifier(model) else None,
        fills_gaps=isinstance(model.encoders_[0], Numbers),
    )


def warn_of_new_categories(model: PreparedModel, cells: Cells, source: str) -> None:
    """A few are to be expected. If most are new, the two files probably spell them differently."""
    blocks = zip(other_columns(model.columns_), model.encoders_[1:], cells.others, strict=True)
    for column, encoder, counts in blocks:
        if isinstance(encoder, Categories):
            names = counts.names[counts.matrix.indices]
            is_new = ~names.isin([*encoder.levels, ""])
            if np.mean(is_new) > 0.5:
                warnings.warn(
                    f"{source}: in column {column.name!r}, {is_new.sum():,} of {len(names):,} rows "
                    f"have a category that was rare or absent in training, such as "
                    f"{names[is_new][0][:40]!r}.",
                    stacklevel=2,
                )
