"""Python functions that run at compile time and write LLVM IR into the Numba kernel that calls them.

This costs far less to compile than nested Numba functions, and gives explicit vectors.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numpy.typing import DTypeLike

U8, S8, U16, S16, U32, S32, U64, S64 = (f"{sign}int{n}" for n in (8, 16, 32, 64) for sign in ("u", ""))
F16, F32, F64, BOOL = "float16", "float32", "float64", "bool"

_FLOAT_TYPES = {2: ir.HalfType(), 4: ir.FloatType(), 8: ir.DoubleType()}


class Target(NamedTuple):
    builder: ir.IRBuilder
    raise_error: Callable[[type[Exception], str], None]


TARGET: ContextVar[Target] = ContextVar("target")


def builder() -> ir.IRBuilder:
    return TARGET.get().builder


class inline:
    """Makes a traced function callable from a Numba kernel, as well as from other traced functions."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        functools.update_wrapper(self, function)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self.function(*args, **keywords)

    @functools.cached_property
    def _numba_type_(self) -> Any:
        from implementations.cpu.bridge import function_type

        return function_type(self.function)


def ir_type(dtype: DTypeLike, lanes: int | None = None) -> ir.Type:
    kind, size = np.dtype(dtype).kind, np.dtype(dtype).itemsize
    element = _FLOAT_TYPES[size] if kind == "f" else ir.IntType(1 if kind == "b" else 8 * size)
    return ir.VectorType(element, lanes) if lanes else element


def type_suffix(of: ir.Type) -> str:
    """The type as it is spelled in the name of an overloaded LLVM intrinsic."""
    if isinstance(of, ir.VectorType):
        return f"v{of.count}{type_suffix(of.element)}"
    return "p0" if isinstance(of, ir.PointerType) else of.intrinsic_name


def call(name: str, result: ir.Type, *args: ir.Value) -> ir.Value:
    """Call an LLVM intrinsic or a C library function."""
    module = builder().module
    signature = ir.FunctionType(result, [arg.type for arg in args])
    function = module.globals.get(name) or ir.Function(module, signature, name)
    if function.function_type != signature:
        function = builder().bitcast(function, signature.as_pointer())
    return builder().call(function, args)


def _arithmetic(signed: str, unsigned: str, real: str | None) -> tuple[Any, Any]:
    def forward(left: Any, right: Any) -> "Value":
        if not isinstance(right, Value | int | float | np.generic):
            return NotImplemented
        left, right = alike(left, right)
        name = {"i": signed, "f": real}.get(left.dtype.kind, unsigned)
        if not name:
            raise TypeError(f"{left} has no operation {signed or real}")
        return left.like(getattr(builder(), name)(left.ir, right.ir))

    return forward, lambda right, left: forward(left, right)


def _comparison(symbol: str) -> Any:
    def compare(left: "Value", right: Any) -> "Value":
        left, right = alike(left, right)
        real = "fcmp_unordered" if symbol == "!=" else "fcmp_ordered"
        name = {"i": "icmp_signed", "f": real}.get(left.dtype.kind, "icmp_unsigned")
        return Value(getattr(builder(), name)(symbol, left.ir, right.ir), BOOL)

    return compare


class Value:
    """A scalar or a vector known at run time. Integers wrap, and floats are never reassociated or fused."""

    __array_ufunc__ = None

    def __init__(self, value: ir.Value, dtype: DTypeLike) -> None:
        self.ir = value
        self.dtype = np.dtype(dtype)
        self.lanes: Any = value.type.count if isinstance(value.type, ir.VectorType) else None

    def like(self, value: ir.Value) -> "Value":
        return Value(value, self.dtype)

    __add__, __radd__ = _arithmetic("add", "add", "fadd")
    __sub__, __rsub__ = _arithmetic("sub", "sub", "fsub")
    __mul__, __rmul__ = _arithmetic("mul", "mul", "fmul")
    __truediv__, __rtruediv__ = _arithmetic("", "", "fdiv")
    __and__, __rand__ = _arithmetic("and_", "and_", None)
    __or__, __ror__ = _arithmetic("or_", "or_", None)
    __xor__, __rxor__ = _arithmetic("xor", "xor", None)
    __lshift__, __rlshift__ = _arithmetic("shl", "shl", None)
    __rshift__, __rrshift__ = _arithmetic("ashr", "lshr", None)
    truncated_quotient = _arithmetic("sdiv", "udiv", None)[0]
    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = map(_comparison, ["<", "<=", ">", ">=", "==", "!="])

    def __floordiv__(self, other: Any) -> "Value":
        quotient = self.truncated_quotient(other)
        if quotient.dtype.kind == "u":
            return quotient
        remainder = self - quotient * other
        return quotient - convert((remainder != 0) & ((remainder ^ other) < 0), quotient.dtype)

    def __rfloordiv__(self, other: Any) -> "Value":
        return convert(other, self.dtype) // self

    def __mod__(self, other: Any) -> "Value":
        return self - self // other * other

    def __neg__(self) -> "Value":
        return self.like(builder().fneg(self.ir)) if self.dtype.kind == "f" else 0 - self

    def __invert__(self) -> "Value":
        return self ^ convert(-1, self.dtype)

    def __abs__(self) -> "Value":
        if self.dtype.kind == "f":
            return intrinsic("fabs", self)
        return select(self < 0, -self, self)

    def __bool__(self) -> bool:
        raise TypeError("a traced value is known only at run time: use select() or when()")

    def __repr__(self) -> str:
        return f"{self.dtype}x{self.lanes}" if self.lanes else str(self.dtype)


def intrinsic(name: str, *args: Any) -> Value:
    """An LLVM intrinsic whose arguments and result have one type, such as `sqrt` or `uadd.sat`."""
    values = alike(*args)
    result = values[0].ir.type
    return values[0].like(call(f"llvm.{name}.{type_suffix(result)}", result, *(v.ir for v in values)))


def as_value(number: Any) -> Value:
    """A Python int becomes int64, and a Python float float32."""
    if isinstance(number, Value):
        return number
    return convert(number, F32 if type(number) is float else np.asarray(number).dtype)


@inline
def convert(value: Any, dtype: DTypeLike) -> Value:
    """C's cast, lane by lane: integers wrap, and floats are truncated and must fit."""
    new = np.dtype(dtype)
    if not isinstance(value, Value):
        return Value(ir.Constant(ir_type(new), np.asarray(value).astype(new).item()), new)
    old = value.dtype
    if new.kind == "b" and old.kind != "b":
        return value != 0
    if old.kind == "f":
        resize = "fpext" if new.itemsize > old.itemsize else "fptrunc"
        name = {"f": resize, "i": "fptosi", "u": "fptoui"}[new.kind]
    elif new.kind == "f":
        name = "sitofp" if old.kind == "i" else "uitofp"
    else:
        name = "trunc" if new.itemsize < old.itemsize else "sext" if old.kind == "i" else "zext"
    result = ir_type(new, value.lanes)
    return Value(value.ir if result == value.ir.type else getattr(builder(), name)(value.ir, result), new)


@inline
def splat(value: Any, lanes: int | None, dtype: DTypeLike | None = None) -> Value:
    """A vector with the scalar in every lane."""
    value = as_value(value) if dtype is None else convert(value, dtype)
    if value.lanes == lanes:
        return value
    if value.lanes:
        raise TypeError(f"{value} does not have {lanes} lanes")
    blank = ir.Constant(ir_type(value.dtype, lanes), ir.Undefined)
    first = builder().insert_element(blank, value.ir, ir_type(S32)(0))
    return value.like(builder().shuffle_vector(first, blank, ir.Constant(ir_type(S32, lanes), None)))


def alike(*operands: Any) -> list[Value]:
    """The operands in one type. Scalars take that of the vectors, which must agree."""
    values = [each for each in operands if isinstance(each, Value)]
    vectors = [each for each in values if each.lanes]
    real = any(as_value(each).dtype.kind == "f" for each in operands)
    if not vectors:
        dtypes = [each.dtype for each in values or map(as_value, operands)]
        floats = [each for each in dtypes if each.kind == "f"] or [np.dtype(F32)]
        dtype = np.result_type(*(floats if real else dtypes))
        return [convert(each, dtype if real or dtype.kind != "f" else S64) for each in operands]
    first = vectors[0]
    if any(each.dtype != first.dtype for each in vectors) or real != (first.dtype.kind == "f"):
        raise TypeError(f"convert {operands} to one type first")
    return [splat(each, first.lanes, first.dtype) for each in operands]


@inline
def select(condition: Any, if_true: Any, if_false: Any) -> Value:
    condition = convert(condition, BOOL)
    first, second = (splat(v, condition.lanes or v.lanes) for v in alike(if_true, if_false))
    return first.like(builder().select(condition.ir, first.ir, second.ir))


def stack_slot(of: ir.Type, count: int = 1) -> ir.Value:
    with builder().goto_entry_block():
        return builder().alloca(of, count)


class Variable:
    """A value that changes inside `loop` or `when`: `total.value += x`. It keeps its first type."""

    def __init__(self, initial: Any) -> None:
        self._first = as_value(initial)
        self._slot = stack_slot(self._first.ir.type)
        self.value = self._first

    @property
    def value(self) -> Value:
        return self._first.like(builder().load(self._slot))

    @value.setter
    def value(self, new: Any) -> None:
        builder().store(splat(new, self._first.lanes, self._first.dtype).ir, self._slot)


@contextlib.contextmanager
def when(condition: Any, likely: bool | None = None) -> Iterator[None]:
    """A run-time `if`."""
    with builder().if_then(convert(condition, BOOL).ir, likely=likely):
        yield


def either(condition: Any, likely: bool | None = None) -> Iterator[bool]:
    """A run-time `if` with an `else`: `for holds in either(x < y)` traces its body once for each."""
    with builder().if_else(convert(condition, BOOL).ir, likely=likely) as branches:
        for holds, branch in zip((True, False), branches, strict=True):
            with branch:
                yield holds


@contextlib.contextmanager
def repeat_while(condition: Callable[[], Value]) -> Iterator[None]:
    """A run-time `while`. LLVM neither unrolls nor vectorizes it, which keeps compilation short."""
    test, body, done = (builder().append_basic_block(name) for name in ("test", "body", "done"))
    builder().branch(test)
    builder().position_at_end(test)
    builder().cbranch(condition().ir, body, done)
    builder().position_at_end(body)
    yield
    module = builder().module
    hints = [module.add_metadata([f"llvm.loop.{hint}"]) for hint in ("unroll.disable", "disable_nonforced")]
    # LLVM wants a node that lists itself first, which llvmlite has no way to ask for.
    identity = ir.values.MDValue(module, hints, name=str(len(module.metadata)))
    identity.operands = (_SelfReference(identity.get_reference()), *hints)
    builder().branch(test).set_metadata("llvm.loop", identity)
    builder().position_at_end(done)


class _SelfReference(str):
    type = ir.MetaDataType()

    def get_reference(self) -> str:
        return self


def loop(start: Any, stop: Any, step: Any = 1) -> Iterator[Value]:
    """A run-time `range` with a positive step. Python's own `range` unrolls instead."""
    index = Variable(convert(start, S64))
    with repeat_while(lambda: index.value < stop):
        current = index.value
        yield current
        index.value = current + step
