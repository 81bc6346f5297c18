"""A fitted model's sums of kernel values, on the device."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from widemargin.kernels.cuda.gram import CudaGram
from widemargin.kernels.cuda.rows import DeviceRows, replay
from widemargin.kernels.cuda.tiles import Terms
from widemargin.kernels.expansion import Expansion
from widemargin.kernels.functions import Kernel
from widemargin.kernels.hyperplanes import Hyperplanes
from widemargin.kernels.passes import Pass, Weights, make_pass
from widemargin.kernels.supplied import Precomputed
from widemargin.runtime.cuda import arrays, download, turn, upload
from widemargin.runtime.team import Team

xp = arrays()

PIECE = 256  # terms that one thread adds up, so that few outputs still fill the GPU


def _terms(starts: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> Terms:
    return Terms(upload(starts, np.int64), upload(rows, np.uint32), upload(weights, np.float64))


class CudaPass(Pass):
    def __init__(self, gram: CudaGram, weights: Weights, vectors: np.ndarray | None) -> None:
        self._gram, self._outputs = gram, weights.width
        self.evaluator = gram.evaluator
        self.row_cost = 0.0  # so that rows are split only as far as the host's memory asks
        matrix = weights.as_matrix(len(gram.scales if vectors is None else vectors))
        cuts = np.union1d(matrix.indptr, np.arange(0, matrix.nnz, PIECE))
        self._piece_count = count = len(cuts) - 1
        with turn():
            rows = gram.device_rows
            self._vectors = rows if vectors is None else rows.take(upload(vectors))
            self._pieces = _terms(cuts, matrix.indices, matrix.data)
            self._totals = _terms(
                cuts.searchsorted(matrix.indptr), np.arange(count), np.ones(count)
            )

    def sums(self, rows: Any, index: np.ndarray, team: Team) -> np.ndarray:
        gram, vectors, sums = self._gram, self._vectors, np.empty((self._outputs, len(index)))
        with turn():
            rows = gram.device_rows if rows is gram.rows else DeviceRows.of(self.evaluator, rows)
            for span in gram.spans(
                len(index), len(vectors) + 2 * (self._piece_count + self._outputs)
            ):
                team.check()
                right = rows.take(upload(index[span]))
                width, columns = len(right), xp.arange(len(right), dtype=np.uint32)[None]
                values = vectors.fill(right, xp.empty((len(vectors), width), gram.dtype))
                pieces = replay(values, self._pieces, columns, xp.zeros((self._piece_count, width)))
                totals = replay(pieces, self._totals, columns, xp.zeros((self._outputs, width)))
                sums[:, span] = download(totals)
        return sums


@make_pass.register
def _make_pass(gram: CudaGram, weights: Weights, vectors: np.ndarray | None = None) -> Pass:
    has_work = len(weights.values) and not isinstance(gram.evaluator, Precomputed)
    return (CudaPass if has_work else Pass)(gram, weights, vectors)


class CudaExpansion(Expansion):
    _gram_type = CudaGram


# Kept beside the models and not in them, so that what is stored of one never needs a GPU.
_twins: WeakKeyDictionary[Expansion, CudaExpansion] = WeakKeyDictionary()


def on_gpu(expansion: Expansion | Hyperplanes) -> Expansion | Hyperplanes:
    """The same sums on the device, unless they cost no more than sending X there would."""
    if not isinstance(expansion, Expansion) or not isinstance(expansion._definition[0], Kernel):
        return expansion
    return _twins.setdefault(expansion, CudaExpansion(*expansion._definition))
