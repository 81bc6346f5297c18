"""Which estimator suits the settings and the kind of data."""

from typing import Any

import pandas as pd
from scipy import sparse

import widemargin
from widemargin.preparation.cells import Cells
from widemargin.preparation.encoders import WIDE
from widemargin.workflows.settings import Settings

NU = 0.05
EPSILON = 0.1
DOCUMENT_DENSITY = 0.05  # the most that the words of documents fill of their matrix
MOST_ROWS_FOR_DUAL = 50_000  # Past this, the linear kernel is left to the linear machines.


def is_documents(cells: Cells) -> bool:
    """Whether the features are mostly words, of which there are so many that a plane will do."""
    if cells.columns is not None:
        kinds = [each.kind for each in cells.columns if each.is_used]
        return 2 * kinds.count("text") >= len(kinds)
    if not sparse.issparse(cells.numbers):
        return False
    width = len(pd.unique(cells.numbers.indices))
    return width >= WIDE and cells.numbers.nnz < DOCUMENT_DENSITY * width * len(cells)


def choose_machine(settings: Settings, task: str, cells: Cells) -> Any:
    has_words = is_documents(cells)
    is_plane = has_words and task != "novelty" and settings.gamma is None
    kernel = settings.kernel or ("linear" if is_plane else "rbf")
    settings.refuse_idle(task, kernel)
    own: dict[str, Any] = {"C": settings.C or 1.0}
    if task == "classify":
        own |= {"class_weight": "balanced" if settings.balance else None}
        own |= {"random_state": settings.seed}
    elif task == "regress":
        own |= {"epsilon": EPSILON if settings.epsilon is None else settings.epsilon}

    is_large = has_words or len(cells) > MOST_ROWS_FOR_DUAL
    needs_kernel = task == "novelty" or settings.proba or settings.device == "cuda"
    if kernel == "linear" and is_large and not needs_kernel:
        return (
            widemargin.LinearSVC(**own)
            if task == "classify"
            else widemargin.LinearSVR(**own, max_iter=10_000)
        )
    shape: dict[str, Any] = {
        "kernel": kernel,
        "device": settings.device,
        "gamma": settings.gamma or "scale",
        "degree": settings.degree or 3,
        # Without its constant a cubic is odd, and cannot even draw a circle around centred data.
        "coef0": float(kernel == "poly") if settings.coef0 is None else settings.coef0,
    }
    if task == "novelty":
        return widemargin.OneClassSVM(**shape, nu=settings.nu or NU)
    if task == "regress":
        return widemargin.SVR(**shape, **own)
    # On text, a class against the rest is the more accurate.
    return widemargin.SVC(
        **shape, **own, probability=settings.proba, multiclass="ovr" if has_words else "ovo"
    )
