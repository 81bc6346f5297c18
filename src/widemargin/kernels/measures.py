"""What a tile adds up over the features of two rows: products, or minus some distance.

A measure is a type, so each gets its own compiled tile. A distance is not zero where only one row
has a feature, which a sparse product would miss. So over sparse features each row's offset holds
its distance from the origin, and `add_sparse` corrects that where both rows have a value.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from widemargin.runtime.simd import call, lanewise, primitive


class Product(NamedTuple):
    """a b"""


class Squared(NamedTuple):
    """(a - b)^2"""


class Absolute(NamedTuple):
    """|a - b|"""


class ChiSquare(NamedTuple):
    """(a - b)^2 / (a + b), for values that are not negative"""


Measure = Product | Squared | Absolute | ChiSquare


def _distance(builder: Any, kind: type, a: Any, b: Any) -> Any:
    difference = builder.fsub(a, b)
    if kind is Absolute:
        return call(builder, "fabs", difference)
    if kind is Squared:
        return builder.fmul(difference, difference)
    total = builder.fadd(a, b)
    is_zero = builder.fcmp_ordered("==", total, total.type(None))
    return builder.select(is_zero, total, builder.fmul(difference, builder.fdiv(difference, total)))


def _adder(measure: Any, is_sparse: bool, *operands: Any) -> tuple[Any, Callable[..., Any]]:
    kind = measure.instance_class

    def build(builder: Any, a: Any, b: Any, total: Any) -> Any:
        if kind is Product:
            return call(builder, "fmuladd", a, b, total)
        distance = _distance(builder, kind, a, b)
        if is_sparse:
            alone = (_distance(builder, kind, each, each.type(None)) for each in (a, b))
            distance = builder.fsub(distance, builder.fadd(*alone))
        return builder.fsub(total, distance)

    inner, generate = lanewise(build, *operands)
    return (
        inner.return_type(measure, *operands),
        lambda context, builder, _, values: generate(context, builder, inner, values[1:]),
    )


@primitive
def add_dense(_: Any, measure: Any, left: Any, right: Any, total: Any) -> Any:
    return _adder(measure, False, left, right, total)


@primitive
def add_sparse(_: Any, measure: Any, left: Any, right: Any, total: Any) -> Any:
    return _adder(measure, True, left, right, total)
