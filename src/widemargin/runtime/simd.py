"""Short vectors as Numba values.

LLVM's auto-vectoriser neither keeps a block of sums in registers nor vectorises `exp` or an
argmax. Its generic vectors do all three on any processor, and compile faster. A vector supports
`+ - * /`; wherever one operand is a vector the others may be scalars. Sizes are in bytes, so the
same source serves float32 and float64. Offsets count elements from an array's first, whatever
its shape, and are not checked.
"""

import math
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from widemargin.runtime.compiled import register_callee

Vector = Any


def has_wide_registers() -> bool:
    """Whether Numba compiles for 32 registers of 64 bytes (AVX-512)."""
    if config.CPU_NAME or config.CPU_FEATURES is not None:
        return "+avx512f" in (config.CPU_FEATURES or "")
    return bool(config.ENABLE_AVX and binding.get_host_cpu_features().get("avx512f"))


class VectorType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.count))


def primitive(definition: Callable[..., Any]) -> Any:
    """Make a function for compiled code from one that returns a signature and an IR generator."""
    register_callee(definition)
    return intrinsic(prefer_literal=True)(definition)


def _vector_type(array: Any, size: Any) -> VectorType:
    return VectorType(array.dtype, size.literal_value * 8 // array.dtype.bitwidth)


def _spread(builder: Any, scalar: Any, count: int) -> Any:
    blank = ir.Constant(ir.VectorType(scalar.type, count), ir.Undefined)
    first = builder.insert_element(blank, scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), count)(None))


def _as_vector(context: Any, builder: Any, value: Any, source: Any, kind: Any) -> Any:
    if isinstance(source, VectorType):
        return value
    if not isinstance(kind, VectorType):
        return context.cast(builder, value, source, kind)
    return _spread(builder, context.cast(builder, value, source, kind.dtype), kind.count)


def call(builder: Any, name: str, *operands: Any) -> Any:
    """Call LLVM's intrinsic `name` on vectors or on scalars."""
    kind = operands[0].type
    is_vector = isinstance(kind, ir.VectorType)
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
    prototype = ir.FunctionType(kind, [kind] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, prototype, f"llvm.{name}.{suffix}")
    return builder.call(function, operands)


def _address(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, to: Any) -> Any:
    is_pointer = isinstance(array_type, types.CPointer)
    data = array if is_pointer else context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), to.as_pointer())


def lanewise(build: Callable[..., Any], *operands: Any) -> tuple[Any, Callable[..., Any]]:
    """The signature and code of an operation on vectors, with scalars spread to match."""
    kind = next((each for each in operands if isinstance(each, VectorType)), operands[-1])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        return build(builder, *(_as_vector(context, builder, *pair, kind) for pair in pairs))

    return kind(*operands), generate


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    def resolve(left: Any, right: Any) -> Any:
        return next((each for each in (left, right) if isinstance(each, VectorType)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        _, generate = lanewise(getattr(ir.IRBuilder, instruction), *signature.args)
        return generate(context, builder, signature, values)

    type_callable(operation)(lambda _: resolve)
    for pair in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(operation, *pair)(lower)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@primitive
def lanes(_: Any, array: Any, size: Any) -> Any:
    """How many of `array`'s elements fill `size` bytes, as a constant."""
    count = _vector_type(array, size).count
    return types.intp(array, size), lambda context, *_: context.get_constant(types.intp, count)


@primitive
def either(_: Any, switch: Any, size: Any, otherwise: Any) -> Any:
    """One of two constant sizes: `otherwise` if `switch` is None."""
    kind = otherwise if isinstance(switch, types.NoneType) else size
    value = kind.literal_value
    return kind(switch, size, otherwise), lambda context, *_: context.get_constant(kind, value)


@primitive
def pointer(_: Any, address: Any, like: Any) -> Any:
    """The memory at `address`, to load from or store to as elements of `like`'s type."""
    kind = types.CPointer(like.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.inttoptr(values[0], context.get_value_type(kind))

    return kind(address, like), generate


@primitive
def filled(_: Any, like: Any, value: Any, size: Any) -> Any:
    """A vector of `like`'s element type with `value` in every lane."""
    kind = _vector_type(like, size)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _as_vector(context, builder, values[1], signature.args[1], kind)

    return kind(like, value, size), generate


@primitive
def load(_: Any, array: Any, offset: Any, size: Any) -> Any:
    kind = _vector_type(array, size)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = _address(
            context, builder, array, values[0], values[1], context.get_value_type(kind)
        )
        return builder.load(source, align=1)

    return kind(array, types.intp, size), generate


@primitive
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        target = _address(context, builder, array, values[0], values[1], values[2].type)
        builder.store(values[2], target, align=1)

    return types.void(array, types.intp, vector), generate


@primitive
def accumulate(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Add `vector` to the elements at `offset`, widening it to their type."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        wide = context.get_value_type(VectorType(array.dtype, vector.count))
        addend = values[2] if wide == values[2].type else builder.fpext(values[2], wide)
        target = _address(context, builder, array, values[0], values[1], wide)
        builder.store(builder.fadd(builder.load(target, align=1), addend), target, align=1)

    return types.void(array, types.intp, vector), generate


@primitive
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading the cache line of an element, which need not exist."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        byte, word = ir.IntType(8), ir.IntType(32)
        prototype = ir.FunctionType(ir.VoidType(), [byte.as_pointer(), word, word, word])
        function = cgutils.get_or_insert_function(builder.module, prototype, "llvm.prefetch.p0")
        address = _address(context, builder, array, values[0], values[1], byte)
        builder.call(function, [address, word(0), word(2), word(1)])  # read, second level, data

    return types.void(array, types.intp), generate


@primitive
def lowest_bit(_: Any, word: Any) -> Any:
    """The place of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


@primitive
def largest(_: Any, vector: Any) -> Any:
    """The largest lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value, count = values[0], vector.count
        while count > 1:
            count //= 2
            indices = ir.VectorType(ir.IntType(32), count)
            low, high = (
                builder.shuffle_vector(value, value, indices(list(range(first, first + count))))
                for first in (0, count)
            )
            value = _larger(builder, low, high)
        return builder.extract_element(value, ir.IntType(32)(0))

    return vector.dtype(vector), generate


def _larger(builder: Any, left: Any, right: Any) -> Any:
    """`right` where either is NaN, as the processor's own instruction has it."""
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


@primitive
def if_at_least(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """`then` in the lanes where `left >= right`, and `otherwise` in the rest."""

    def build(builder: Any, a: Any, b: Any, *choices: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">=", a, b), *choices)

    return lanewise(build, left, right, then, otherwise)


@primitive
def maximum(_: Any, left: Any, right: Any) -> Any:
    return lanewise(_larger, left, right)


@primitive
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    return lanewise(lambda builder, *each: call(builder, "fmuladd", *each), left, right, addend)


@cache
def exp2_table(dtype: type, degree: int, floor: int) -> np.ndarray:
    """What `exp2` reads: the floor, a number that rounds what is added to it, and a polynomial
    for 2**r on [-1/2, 1/2] that is exact at 0, highest power first."""
    slope = np.polynomial.Polynomial([math.log(2) ** k / math.factorial(k) for k in range(1, 18)])
    series = slope.convert(domain=[-0.5, 0.5], kind=np.polynomial.Chebyshev).truncate(degree)
    polynomial = np.append(series.convert(kind=np.polynomial.Polynomial).coef[::-1], 1)
    # Exponents count from the floor, whose bits are then those of zero. The polynomial makes up.
    limits: Any = np.finfo(dtype)
    rounder, shift = 1.5 * 2.0**limits.nmant - floor, limits.maxexp - 1 + floor
    return np.array([floor, rounder, *np.ldexp(polynomial, shift)], dtype)


@primitive
def exp2(_: Any, exponent: Any, table: Any) -> Any:
    """2 to the power of each lane, which must not be far above zero.

    Below the table's floor it is exactly 0, and so never a denormal number, which would be slow.
    """
    count, mantissa = exponent.count, np.finfo(exponent.dtype.name).nmant
    whole = ir.VectorType(ir.IntType(exponent.dtype.bitwidth), count)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        array = context.make_array(table)(context, builder, values[1])
        number = array.nitems.type

        def entry(place: Any) -> Any:
            return _spread(builder, builder.load(builder.gep(array.data, [place])), count)

        floor, rounder, first, second = (entry(number(place)) for place in range(4))
        value = _larger(builder, values[0], floor)
        rounded = builder.fadd(value, rounder)  # Its lowest bits hold the nearest integer.
        fraction = builder.fsub(value, builder.fsub(rounded, rounder))
        scale = builder.shl(builder.bitcast(rounded, whole), whole([mantissa] * count))
        power = cgutils.alloca_once_value(
            builder, call(builder, "fmuladd", fraction, first, second)
        )
        # Unrolled, LLVM would finish one register before the next, and each step would wait.
        with cgutils.for_range(builder, array.nitems, start=number(4)) as loop:
            step = call(builder, "fmuladd", fraction, builder.load(power), entry(loop.index))
            builder.store(step, power)
        return builder.fmul(builder.load(power), builder.bitcast(scale, value.type))

    return exponent(exponent, table), generate
