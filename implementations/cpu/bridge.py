"""Teaches Numba the vectors, pointers and rows of traced functions, and how to call such a function."""

import contextlib
import inspect
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import from_dtype, types
from numba.core import errors
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox
from numba.np.numpy_support import as_dtype

from implementations.cpu import trace
from implementations.cpu.memory import Pointer, Rows, pointer
from implementations.cpu.trace import S32, S64, TARGET, Target, Value, Variable, ir_type


class VectorType(types.Type):
    def __init__(self, element: np.dtype[Any], lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"{element}x{lanes}")


class PointerType(types.Type):
    def __init__(self, element: np.dtype[Any]) -> None:
        self.element = element
        super().__init__(f"pointer({element})")


class RowsType(types.NamedUniTuple):
    """`Rows` as the argument of a kernel, made from a NumPy array."""

    def __init__(self) -> None:
        super().__init__(types.int64, len(Rows._fields), Rows)


register_model(RowsType)(models.UniTupleModel)


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, of: VectorType) -> None:
        super().__init__(manager, of, ir_type(of.element, of.lanes))


@register_model(PointerType)
class PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, of: PointerType) -> None:
        super().__init__(manager, of, ir_type(of.element).as_pointer())


@contextlib.contextmanager
def tracing(builder: ir.IRBuilder, context: Any = None) -> Iterator[None]:
    """Traced functions write through `builder` meanwhile. Their errors need Numba's `context`."""

    def raise_error(error: type[Exception], message: str) -> None:
        if context:
            context.call_conv.return_user_exc(builder, error, (message,))

    token = TARGET.set(Target(builder, raise_error))
    try:
        yield
    finally:
        TARGET.reset(token)


def _rows_of(array: Pointer) -> Rows:
    """Read from NumPy's C structure: asking Python for an address costs more than a small kernel."""
    header = object.__basicsize__ // 8
    rank = trace.convert(pointer(array + header + 1, S32)[0], S64)
    shape, strides = (pointer(array[header + field], S64) for field in (2, 3))
    item_size = pointer(array[header + 5], S64)[header + 3]
    height, width = Variable(1), Variable(1)
    with trace.when(rank > 0):
        width.value = shape[rank - 1]
    pitch = Variable(width.value * item_size)
    for axis in trace.loop(0, rank - 1):
        height.value *= shape[axis]
        pitch.value = trace.select(shape[axis] > 1, strides[axis], pitch.value)
    return Rows(array[header], height.value, width.value, pitch.value)


@unbox(RowsType)
def _unbox_rows(of: RowsType, argument: ir.Value, unboxer: Any) -> NativeValue:
    builder, python = unboxer.builder, unboxer.pyapi

    with tracing(builder):
        fields, wrong = [Variable(0) for _ in Rows._fields], Variable(False)
        with builder.if_then(builder.icmp_unsigned("!=", argument, python.borrow_none())):
            kinds = python.get_type(argument), python.get_c_object("kernelvet_ndarray")
            is_array = Value(trace.call("PyType_IsSubtype", ir_type(S32), *kinds), S32)
            for holds in trace.either(is_array, likely=True):
                if holds:
                    for field, value in zip(fields, _rows_of(Pointer(argument, S64)), strict=True):
                        field.value = value
                else:
                    python.err_set_string("PyExc_TypeError", "a kernel's Rows must be a NumPy array or None")
                    wrong.value = True
        rows = unboxer.context.make_tuple(builder, of, [field.value.ir for field in fields])
        return NativeValue(rows, is_error=wrong.value.ir)


binding.initialize_native_asmparser()
binding.add_symbol("kernelvet_ndarray", id(np.ndarray))


def _from_numba(of: types.Type, value: ir.Value) -> Any:
    """What a traced function gets for an argument. Constants stay plain Python."""
    match of:
        case types.Literal():
            return of.literal_value
        case types.NoneType():
            return None
        case types.NumberClass() | types.DType():
            return as_dtype(of.dtype)
        case types.Function():
            return of.typing_key
        case VectorType():
            return Value(value, of.element)
        case PointerType():
            return Pointer(value, of.element)
        case types.Number() | types.Boolean():
            return Value(value, as_dtype(of))
        case types.BaseTuple():
            items = [_from_numba(item, trace.builder().extract_value(value, i)) for i, item in enumerate(of)]
            return of.instance_class(*items) if isinstance(of, types.BaseNamedTuple) else tuple(items)
    raise errors.TypingError(f"a traced function cannot take {of}")


def _to_numba(result: Any) -> tuple[types.Type, ir.Value]:
    context = cpu_target.target_context
    if result is None:
        return types.none, context.get_dummy_value()
    if isinstance(result, Pointer):
        return PointerType(result.dtype), result.ir
    if isinstance(result, tuple | list):
        items, values = zip(*map(_to_numba, result), strict=True)
        of = types.BaseTuple.from_types(items, type(result) if hasattr(result, "_fields") else None)
        return of, context.make_tuple(trace.builder(), of, values)
    value = trace.as_value(result)
    return VectorType(value.dtype, value.lanes) if value.lanes else from_dtype(value.dtype), value.ir


def _apply(function: Callable[..., Any], names: Sequence[str], of: Any, values: Any) -> Any:
    """Trace a call whose last arguments are the keywords `names`."""
    args = list(map(_from_numba, of, values))
    positional = len(args) - len(names)
    return _to_numba(function(*args[:positional], **dict(zip(names, args[positional:], strict=True))))


def _signature(function: Callable[..., Any], names: Sequence[str], of: Sequence[types.Type]) -> Any:
    """Learn the type of the result by tracing into a function that is thrown away."""
    arguments = [cpu_target.target_context.get_value_type(each) for each in of]
    scratch = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), arguments), "scratch")
    with tracing(ir.IRBuilder(scratch.append_basic_block())):
        return signature(_apply(function, names, of, scratch.args)[0], *of)


def _lowering(function: Callable[..., Any]) -> Callable[..., ir.Value]:
    def lower(context: Any, builder: ir.IRBuilder, called: Any, values: Any) -> ir.Value:
        labels = called.pysig.parameters if called.pysig else ()
        names = [label for label in labels if not label.startswith("_")]
        with tracing(builder, context):
            return _apply(function, names, called.args, values)[1]

    return lower


def function_type(function: Callable[..., Any]) -> types.Function:
    """The Numba type of an `inline` function."""
    signatures: dict[Any, Any] = {}
    lowerings: dict[Any, Any] = {}

    class Template(AbstractTemplate):
        key = staticmethod(function)
        prefer_literal = True

        def generic(self, args: Sequence[types.Type], keywords: dict[str, types.Type]) -> Any:
            names, of = tuple(keywords), (*args, *keywords.values())
            if (names, of) not in signatures:
                labels = [f"_{i}" for i in range(len(args))] + list(names)
                python = inspect.Signature(
                    [inspect.Parameter(label, inspect.Parameter.POSITIONAL_OR_KEYWORD) for label in labels]
                )
                signatures[names, of] = _signature(function, names, of).replace(pysig=python)
                lowerings[of] = lower = _lowering(function)
                cpu_target.target_context.insert_func_defn([(lower, lower, of)])
            return signatures[names, of]

        def get_impl_key(self, called: Any) -> Any:
            return lowerings[called.args]

    return types.Function(Template)


def _overload(operation: Callable[..., Any], patterns: Sequence[tuple[Any, ...]]) -> None:
    @infer_global(operation)
    class Template(AbstractTemplate):
        def generic(self, args: Sequence[types.Type], keywords: Any) -> Any:
            if any(isinstance(each, VectorType | PointerType) for each in args):
                return _signature(operation, (), [types.unliteral(each) for each in args])
            return None

    for pattern in patterns:
        lower_builtin(operation, *pattern)(_lowering(operation))


def _operators(names: str) -> Iterator[Callable[..., Any]]:
    return (getattr(operator, f"__{name}__") for name in names.split())


_BINARY = "add sub mul truediv floordiv mod and or xor lshift rshift"
_OPERANDS = [(VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)]
for _operation in _operators(f"{_BINARY} i{_BINARY.replace(' ', ' i')} lt le gt ge eq ne"):
    _overload(_operation, [*_OPERANDS, (PointerType, types.Integer)])
for _operation in (operator.neg, operator.invert, abs):
    _overload(_operation, [(VectorType,)])
_overload(operator.getitem, [(PointerType, types.Integer)])
_overload(operator.setitem, [(PointerType, types.Integer, types.Any)])
