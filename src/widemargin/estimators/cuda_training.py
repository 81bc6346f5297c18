"""A fit's kernel matrix and backend on a GPU."""

from widemargin.estimators.training import Training
from widemargin.kernels.cuda.gram import CudaGram
from widemargin.kernels.gram import Gram, Source, count_rows
from widemargin.solvers.smo.cuda.backend import CudaBackend


class CudaTraining(Training):
    is_on_gpu = True
    _kept_bytes = 0  # The backend keeps whole matrices, on the device.

    def gram_of(self, kernel: Source) -> Gram:
        may_narrow, may_centre = not self.is_small, self._is_balanced
        return CudaGram.of(kernel, self.X, self.team, may_narrow=may_narrow, may_centre=may_centre)

    def _open(self, gram: Gram, budget: float | None, is_shared: bool) -> None:
        super()._open(gram, budget, is_shared)
        self._backend = CudaBackend(gram, budget, self._row_share * count_rows(self.X))

    def lanes_for_kernels(self, count: int) -> int:
        return 1
