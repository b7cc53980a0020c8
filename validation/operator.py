"""The declaration of an operator: all that the framework knows of it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from validation.call import Call, Values
from validation.datasets.algebra import EMPTY, Dataset
from validation.datasets.standard import elementwise_cases, elementwise_workloads
from validation.errors import InvalidArgument, UsageError, require, unknown
from validation.origin import Origin, declare
from validation.params import Param, parse_params, quantization_of
from validation.tensor import Array, TensorInfo

if TYPE_CHECKING:
    from validation.rules import Row
    from validation.truth import Truth


MAX_TENSOR_BYTES = 2**34


class Invalid:
    """Arguments that must be refused with a message that holds `says`.

    `changes` are applied to the operator's first case: axes, parameters, or inputs as `Input`s.
    """

    def __init__(self, label: str, says: str, /, **changes: Any) -> None:
        self.label, self.says, self.changes = label, says, changes


def like_inputs(call: Call) -> TensorInfo:
    """The output of an operator whose inputs are paired element by element."""
    (first_name, first), *others = call.inputs.items()
    assert first is not None
    for name, info in others:
        alike = info is None or (info.shape, info.dtype) == (first.shape, first.dtype)
        require(alike, f"{name} is {info} but {first_name} is {first}: shapes and types must match")
    return TensorInfo(first.shape, first.dtype, first.layout, quantization_of(call.params.get("dst_quant")))


@dataclass(frozen=True, eq=False)
class Operator:
    """`operator` documents the fields."""

    name: str
    reference: Callable[..., Any]
    data_types: Sequence[str]
    tolerance: Sequence["Row"]
    inputs: Sequence[str] | Callable[[Mapping[str, Any]], Sequence[str]] = ("src",)
    params: Mapping[str, Param] = field(default_factory=dict)
    outputs: Callable[[Call], TensorInfo | Mapping[str, TensorInfo]] = like_inputs
    check_values: Callable[[Call, Values], None] | None = None
    valid_mask: Callable[["Truth", str], Array | None] | None = None
    cases: Dataset | None = None
    nightly: Dataset = EMPTY
    build: Callable[..., Mapping[str, Any]] | None = None
    invalid: Sequence[Invalid] = ()
    workloads: Dataset | None = None
    arithmetic: Callable[[Call], float] | None = None
    elementwise: bool = False
    local: bool = False
    origin: Origin | None = None

    @property
    def definition(self) -> str:
        return inspect.getdoc(self.reference) or ""

    @cached_property
    def precommit_cases(self) -> Dataset:
        return self.cases or elementwise_cases(self.data_types, self.params)

    @cached_property
    def benchmark_cases(self) -> Dataset:
        return self.workloads or elementwise_workloads(self.data_types, self.params)

    def input_names(self, params: Mapping[str, Any]) -> dict[str, bool]:
        """Each input's name, and whether it is required."""
        names = self.inputs(params) if callable(self.inputs) else self.inputs
        return {name.removesuffix("?"): not name.endswith("?") for name in names}

    def bind(self, inputs: Sequence[TensorInfo | None], params: Mapping[str, Any]) -> Call:
        """Check the arguments and work out the outputs; raises InvalidArgument."""
        try:
            return self._bind(inputs, params)
        except InvalidArgument as error:
            raise InvalidArgument(f"{self.name}: {error}") from None

    def check(self, call: Call, values: Values) -> None:
        """Refuse data that the operator does not accept."""
        try:
            if self.check_values:
                self.check_values(call, values)
        except InvalidArgument as error:
            raise InvalidArgument(f"{self.name}: {error}") from None

    def _bind(self, inputs: Sequence[TensorInfo | None], given: Mapping[str, Any]) -> Call:
        call = Call(self.name, {}, {}, {})
        if callable(self.inputs):
            parse_params(self.params, given, into=call.params, context=call)
        names = self.input_names(call.params)
        require(len(inputs) <= len(names), f"takes the inputs {', '.join(names)}, but got {len(inputs)}")
        for position, (name, required) in enumerate(names.items()):
            call.inputs[name] = inputs[position] if position < len(inputs) else None
            require(call.inputs[name] or not required, f"the input {name} is missing")

        parse_params(self.params, self._with_implied(call, given), into=call.params, context=call)
        for name, info in call.inputs.items():
            if info:
                quantization = quantization_of(call.params.get(f"{name}_quant"))
                layout = call.params.get("layout")
                call.inputs[name] = _checked(name, replace(info, quantization=quantization, layout=layout))
        require(
            call.data_type in self.data_types,
            f"{next(iter(names))} is {call.data_type}; supported types: {', '.join(self.data_types)}",
        )

        outputs = self.outputs(call)
        for name, info in ({"dst": outputs} if isinstance(outputs, TensorInfo) else outputs).items():
            call.outputs[name] = info if info.data_dependent else _checked(name, info)
        for name, info in call.inputs.items():
            if info and info.size == 0:
                require(not any(each.size for each in call.outputs.values()), f"{name} is empty: {info}")
        return call

    def _with_implied(self, call: Call, given: Mapping[str, Any]) -> dict[str, Any]:
        """A TensorInfo's quantization and layout stand in for parameters that were not given."""
        params = dict(given)
        for name, info in call.inputs.items():
            if info is None:
                continue
            require(
                info.quantization is None or f"{name}_quant" in self.params, f"{name} cannot be quantized"
            )
            for key, implied in ((f"{name}_quant", info.quantization), ("layout", info.layout)):
                if key in self.params and params.get(key) is None:
                    params[key] = implied
        return params


def _checked(name: str, info: TensorInfo) -> TensorInfo:
    require(all(length >= 0 for length in info.shape), f"{name} has a negative length: {info.shape}")
    if info.nbytes > MAX_TENSOR_BYTES:
        raise InvalidArgument(f"{name} ({info}) is past the limit of {MAX_TENSOR_BYTES >> 30} GiB a tensor")
    if info.quantization:
        integer = info.dtype.kind in "iu" and info.dtype.itemsize <= 2
        require(integer, f"{name}_quant is given, but {name} is {info.dtype}, which cannot be quantized")
        offset, limits = info.quantization.offset, np.iinfo(info.dtype)
        require(limits.min <= offset <= limits.max, f"{name}_quant.offset {offset} is outside {info.dtype}")
        require(offset == 0 or info.dtype != np.int16, f"{name}_quant.offset must be 0 for int16")
    return info


DECLARED: dict[str, Operator] = {}


def operator[Function: Callable[..., Any]](
    name: str | None = None, /, **declaration: Any
) -> Callable[[Function], Function]:
    """Declare an operator, with the decorated function as its reference and its docstring as definition.

    The reference takes the inputs in order, then the parameters that it names. Float inputs arrive
    as float64 and its float results are rounded once. Unless it names an input's `NAME_quant`, that
    input arrives dequantized, and a float result for a quantized output is quantized.

    Keywords:
        data_types: the types of the first input; `qu8`, `qs8`, `qs16` and `qu16` are quantized.
        tolerance: `Row`s; the first that matches an output is used.
        inputs: their names, an optional one ending in "?"; or a function of the parameters.
        params: a `Param` for each name.
        outputs: a function of the call that refuses bad shapes with `require` and returns the
            output's TensorInfo, or a dict of them. By default all tensors are alike.
        check_values: `(call, values)`, refuses bad data; `values(name)` fetches an input.
        valid_mask: `(truth, output)`, the defined elements where they are no rectangle, or None.
        cases: the precommit Dataset. By default: every type, fill, shape and example parameter.
        nightly: further cases for the nightly tier.
        build: turns a case's choices (those that it names, and `rng`) into a dict of `Input`s and
            parameters. A required input that it leaves out has the case's `shape`, `data_type` and
            `fill`. A choice that is named like a parameter becomes that parameter.
        invalid: `Invalid` arguments, beyond those that follow from `params` and `data_types`.
        workloads: the Dataset to benchmark.
        arithmetic: the operations that a call needs, for the roofline.
        elementwise: one input, whose elements map to the output's one by one, so it can be swept.
        local: each output row follows, in the same way everywhere, from the first input's rows within
            100 of it, so the benchmark can check a tall image against the reference of a short one.
    """
    known = Operator.__dataclass_fields__.keys() - {"name", "reference", "origin"}
    for keyword in declaration.keys() - known:
        raise UsageError(unknown("keyword of operator()", keyword, sorted(known)))
    for keyword in {"data_types", "tolerance"} - declaration.keys():
        raise UsageError(f"operator() needs the keyword {keyword}")

    def register(reference: Function) -> Function:
        key = name or reference.__name__
        DECLARED[key] = declare(lambda origin: Operator(key, reference, origin=origin, **declaration))
        return reference

    return register
