"""Import this before any device code. Without a GPU, that then runs under Numba's simulator."""

import os
import sys
from importlib.util import find_spec

import numba
import numpy as np
import pytest

if not (find_spec("cupy") and __import__("cupy").cuda.is_available()):
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
numba.config.reload_config()

IS_SIMULATED = bool(numba.config.ENABLE_CUDASIM)


def _shared_array(memory, shape, dtype):
    """The simulator's own lets two threads that arrive together get an array each."""
    return memory._allocations.setdefault(sys._getframe(1).f_lineno, np.empty(shape, str(dtype)))


@pytest.fixture(autouse=True)
def quick_barriers(monkeypatch):
    """The simulator polls its threads, so each barrier lasts until Python switches between them.
    Switching often also lets a missing barrier show."""
    interval = sys.getswitchinterval()
    if IS_SIMULATED:
        from numba.cuda.simulator.kernelapi import FakeCUDAShared

        monkeypatch.setattr(FakeCUDAShared, "array", _shared_array)
        sys.setswitchinterval(1e-6)
    yield
    sys.setswitchinterval(interval)
