import numpy as np
import pytest
from exactness import kkt_gap
from numpy.testing import assert_array_equal
from support import clouds

from widemargin import SVC
from widemargin.solvers.smo import cache, updates


@pytest.fixture
def computed(monkeypatch):
    """Counts the kernel values that are computed to be kept."""
    counts, keep = [], cache.KeptRows._sum

    def count(self, left, weights, addresses, is_new, columns):
        counts.append(np.count_nonzero(is_new) * len(columns))
        return keep(self, left, weights, addresses, is_new, columns)

    monkeypatch.setattr(cache.KeptRows, "_sum", count)
    monkeypatch.setattr(updates, "MOST", 1)  # Never the whole matrix at once.
    return counts


@pytest.mark.parametrize(("classes", "multiclass"), [(2, "ovo"), (3, "ovo"), (3, "ovr")])
def test_neither_the_memory_available_nor_the_threads_change_a_bit(
    classes, multiclass, monkeypatch, computed
):
    X, y = clouds(3300, 150, classes, distance=2)
    ample = SVC(multiclass=multiclass, n_jobs=2).fit(X, y)
    with_room = sum(computed)
    monkeypatch.setattr(cache, "SLAB", 4 << 20)
    monkeypatch.setattr(cache, "available_memory", lambda: 6 << 20)
    tight = SVC(multiclass=multiclass, n_jobs=1).fit(X, y)

    assert sum(computed) > 2.5 * with_room > 0
    assert_array_equal(tight.dual_coef_, ample.dual_coef_)
    assert_array_equal(tight.intercept_, ample.intercept_)
    assert kkt_gap(tight, X, y) <= 1e-3


def test_the_whole_matrix_is_kept_where_most_rows_move_and_changes_no_bit(monkeypatch):
    kept, keep_all = [], cache.KeptRows.keep_all

    def watch(self):
        keep_all(self)
        kept.append(self._private[0].addresses.all())

    monkeypatch.setattr(cache.KeptRows, "keep_all", watch)
    X, y = clouds(2600, 150, distance=0.5)
    ample, tight = (SVC(cache_size=size).fit(X, y) for size in (200, 10))
    assert kept == [True, False]
    assert_array_equal(tight.dual_coef_, ample.dual_coef_)
    assert kkt_gap(ample, X, y) <= 1e-3
    SVC().fit(*clouds(2600, 150, distance=5))
    assert len(kept) == 2


def test_pairs_share_the_values_within_a_class(computed):
    X, y = clouds(4800, 150, 4, distance=2)
    SVC(n_jobs=1).fit(X, y)
    together = sum(computed)
    for first in range(4):
        for second in range(first):
            is_in_pair = (y == first) | (y == second)
            SVC(gamma=1 / (150 * X.var())).fit(X[is_in_pair], y[is_in_pair])
    assert together < 0.85 * (sum(computed) - together)


def test_a_cache_too_small_for_one_row_still_works():
    X, y = clouds(2500, 150, distance=2)
    assert kkt_gap(SVC(cache_size=0.001).fit(X, y), X, y) <= 1e-3
