"""Arranged rows on the device, and the kernel values between two sets of them.

The host's evaluator has centred and measured the rows. Here dense and common features share one
dense matrix, which cuBLAS multiplies, and only rare features stay sparse.
"""

from typing import Any, NamedTuple

import numpy as np

from widemargin.kernels.composite import SumEvaluator
from widemargin.kernels.cuda import tiles
from widemargin.kernels.cuda.tiles import SLICE, Entries, Terms
from widemargin.kernels.measures import Absolute, ChiSquare, Product, Squared
from widemargin.kernels.tiled import Arranged, TiledEvaluator
from widemargin.kernels.tiles import Formula
from widemargin.runtime.cuda import THREADS, Array, arrays, blocks, launch, upload

xp = arrays()

KINDS = {Product: -1, Squared: tiles.SQUARED, Absolute: tiles.ABSOLUTE, ChiSquare: tiles.CHI_SQUARE}
ALIGNMENT = 4  # features, so that cuBLAS can load whole vectors


def _cover(kernel: Any, tile: Array, *arguments: Any) -> None:
    launch(kernel, (blocks(tile.shape[1]), blocks(len(tile), SLICE)), THREADS, *arguments)


def replay(matrix: Array, terms: Terms, columns: Array, sums: Array) -> Array:
    launch(tiles.replay, (len(sums), blocks(sums.shape[1])), THREADS, matrix, terms, columns, sums)
    return sums


class Part(NamedTuple):
    """Rows as one kernel of a sum reads them."""

    weight: float
    evaluator: TiledEvaluator
    dense: Array
    offsets: Array
    rare: Entries | None

    @classmethod
    def of(cls, weight: float, evaluator: Any, arranged: Arranged) -> "Part":
        rows, layout = arranged.rows, evaluator.layout
        depth = ALIGNMENT * max(blocks(layout.depth, ALIGNMENT), 1)
        dense, rare = xp.zeros((len(rows.dense), depth), evaluator.dtype), None
        dense[:, : rows.dense.shape[1]] = upload(rows.dense)
        if len(rows.values):
            entries = Entries(upload(rows.bounds), upload(rows.columns), upload(rows.values))
            launch(tiles.spread, (blocks(len(dense)),), THREADS, entries, dense)
            rare = entries if layout.rare else None
        return cls(weight, evaluator, dense, upload(rows.offsets), rare)

    def take(self, index: Array | slice) -> "Part":
        rare = self.rare and self.rare._replace(bounds=self.rare.bounds[index])
        return self._replace(dense=self.dense[index], offsets=self.offsets[index], rare=rare)

    def multiply(self, right: "Part", tile: Array) -> tuple[Any, ...]:
        """Fill `tile` with products. Returns what `tiles.transform` needs to finish them."""
        evaluator, kind = self.evaluator, KINDS[type(self.evaluator.measure)]
        if kind < 0:
            xp.dot(self.dense, right.dense.T, out=tile)
        else:
            first_common, panel = len(evaluator.layout.centre), xp.ascontiguousarray(right.dense.T)
            _cover(tiles.subtract_distances, tile, kind, first_common, self.dense, panel, tile)
        if self.rare and right.rare:
            _cover(tiles.add_rare, tile, kind, self.rare, right.rare, tile)
        shape, gamma, coef0, degree = evaluator.formula
        formula = Formula(shape, evaluator.dtype(gamma), evaluator.dtype(coef0), degree)
        return formula, self.offsets, right.offsets, tile


class DeviceRows:
    def __init__(self, parts: list[Part]) -> None:
        self._parts, self.dtype = parts, parts[0].evaluator.dtype
        self.depth = sum(part.dense.shape[1] for part in parts)

    @classmethod
    def of(cls, evaluator: Any, arranged: Any) -> "DeviceRows":
        if not isinstance(evaluator, SumEvaluator):
            return cls([Part.of(1.0, evaluator, arranged)])
        pairs = zip(evaluator.parts, arranged, strict=True)
        return cls([Part.of(part.weight, part.evaluator, own) for part, own in pairs])

    def __len__(self) -> int:
        return len(self._parts[0].dense)

    def take(self, index: Array | slice) -> "DeviceRows":
        return DeviceRows([part.take(index) for part in self._parts])

    def fill(self, right: "DeviceRows", out: Array) -> Array:
        """Write K[these rows, right rows] into `out`."""
        for number, (part, other) in enumerate(zip(self._parts, right._parts, strict=True)):
            tile = xp.empty_like(out) if number else out
            _cover(tiles.transform, tile, *part.multiply(other, tile))
            if part.weight != 1:
                tile *= part.weight
            if number:
                out += tile
        return out

    def weigh(self, weights: Array, right: "DeviceRows") -> Array:
        """weights @ K[these rows, right rows]"""
        tile = xp.empty((len(self), len(right)), self.dtype)
        sums = xp.empty((len(self._parts), blocks(len(self), SLICE), len(right)), np.float64)
        for part, other, own in zip(self._parts, right._parts, sums, strict=True):
            _cover(tiles.weigh, tile, *part.multiply(other, tile), part.weight * weights, own)
        return sums.sum(axis=(0, 1))
