"""The model file: arrays and JSON in a ZIP archive. `docs/model-file.md` states the format."""

import os
from typing import Any

from sklearn.utils.validation import check_is_fitted

from widemargin.formats.dataset import DataError
from widemargin.formats.model_file import container
from widemargin.formats.model_file.values import Decoder, Encoder

__all__ = ["load", "save"]


def _check_worth_storing(model: Any) -> None:
    if not hasattr(model, "row_numbers_"):  # `partial_fit` may hold rows of only one class so far.
        check_is_fitted(model)


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted model. If that fails, a file already at `path` stays as it was."""
    encoder = Encoder()
    description = encoder.encode(model)
    _check_worth_storing(model)
    container.write(path, description, encoder.arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` or `widemargin train` wrote. No code from the file is run.

    Raises `DataError`, a `ValueError`, for a file that is damaged, too large or too new.
    """
    with container.reading(path) as (description, read_array):
        model = Decoder(read_array).decode(description)
        if not hasattr(model, "predict"):
            raise DataError("it holds no model. Restore it from a copy, or train again.")
        _check_worth_storing(model)
        return model
