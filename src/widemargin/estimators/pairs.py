"""From a number for each pair of classes to one for each class.

Pairs come in the order (0, 1), (0, 2), ..., (1, 2), ...
"""

import numpy as np

from widemargin.runtime.compiled import compiled, counter, inlined_sum


@compiled
def count_votes(
    scores: np.ndarray, is_zero_won: bool, votes: np.ndarray, sums: np.ndarray, nearest: np.ndarray
) -> None:
    """Add the scores (pairs x rows) to the classes' votes and sums, and lower `nearest` to the
    smallest in size. With `is_zero_won`, the first class wins by a score of zero."""
    pair = counter(0)
    for first in range(len(votes)):
        for second in range(first + 1, len(votes)):
            # One loop to an array lets each be vectorised without a proof that they are apart.
            own = scores[pair]
            for row in range(len(own)):
                votes[first, row] += 1.0 if own[row] > 0 or (own[row] == 0) & is_zero_won else 0.0
                sums[first, row] += own[row]
            for row in range(len(own)):
                votes[second, row] += 0.0 if own[row] > 0 or (own[row] == 0) & is_zero_won else 1.0
                sums[second, row] -= own[row]
            for row in range(len(own)):
                nearest[row] = abs(own[row]) if abs(own[row]) < nearest[row] else nearest[row]
            pair += 1


@inlined_sum
def _dot(one: np.ndarray, other: np.ndarray, count: int) -> float:
    total = 0.0
    for place in range(count):
        total += one[place] * other[place]
    return total


@compiled
def couple(chances: np.ndarray, least: float, system: np.ndarray, out: np.ndarray) -> None:
    """For each row of `chances` r, the p that minimises the sum of (r_ji p_i - r_ij p_j)^2.

    This is the second method of Wu, Lin and Weng (2004), solved by Cholesky's factors in the lower
    half of `system`. No chance is taken to be under `least`, and no p under its square.
    """
    size = len(system)
    for row in range(len(out)):
        result, pair = out[row], counter(0)
        # Adding 1 everywhere makes the system definite, and is a constant where p sums to 1.
        for first in range(size):
            system[first, first] = 1.0
        for first in range(size):
            for second in range(first + 1, size):
                chance = min(max(chances[row, pair], least), 1 - least)
                system[second, first] = 1 - chance * (1 - chance)
                system[first, first] += (1 - chance) * (1 - chance)
                system[second, second] += chance * chance
                pair += 1
        for first in range(size):
            line = system[first]
            line[first] = pivot = 1 / np.sqrt(line[first] - _dot(line, line, first))
            result[first] = (1 - _dot(line, result, first)) * pivot
            for second in range(first + 1, size):
                other = system[second]
                other[first] = (other[first] - _dot(line, other, first)) * pivot
        total = 0.0
        for first in range(size - 1, -1, -1):
            result[first] = value = result[first] * system[first, first]
            total += value
            for second in range(first):
                result[second] -= system[first, second] * value
        kept = 0.0
        for first in range(size):
            result[first] = max(result[first] / total, least * least)
            kept += result[first]
        for first in range(size):
            result[first] /= kept
