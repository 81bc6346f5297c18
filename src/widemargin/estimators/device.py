"""The `device` parameter, and CuPy's arrays. Nothing for the GPU is imported until it is used."""

import functools
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from widemargin.estimators.cluster import is_spread
from widemargin.kernels.expansion import Expansion
from widemargin.kernels.hyperplanes import Hyperplanes

Method = TypeVar("Method", bound=Callable[..., Any])


def require_gpu(X: Any) -> None:
    """Say what stands in the way of training on one."""
    from widemargin.runtime.cuda import arrays

    if is_spread(X):
        raise ValueError("device='cuda' cannot train on a cluster. Pass X.compute().")
    arrays()


def placed(expansion: Expansion | Hyperplanes, device: str) -> Expansion | Hyperplanes:
    """For prediction, which uses the CPU if there is no GPU."""
    if device == "cpu":
        return expansion
    from widemargin.runtime.cuda import why_unavailable

    if why_unavailable():
        return expansion
    from widemargin.kernels.cuda.expansion import on_gpu

    return on_gpu(expansion)


def _is_cupy(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] in ("cupy", "cupyx")


def accepts_cupy(method: Method) -> Method:
    """Give a method host copies of CuPy's arrays. If X was one, so are the numbers it returns."""

    def on_host(value: Any) -> Any:
        return value.get() if _is_cupy(value) else value

    def on_device(result: Any) -> Any:
        if isinstance(result, tuple):
            return tuple(map(on_device, result))
        is_numbers = isinstance(result, np.ndarray) and result.dtype.kind in "biuf"
        return sys.modules["cupy"].asarray(result) if is_numbers else result

    @functools.wraps(method)
    def convert(self: Any, *arguments: Any, **named: Any) -> Any:
        if "cupy" not in sys.modules:
            return method(self, *arguments, **named)
        X = arguments[0] if arguments else named.get("X")
        named = {name: on_host(value) for name, value in named.items()}
        result = method(self, *map(on_host, arguments), **named)
        return on_device(result) if _is_cupy(X) else result

    return cast(Method, convert)
