"""Finding the GPU, and compiling for one."""

import pickle
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from scipy import sparse
from simulator import IS_SIMULATED, quick_barriers  # noqa: F401
from support import documents, run_python

from widemargin.kernels import RBF, Laplacian
from widemargin.kernels.cuda import rows
from widemargin.kernels.cuda.gram import CudaGram
from widemargin.runtime import cuda
from widemargin.runtime.team import Team
from widemargin.solvers.smo import driver
from widemargin.solvers.smo.cuda import backend, board
from widemargin.solvers.smo.problem import Problem
from widemargin.solvers.smo.rounds import Limits


def test_a_missing_gpu_names_what_to_install(monkeypatch):
    monkeypatch.setattr(cuda, "IS_SIMULATED", False)
    monkeypatch.setattr(cuda, "why_unavailable", cuda.why_unavailable.__wrapped__)
    monkeypatch.setattr(cuda, "find_spec", lambda name: None)
    with pytest.raises(ValueError, match=r'pip install "widemargin\[cuda\]"'):
        cuda.arrays.__wrapped__()
    monkeypatch.setattr(cuda, "find_spec", lambda name: True)
    monkeypatch.setitem(sys.modules, "cupy", None)
    with pytest.raises(ValueError, match=r"no usable NVIDIA GPU.*driver"):
        cuda.arrays.__wrapped__()


COMPILE = """
    import pickle, sys, types
    from importlib import import_module
    from numba import cuda
    from numba.cuda import dispatcher
    from numba.cuda.typing.typeof import typeof

    # Device functions ask the GPU what to compile for.
    dispatcher.get_current_device = lambda: types.SimpleNamespace(compute_capability=(9, 0))
    with open(sys.argv[1], "rb") as file:
        calls = {(name, tuple(map(typeof, given))) for name, given in pickle.load(file)}
    for (module, name), signature in calls:
        kernel = getattr(import_module(module), name)
        code, _ = cuda.compile_ptx(kernel.py_func, signature, cc=(9, 0))
        assert ".entry" in code and ".local" not in code, name  # Local arrays fit registers.
        print(name)
"""


@pytest.mark.skipif(not find_spec("numba_cuda"), reason="numba-cuda is not installed")
@pytest.mark.skipif(not IS_SIMULATED, reason="with a GPU, the other tests compile everything")
def test_every_kernel_compiles_to_ptx_for_the_types_that_it_is_given(monkeypatch, tmp_path):
    calls = []

    def launch(kernel, grid, threads, *arguments):
        calls.append(((kernel.py_func.__module__, kernel.py_func.__name__), arguments))
        cuda.launch(kernel, grid, threads, *arguments)

    for module in rows, board:
        monkeypatch.setattr(module, "launch", launch)
    X, index, signs = sparse.csr_array(documents()[0]), np.uint32([0, 1]), np.array([[1.0, -1]])
    problem = Problem((index,), signs, np.minimum(signs, 0), np.maximum(signs, 0), 0.1)
    for kernel in RBF(0.5), Laplacian(0.5):
        gram = CudaGram.of(kernel, X, Team(1), may_narrow=True)
        driver.solve(1, lambda _: problem, backend.CudaBackend(gram, 0, 2), Limits())
        gram.whole = np.eye(2, dtype=gram.dtype)
        gram.apply(index, signs[0], index)
    (tmp_path / "calls").write_bytes(pickle.dumps(calls))

    names = run_python(COMPILE, tmp_path / "calls", NUMBA_ENABLE_CUDASIM="0").split()
    assert set(names) == {
        name
        for module in (rows.tiles, board.block)
        for name, value in vars(module).items()
        if hasattr(value, "py_func") and name[0] != "_"
    }
