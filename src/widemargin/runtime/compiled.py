"""The Numba settings that all compiled code shares."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Compiled code allocates nothing, so it needs no reference counts (_nrt), which would
# double the time to compile and make threads contend for shared arrays.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

# A counter starts from `counter(0)`: a plain 0 has a type of its own, for which Numba would compile
# the helpers that it is passed to once more.
counter = cast(Callable[[int], int], np.intp)

_callee_files: set[str] = set()


def register_callee(function: Callable[..., Any]) -> None:
    """Note that compiled code may include `function`, so that edits to its file recompile."""
    _callee_files.add(function.__code__.co_filename)


def _callee_stamp(function: Callable[..., Any]) -> str:
    """A checksum of the files of the callees that `function`'s module imports, at any depth."""
    files: set[str] = set()
    pending = [function]
    while pending:
        for value in list(pending.pop().__globals__.values()):
            callee = getattr(value, "__dict__", {}).get("__wrapped__")
            file = getattr(getattr(callee, "__code__", None), "co_filename", None)
            if file in _callee_files and file not in files:
                files.add(file)
                pending.append(cast(Callable[..., Any], callee))
    return f"{zlib.crc32(b''.join(Path(file).read_bytes() for file in sorted(files))):08x}"


class _LoadingContext:
    """Numba's target context, less the registries that only compiling needs."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def refresh(self) -> None:
        rtsys.initialize(self._context)


class _QuickCache(FunctionCache):
    """Filling those registries would be half of what widemargin adds to a process's start."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        return super().load_overload(signature, _LoadingContext(context))


def inlined(function: Function) -> Function:
    """Compile a helper that only other compiled code calls."""
    register_callee(function)
    return cast(Function, njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def inlined_sum(function: Function) -> Function:
    """Like `inlined`, and free to add in any fixed order, so that its sums vectorise."""
    register_callee(function)
    options = {"forceinline": True, "no_cpython_wrapper": True, "fastmath": {"reassoc", "contract"}}
    return cast(Function, njit(**options, **_OPTIONS)(function))


def compiled(function: Function) -> Function:
    """Compile an entry point on first use, keep it on disk, and run it without the GIL."""
    register_callee(function)
    # Numba's disk cache watches only the function's own file, but is named after the function.
    function.__qualname__ += f"_{_callee_stamp(function)}"
    dispatcher = njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # If no folder is writable, each process compiles for itself.
        dispatcher.enable_caching()
        dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)
