"""Finding the GPU, taking turns on it, and moving arrays.

Device code keeps to what NumPy and CuPy share, so that under Numba's simulator
(NUMBA_ENABLE_CUDASIM=1) the very same code runs on NumPy arrays.
"""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, lru_cache
from importlib.util import find_spec
from typing import Any

import numpy as np
from numba import config

Array = Any  # on the device

IS_SIMULATED = bool(config.ENABLE_CUDASIM)
THREADS = 2 if IS_SIMULATED else 256  # in a thread block; simulated ones are Python threads
SIMULATED_MEMORY = 1 << 30
MOST_REGISTERS = 128  # for each thread, so that a thread block of 512 can start

_turn = threading.RLock()


@cache
def why_unavailable() -> str | None:
    """What keeps this process from using a GPU, if anything does."""
    if IS_SIMULATED:
        return None
    if not (find_spec("cupy") and find_spec("numba_cuda")):
        return (
            'CuPy and numba-cuda are not both installed. Run: pip install "widemargin[cuda]" '
            '(or "widemargin[cuda12]" with an NVIDIA driver older than 580).'
        )
    try:
        import cupy

        cupy.cuda.Device(0).mem_info  # noqa: B018 (The first call that needs the GPU.)
    except (ImportError, RuntimeError) as error:
        return f"CuPy found no usable NVIDIA GPU. Install or update its driver. ({error})"
    return None


@cache
def arrays() -> Any:
    """CuPy, or NumPy under the simulator."""
    if reason := why_unavailable():
        raise ValueError(f"device='cuda' cannot be used: {reason}")
    return np if IS_SIMULATED else __import__("cupy")


@contextmanager
def turn() -> Iterator[None]:
    """All device work happens in here: a thread at a time, which bounds the scratch memory, and
    on the stream that Numba uses, whichever device and stream the caller had made current."""
    with _turn:
        if IS_SIMULATED:
            yield
        else:
            with arrays().cuda.Device(0), arrays().cuda.Stream.null:
                yield


def free_memory() -> int:
    return SIMULATED_MEMORY if IS_SIMULATED else int(arrays().cuda.Device(0).mem_info[0])


def unpooled(shape: tuple[int, ...], dtype: type) -> Array:
    """An empty array whose memory goes back to the GPU with it, instead of to CuPy's pool."""
    with nullcontext() if IS_SIMULATED else arrays().cuda.using_allocator(None):
        return arrays().empty(shape, dtype)


def upload(array: Any, dtype: Any = None) -> Array:
    return arrays().array(array, dtype, order="C")


def download(array: Array) -> np.ndarray:
    """Waits for all work before it."""
    return np.array(array) if IS_SIMULATED else array.get()


def blocks(count: int, size: int = THREADS) -> int:
    return -(-count // size)


def device_kernel(function: Callable[..., None]) -> Any:
    """Compile for the GPU on first use, and keep the result on disk if a folder is writable."""
    from numba import cuda

    if IS_SIMULATED:
        return cuda.jit(function)
    vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 needs it; NumPy 2.5 dropped it.
    kernel = cuda.jit(function, max_registers=MOST_REGISTERS)
    with suppress(RuntimeError):
        kernel.enable_caching()
    return kernel


@lru_cache(maxsize=1024)
def _view(address: int, shape: tuple[int, ...], dtype: np.dtype) -> Any:
    """Numba's name for some of CuPy's memory. It owns nothing, so it serves whatever array lies
    there later, which halves the cost of a launch. It names no stream, so Numba waits for none."""
    from numba import cuda

    interface = {"data": (address, False), "shape": shape, "typestr": dtype.str, "version": 3}
    return cuda.from_cuda_array_interface(interface)


def _argument(value: Any) -> Any:
    if isinstance(value, tuple):
        return type(value)(*map(_argument, value))
    if not isinstance(value, arrays().ndarray):
        return value
    assert value.flags.c_contiguous
    return value if IS_SIMULATED else _view(value.data.ptr, value.shape, value.dtype)


def launch(kernel: Any, grid: tuple[int, ...], threads: int, *arguments: Any) -> None:
    """Queue a kernel. Arrays, alone or in named tuples, must be contiguous."""
    if all(grid):
        with warnings.catch_warnings(action="ignore"):  # that a small grid leaves the GPU idle
            configured = kernel[grid, threads]
        configured(*map(_argument, arguments))
