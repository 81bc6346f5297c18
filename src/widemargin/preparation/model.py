"""An estimator together with the preparation of its data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.utils import Tags, check_array, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from widemargin.preparation.cells import Cells, other_columns, read_cells
from widemargin.preparation.columns import survey
from widemargin.preparation.encoders import Categories, Dates, Numbers, Words, learn_numbers

WIDEST_ARRAY = 256  # features of categories, past which the matrix is sparse


@dataclass(frozen=True)
class Origin:
    """What a model remembers of the file it was trained on, to read others like it."""

    names: list[str] | None  # all of a table's columns; None for LIBSVM's format
    has_header: bool
    target: str | None
    first_index: int | None = None  # of LIBSVM's format
    is_folder: bool = False  # of text files, each of which was a row
    spellings: list[str] | None = None  # of `classes_`
    usual: Any = None  # the commonest class, or the mean
    digest: str | None = None  # of the rows
    report: dict[str, Any] = field(default_factory=dict)  # the figures that training reported
    tuning: dict[str, Any] | None = None  # the settings that were tried, their scores and the best


def _has(method: str) -> Callable[["PreparedModel"], bool]:
    return lambda model: hasattr(getattr(model, "estimator_", model.estimator), method)


def _as_frame(X: pd.DataFrame) -> pd.DataFrame:
    frame = X.rename(columns=str).infer_objects()
    for name in frame.columns[frame.columns.duplicated()]:
        raise ValueError(f"X has two columns named {name!r}. Rename one.")
    return frame


def _as_cells(X: Any) -> Cells:
    finite = sparse.issparse(X) or "allow-nan"
    numbers = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=finite)
    return Cells(None, sparse.csr_array(numbers) if sparse.issparse(X) else numbers, [])


def _encode(encoders: list[Any], cells: Cells) -> Any:
    blocks = zip(encoders, [cells.numbers, *cells.others], strict=True)
    parts = [encoder(block) for encoder, block in blocks]
    if len(parts) == 1:
        return parts[0]
    if sum(each.shape[1] for each in parts if sparse.issparse(each)) > WIDEST_ARRAY:
        return sparse.hstack([sparse.csr_array(each) for each in parts], "csr")
    return np.hstack([each.toarray() if sparse.issparse(each) else each for each in parts])


class PreparedModel(BaseEstimator):
    """Learns how to turn a table into features, and fits `estimator` to those.

    X is a DataFrame with numbers, categories, dates, text and missing cells, or a matrix.

    Parameters
    ----------
    estimator : object
        A classifier, a regressor or a novelty detector.
    scale : bool, default=True
        Standardise numbers, and a regressor's target.
    drop, keep : list of str
        Columns to leave out, and columns to use although they look like ids.
    dates : {"dmy", "mdy", "ymd"}, default=None
        How to read dates such as 01/02/2024, where no date in the column settles it.

    Attributes
    ----------
    estimator_ : object
        The fitted estimator, which sees what `transform` gives.
    columns_ : list or None
        For a DataFrame, each column's `name` and `kind`.
    target_centre_, target_spread_ : float
        A regressor predicts `target_centre_ + target_spread_ * estimator_.predict(...)`.
    """

    origin_: Origin | None

    def __init__(
        self,
        estimator: Any,
        *,
        scale: bool = True,
        drop: Sequence[str] = (),
        keep: Sequence[str] = (),
        dates: str | None = None,
    ) -> None:
        self.estimator = estimator
        self.scale = scale
        self.drop = drop
        self.keep = keep
        self.dates = dates

    def __sklearn_tags__(self) -> Tags:
        tags = get_tags(self.estimator)
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def survey(self, X: Any) -> Cells:
        """X parsed for training. Any rows of the result can stand for X in every method."""
        if not isinstance(X, pd.DataFrame):
            return X if isinstance(X, Cells) else _as_cells(X)
        frame = _as_frame(X)
        columns = survey(frame, self.drop, self.keep, self.dates)
        if not any(each.is_used for each in columns):
            found = ", ".join(f"{each.name!r} ({each.kind})" for each in columns[:9]) or "none"
            raise ValueError(f"No column is left to learn from: {found}. Add or keep one.")
        return read_cells(frame, columns)

    def parse(self, X: Any) -> Cells:
        """As `survey`, but with the columns that the model was fitted to."""
        check_is_fitted(self)
        if isinstance(X, Cells):
            return X
        if self.columns_ is not None and isinstance(X, pd.DataFrame):
            return read_cells(_as_frame(X), self.columns_)
        if np.shape(X)[1:] != (self.n_features_in_,):
            raise ValueError(f"X should have {self.n_features_in_} columns, not {np.shape(X)[1:]}.")
        if self.columns_ is None:
            return _as_cells(X)
        rows = X.toarray() if sparse.issparse(X) else X
        return self.parse(pd.DataFrame(rows, columns=[each.name for each in self.columns_]))

    def fit(self, X: Any, y: Any = None, **parameters: Any) -> Self:
        """`parameters`, such as `sample_weight`, go to the estimator's `fit`."""
        self.__dict__.pop("estimator_", None)
        cells = self.survey(X)
        self.columns_, self.origin_ = cells.columns, None
        self.n_features_in_ = len(cells.columns) if cells.columns else cells.numbers.shape[1]
        self.encoders_: list[Any] = [learn_numbers(cells.numbers, self.scale)]
        for column, block in zip(other_columns(cells.columns), cells.others, strict=True):
            if column.kind == "text":
                self.encoders_.append(Words.learn(block))
            else:
                self.encoders_.append((Dates if column.kind == "date" else Categories).learn(block))
        self.target_centre_, self.target_spread_ = 0.0, 1.0
        if is_regressor(self) and self.scale:
            values = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
            scaler = Numbers.learn(values.reshape(-1, 1), True)
            self.target_centre_, self.target_spread_ = scaler.centre.item(), scaler.spread.item()
            y = (values - self.target_centre_) / self.target_spread_
        self.estimator_ = clone(self.estimator).fit(self._encode(cells), y, **parameters)
        return self

    def _encode(self, cells: Cells) -> Any:
        return cells.features(partial(_encode, self.encoders_))

    def transform(self, X: Any) -> Any:
        """The features that the estimator sees."""
        return self._encode(self.parse(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """A name for each column of what `transform` gives."""
        check_is_fitted(self)
        numbers, *others = self.encoders_
        if self.columns_ is not None:
            names = numbers.names([each.name for each in self.columns_ if each.kind == "number"])
            for column, encoder in zip(other_columns(self.columns_), others, strict=True):
                names += encoder.names(column.name)
            return np.array(names, object)
        first = int(self.origin_ is None or self.origin_.first_index != 0)
        places = getattr(numbers, "used", range(self.n_features_in_))
        names = [f"feature {first + place}" for place in places]
        return np.array(numbers.names(names), object)

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    def predict(self, X: Any) -> np.ndarray:
        """What the estimator predicts; a regressor's values are in the target's own units."""
        features = self.transform(X)
        predicted = self.estimator_.predict(features)
        if is_regressor(self):
            return self.target_centre_ + self.target_spread_ * predicted
        return predicted

    @available_if(_has("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """The estimator's scores."""
        features = self.transform(X)
        return self.estimator_.decision_function(features)

    @available_if(_has("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's probability, in the order of `classes_`."""
        features = self.transform(X)
        return self.estimator_.predict_proba(features)

    @available_if(_has("score"))
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy or R2."""
        from sklearn.metrics import accuracy_score, r2_score  # slow to import

        measure = r2_score if is_regressor(self) else accuracy_score
        return float(measure(y, self.predict(X), sample_weight=sample_weight))
