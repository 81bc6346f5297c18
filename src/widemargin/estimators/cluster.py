"""Dask collections as input. Dask is imported only once one has been passed."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, TypeVar, cast

import numpy as np

from widemargin.kernels.inputs import check_matrix

Method = TypeVar("Method", bound=Callable[..., Any])


def is_spread(X: Any) -> bool:
    """Whether X is the `SpreadRows` of a fit in progress."""
    return hasattr(type(X), "is_spread")


def _is_lazy(data: Any) -> bool:
    return type(data).__module__.startswith("dask.")


def _client(X: Any) -> Any:
    """The active client, if X is a Dask collection."""
    if not _is_lazy(X):
        return None
    try:
        from distributed import default_client

        return default_client()
    except (ImportError, ValueError):  # Without one, X is computed here, as scikit-learn does.
        return None


def _chunks(X: Any) -> tuple[list[Any], Any]:
    """X's blocks of whole rows, and an empty table with its columns' names if it has any."""
    if X.ndim != 2:
        raise ValueError(f"Expected 2D array, got {X.ndim}D array instead. Reshape your data.")
    if hasattr(X, "columns"):
        import pandas as pd

        return X.to_delayed(), pd.DataFrame(columns=X.columns)
    return list((X.rechunk({1: -1}) if X.numblocks[1] > 1 else X).to_delayed().ravel()), None


def _checked(chunk: Any) -> Any:
    return check_matrix(chunk) if chunk.shape[0] else np.empty(chunk.shape)


def computed(data: Any) -> Any:
    return data.compute() if _is_lazy(data) else data


@contextmanager
def spreading(X: Any) -> Iterator[Any]:
    """X's rows on the workers for as long as a fit lasts, if it is a Dask collection."""
    if not (client := _client(X)):
        yield computed(X)
        return
    from dask import delayed

    from widemargin.runtime.shards import SpreadRows

    chunks, header = _chunks(X)
    with SpreadRows(client, list(map(delayed(_checked), chunks)), header) as rows:
        yield rows


def _respond(model: Any, name: str, options: Any, like: np.ndarray, chunk: Any) -> np.ndarray:
    if not chunk.shape[0]:
        return like
    arguments, keywords = options
    result = getattr(model, name)(chunk, *arguments, **keywords)
    return np.column_stack(result) if isinstance(result, tuple) else result


def by_blocks(method: Method) -> Method:
    """With a client, make `method` of a Dask collection a lazy Dask array."""

    @functools.wraps(method)
    def respond(self: Any, X: Any, *arguments: Any, **keywords: Any) -> Any:
        if not (client := _client(X)):
            return method(self, computed(X), *arguments, **keywords)
        import dask
        import dask.array

        # One row shows the result's type, and finds an unfitted model or wrong columns now.
        (chunks, header), row = _chunks(X), np.zeros((1, X.shape[1]))
        row = row if header is None else type(header)(row, columns=header.columns)
        probe = method(self, row, *arguments, **keywords)
        like = (np.column_stack(probe) if isinstance(probe, tuple) else probe)[:0]
        # Sent now, so that the result is this model's even if it is fitted again first.
        (model,) = client.scatter([self], broadcast=True, hash=False)
        shared = model, method.__name__, (arguments, keywords), like
        sizes = X.chunks[0] if header is None else [np.nan] * len(chunks)
        blocks = [
            dask.array.from_delayed(
                dask.delayed(_respond)(*shared, chunk), (size, *like.shape[1:]), meta=like
            )
            for chunk, size in zip(chunks, sizes, strict=True)
        ]
        result = dask.array.concatenate(blocks)
        return (result[:, 0], result[:, 1]) if isinstance(probe, tuple) else result

    return cast(Method, respond)


def computing(score: Method) -> Method:
    """Let one of scikit-learn's `score` methods take chunks of unknown sizes."""

    @functools.wraps(score)
    def compute(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        model = SimpleNamespace(predict=lambda X: computed(self.predict(X)))
        return score(model, X, computed(y), computed(sample_weight))

    return cast(Method, compute)
