"""Vectors of 16 lanes for Numba kernels.

LLVM maps them onto whatever the machine has (AVX-512, AVX2, NEON), so a kernel's speed doesn't hang on the
auto-vectoriser. `+`, `-` and `*` work lane by lane and round as scalars do; `<` gives an integer with one bit a
lane. A scalar operand is broadcast. Offsets count elements of a C-contiguous array, and are not checked.
"""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 16
# A key is a squared distance's bits above a row number, so keys sort by distance and then by row. They are compared
# as doubles, which every vector unit can do; the bias keeps them clear of the denormal ones.
KEY_BIAS = 1 << 52

_INT = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Vector({element})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.element).get_value_type(), LANES))


class _Emitter:
    """LLVM's instruction builder, with the few idioms that the operations below share."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder, self.kinds, self.result = context, builder, signature.args, signature.return_type

    def __getattr__(self, instruction: str) -> Any:
        return getattr(self.builder, instruction)

    def shuffle(self, vector: Any, lanes: Any, other: Any = None) -> Any:
        picks = [_INT(lane) for lane in lanes]
        mask = ir.Constant(ir.VectorType(_INT, len(picks)), picks)
        return self.builder.shuffle_vector(vector, vector if other is None else other, mask)

    def spread(self, value: Any, kind: Any, element: Any) -> Any:
        if isinstance(kind, Vector):
            return value
        scalar = self.context.cast(self.builder, value, kind, element)
        return self.shuffle(self.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, _INT(0)), [0] * LANES)

    def address(self, array: Any, offset: Any, lanes: int = LANES) -> Any:
        data = self.context.make_array(self.kinds[0])(self.context, self.builder, array).data
        element = self.context.get_data_type(self.kinds[0].dtype)
        return self.bitcast(self.gep(data, [offset]), ir.VectorType(element, lanes).as_pointer())

    def as_type(self, vector: Any, element: Any) -> Any:
        return self.bitcast(vector, ir.VectorType(element, vector.type.count))

    def below(self, a: Any, b: Any) -> Any:
        if isinstance(a.type.element, ir.IntType):
            a, b = self.as_type(a, ir.DoubleType()), self.as_type(b, ir.DoubleType())
        return self.fcmp_ordered("<", a, b)

    def pick(self, larger: bool, a: Any, b: Any) -> Any:
        """The smaller or larger of two vectors; `b` where either is NaN."""
        element = a.type.element
        if isinstance(element, ir.IntType):
            a, b = self.as_type(a, ir.DoubleType()), self.as_type(b, ir.DoubleType())
        return self.as_type(self.select(self.below(b, a) if larger else self.below(a, b), a, b), element)

    def fold(self, vector: Any, combine: Callable[[Any, Any], Any], lanes: int = 1) -> Any:
        while (count := vector.type.count) > lanes:
            vector = combine(self.shuffle(vector, range(count // 2)), self.shuffle(vector, range(count // 2, count)))
        return vector

    def by_period(self, period: Any, emit: Callable[[int], None]) -> None:
        """Emit one branch for each power of two below LANES that `period` may be, and one for the rest."""
        done, wide = self.append_basic_block(), self.append_basic_block()
        switch = self.switch(period, wide)
        for lanes in (1, 2, 4, 8, LANES):
            block = wide if lanes == LANES else self.append_basic_block()
            if block is not wide:
                switch.add_case(period.type(lanes), block)
            self.position_at_end(block)
            emit(lanes)
            self.branch(done)
        self.position_at_end(done)


def _operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make a kernel function from one that emits its instructions. `result` maps argument types to its type."""

    def define(emit: Callable[..., Any]) -> Any:
        def operation(*args: Any) -> Any:
            raise TypeError(f"{emit.__name__} works only inside a kernel.")

        arity = emit.__code__.co_argcount - 1
        type_callable(operation)(lambda _: result)
        lower_builtin(operation, *[types.Any] * arity)(
            lambda context, builder, signature, args: emit(_Emitter(context, builder, signature), *args)
        )
        operation.__name__, operation.__doc__ = emit.__name__, emit.__doc__
        return operation

    return define


def _vector_among(*kinds: Any) -> Any:
    return next((kind for kind in kinds if isinstance(kind, Vector)), None)


def _operands(e: _Emitter, *values: Any) -> list[Any]:
    element = _vector_among(*e.kinds).element
    return [e.spread(value, kind, element) for value, kind in zip(values, e.kinds, strict=True)]


def _overload(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    type_callable(function)(lambda _: lambda a, b: _vector_among(a, b) and (result or _vector_among(a, b)))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        e = _Emitter(context, builder, signature)
        return emit(e, *_operands(e, *args))

    for kinds in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(function, *kinds)(lower)


_overload(operator.add, lambda e, a, b: e.fadd(a, b))
_overload(operator.sub, lambda e, a, b: e.fsub(a, b))
_overload(operator.mul, lambda e, a, b: e.fmul(a, b))
_overload(operator.truediv, lambda e, a, b: e.fdiv(a, b))
_overload(operator.lt, lambda e, a, b: e.zext(e.bitcast(e.below(a, b), ir.IntType(LANES)), ir.IntType(64)), types.int64)


@_operation(lambda array, offset: Vector(array.dtype))
def load(e: _Emitter, array: Any, offset: Any) -> Any:
    return e.load(e.address(array, offset), align=4)


@_operation(lambda array, offset, vector: types.none)
def store(e: _Emitter, array: Any, offset: Any, vector: Any) -> Any:
    e.store(vector, e.address(array, offset), align=4)
    return e.context.get_dummy_value()


@_operation(lambda array, offset: types.none)
def prefetch(e: _Emitter, array: Any, offset: Any) -> Any:
    """Start to bring an element into the cache. Any offset is safe."""
    pointer = e.bitcast(e.address(array, offset), ir.IntType(8).as_pointer())
    kind = ir.FunctionType(ir.VoidType(), [pointer.type, _INT, _INT, _INT])
    e.call(cgutils.get_or_insert_function(e.module, kind, "llvm.prefetch.p0"), [pointer, _INT(0), _INT(3), _INT(1)])
    return e.context.get_dummy_value()


@_operation(lambda array, offset: array.dtype)
def item(e: _Emitter, array: Any, offset: Any) -> Any:
    """One element."""
    return e.extract_element(e.load(e.address(array, offset, 1), align=4), _INT(0))


@_operation(lambda array, offset, period: Vector(array.dtype))
def load_tiled(e: _Emitter, array: Any, offset: Any, period: Any) -> Any:
    """Repeat `period` elements across the lanes, where that is 1, 2, 4 or 8. Otherwise as `load`."""
    slot = cgutils.alloca_once(e.builder, e.context.get_value_type(e.result))

    def emit(lanes: int) -> None:
        e.store(e.shuffle(e.load(e.address(array, offset, lanes), align=4), [i % lanes for i in range(LANES)]), slot)

    e.by_period(period, emit)
    return e.load(slot)


@_operation(lambda array, offset, period, vector: types.none)
def store_folded(e: _Emitter, array: Any, offset: Any, period: Any, vector: Any) -> Any:
    """The transpose of `load_tiled`: store the sum of the lanes that share each element."""
    e.by_period(period, lambda lanes: e.store(e.fold(vector, e.fadd, lanes), e.address(array, offset, lanes), align=4))
    return e.context.get_dummy_value()


@_operation(lambda value: Vector(types.unliteral(value) if isinstance(value, types.Integer) else types.float32))
def splat(e: _Emitter, value: Any) -> Any:
    """An integer, or a float32, in every lane."""
    return e.spread(value, e.kinds[0], e.result.element)


@_operation(lambda a, b: _vector_among(a, b))
def minimum(e: _Emitter, a: Any, b: Any) -> Any:
    return e.pick(False, *_operands(e, a, b))


@_operation(lambda a, b: _vector_among(a, b))
def maximum(e: _Emitter, a: Any, b: Any) -> Any:
    """`b` where either is NaN."""
    return e.pick(True, *_operands(e, a, b))


@_operation(lambda a, b, c: _vector_among(a, b, c))
def fma(e: _Emitter, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, fused where the machine can."""
    a, b, c = _operands(e, a, b, c)
    name = f"llvm.fmuladd.v{LANES}{a.type.element.intrinsic_name}"
    return e.call(cgutils.get_or_insert_function(e.module, ir.FunctionType(a.type, [a.type] * 3), name), [a, b, c])


@_operation(lambda lanes, a, b: _vector_among(a, b))
def where(e: _Emitter, lanes: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes whose bit is set, `b` in the others."""
    a, b = (e.spread(value, kind, e.result.element) for value, kind in zip((a, b), e.kinds[1:], strict=True))
    return e.select(e.bitcast(e.trunc(lanes, ir.IntType(LANES)), ir.VectorType(ir.IntType(1), LANES)), a, b)


@_operation(lambda vector: types.int64)
def nan_lanes(e: _Emitter, vector: Any) -> Any:
    return e.zext(e.bitcast(e.fcmp_unordered("uno", vector, vector), ir.IntType(LANES)), ir.IntType(64))


@_operation(lambda array, offset, a, b, c, d: types.none)
def store_totals(e: _Emitter, array: Any, offset: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """Store the sums of four vectors side by side, at a third of the cost of summing each."""

    def merge(x: Any, y: Any, run: int) -> Any:
        low = [i // run % 2 * LANES + i // (2 * run) * 2 * run + i % run for i in range(LANES)]
        return e.fadd(e.shuffle(x, low, y), e.shuffle(x, [lane + run for lane in low], y))

    e.store(e.fold(merge(merge(a, b, 1), merge(c, d, 1), 2), e.fadd, 4), e.address(array, offset, 4), align=4)
    return e.context.get_dummy_value()


def _within_period(e: _Emitter, vector: Any, period: Any, combine: Callable[[Any, Any], Any]) -> Any:
    slot = cgutils.alloca_once(e.builder, vector.type)

    def emit(lanes: int) -> None:
        e.store(e.shuffle(e.fold(vector, combine, lanes), [i % lanes for i in range(LANES)]), slot)

    e.by_period(period, emit)
    return e.load(slot)


@_operation(lambda vector, period: vector)
def tiled_sum(e: _Emitter, vector: Any, period: Any) -> Any:
    """In each lane, the sum of the lanes that hold the same element of a `load_tiled`."""
    return _within_period(e, vector, period, e.fadd)


@_operation(lambda vector, period: vector)
def tiled_maximum(e: _Emitter, vector: Any, period: Any) -> Any:
    return _within_period(e, vector, period, partial(e.pick, True))


@_operation(lambda vector: vector)
def exp(e: _Emitter, x: Any) -> Any:
    """Of float32 values up to 0, to about an ulp. Below -87, where the result would be denormal, it is 0."""
    name = f"llvm.fmuladd.v{LANES}f32"
    fused = cgutils.get_or_insert_function(e.module, ir.FunctionType(x.type, [x.type] * 3), name)
    # Adding 1.5 * 2**23 rounds x / ln 2 to a whole n, and leaves n + 127 in the low bits: the exponent of 2**n.
    magic = x.type(1.5 * 2**23 + 127)
    rounded = e.call(fused, [x, x.type(1 / math.log(2)), magic])
    n = e.fsub(rounded, magic)
    rest = e.call(fused, [n, x.type(0.693359375 - math.log(2)), e.call(fused, [n, x.type(-0.693359375), x])])
    series = x.type(1 / math.factorial(7))
    for power in reversed(range(7)):
        series = e.call(fused, [series, rest, x.type(1 / math.factorial(power))])
    scale = e.as_type(e.shl(e.as_type(rounded, _INT), ir.VectorType(_INT, LANES)(23)), ir.FloatType())
    return e.select(e.below(x, x.type(-87.0)), x.type(0.0), e.fmul(series, scale))


@_operation(lambda vector: vector.element)
def largest(e: _Emitter, vector: Any) -> Any:
    return e.extract_element(e.fold(vector, partial(e.pick, True)), _INT(0))


@_operation(lambda vector: vector.element)
def smallest(e: _Emitter, vector: Any) -> Any:
    return e.extract_element(e.fold(vector, partial(e.pick, False)), _INT(0))


@_operation(lambda vector: Vector(types.float64))
def widen(e: _Emitter, vector: Any) -> Any:
    return e.fpext(vector, ir.VectorType(ir.DoubleType(), LANES))


@_operation(lambda sq_dist, rows: Vector(types.int64))
def pack(e: _Emitter, sq_dist: Any, rows: Any) -> Any:
    """Keys from squared distances, which are rounded to float32, and int32 rows."""
    if e.kinds[0].element == types.float64:
        sq_dist = e.fptrunc(sq_dist, ir.VectorType(ir.FloatType(), LANES))
    high = e.add(e.as_type(sq_dist, _INT), ir.VectorType(_INT, LANES)(KEY_BIAS >> 32))
    lanes = [half * LANES + lane for lane in range(LANES) for half in (0, 1)]
    both = e.shuffle(e.spread(rows, e.kinds[1], types.int32), lanes, high)
    return e.bitcast(both, ir.VectorType(ir.IntType(64), LANES))


@_operation(lambda lanes: types.int64)
def count_lanes(e: _Emitter, lanes: Any) -> Any:
    return e.ctpop(lanes)


@_operation(lambda lanes: types.int64)
def first_lane(e: _Emitter, lanes: Any) -> Any:
    return e.cttz(lanes, ir.IntType(1)(0))
