"""From scores of messages that were left out of training to probabilities and a cut-off."""

import numpy as np

from widemargin.solvers.sigmoid import fit_sigmoids
from widemargin.spam.model import Calibration

HAM_PASSED = 0.999
FLOOR_ALLOWANCES, HIGHEST_FLOOR = 2.5, 0.8


def _allowance(ham_count: int) -> float:
    """How far future ham may outscore the highest of a sample, in margins.

    Found by experiment: 1.06 for 20 ham, 0.32 for 100, and 0.06 for 1,000.
    """
    return float(10 / ham_count**0.75)


def calibrate(held_out_scores: np.ndarray, is_spam: np.ndarray) -> Calibration:
    ham = held_out_scores[~is_spam]
    if min(len(ham), is_spam.sum()) < 2:
        return Calibration()
    signs = np.where(is_spam, 1.0, -1.0)
    slope, offset = fit_sigmoids([held_out_scores], [signs], [np.ones(len(signs))])[:, 0].tolist()
    if not slope > 0:  # The scores of so few messages point the wrong way.
        return Calibration()
    allowance = _allowance(len(ham))
    cutoff = float(np.quantile(ham, HAM_PASSED)) + allowance
    # A small sample that separates well may lack a whole kind of ham, such as newsletters, so there
    # is a floor. Nor is anything blocked that is more likely ham.
    floor = min(FLOOR_ALLOWANCES * allowance, HIGHEST_FLOOR)
    return Calibration(slope, offset, max(cutoff, floor, -offset / slope))
