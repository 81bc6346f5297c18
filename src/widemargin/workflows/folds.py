"""Dividing rows into those to train on and those to hold out."""

import numpy as np

FOLDS = 5

Split = tuple[np.ndarray, np.ndarray]


def make_splits(
    rows: int, folds: int, classes: np.ndarray | None, groups: np.ndarray | None, seed: int
) -> list[Split]:
    """Groups, or else rows, are shuffled and dealt out class by class, so each fold has its share.

    Unlike scikit-learn's splitters this takes a class of any size. A fold is left out if what
    remains cannot be trained on.
    """
    _, firsts, members = np.unique(
        np.arange(rows) if groups is None else groups, return_index=True, return_inverse=True
    )
    order = np.random.default_rng(seed).permutation(len(firsts))
    if classes is not None:
        # Numbered as they appear, so that the folds do not depend on how labels are spelled.
        _, starts, numbers = np.unique(classes, return_index=True, return_inverse=True)
        classes = starts[numbers]
        order = order[np.argsort(classes[firsts[order]], kind="stable")]
    own = (np.argsort(order) % folds)[members]
    splits = [((own != k).nonzero()[0], (own == k).nonzero()[0]) for k in range(own.max() + 1)]
    return [
        (kept, held)
        for kept, held in splits
        if len(kept) > 1 and (classes is None or np.ptp(classes[kept]) > 0)
    ]
