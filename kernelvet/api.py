"""The life cycle of an operator: validate, configure, run."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from kernelvet.backends import backend_kernels
from kernelvet.contract import Contract
from kernelvet.execution import Execute, executor, is_device_array, reference_executor
from validation.call import Call, Values
from validation.catalogue import find_operator
from validation.errors import InvalidArgument, UsageError
from validation.operator import Operator
from validation.tensor import Array, SimpleTensor, TensorInfo


@dataclass(frozen=True)
class Status:
    """True if the arguments are valid; otherwise false, and `message` says why."""

    message: str = ""

    def __bool__(self) -> bool:
        return not self.message


class Configured:
    """An operator planned and built for inputs of fixed shapes and types."""

    def __init__(self, operator: Operator, call: Call, execute: Execute) -> None:
        self.call = call
        self._operator, self._execute = operator, execute
        self._inputs = [info and (info.shape, info.dtype) for info in call.inputs.values()]
        self._outputs = [(info.shape, info.dtype) for info in call.fixed_outputs.values()]

    @property
    def outputs(self) -> dict[str, TensorInfo]:
        """Each output's shape, type, quantization and valid region."""
        return self.call.outputs

    def run(self, *inputs: Any, out: Any = None) -> Any:
        """The output, or a tuple of them. `out` holds those whose length does not depend on the data."""
        inputs = _padded(inputs, len(self._inputs))
        if _signature(inputs) != self._inputs:
            inputs = self._fitted(inputs, self.call.inputs, "input")
        if out is not None:
            out = tuple(out) if isinstance(out, tuple | list) else (out,)
            if _signature(out) != self._outputs:
                out = self._fitted(out, self.call.fixed_outputs, "output")
        if self._operator.check_values:
            self._operator.check(self.call, _values(self.call, inputs))
        results = self._execute(inputs, out)
        return results[0] if len(results) == 1 else results

    def _fitted(self, given: tuple[Any, ...], wanted: Any, kind: str) -> tuple[Any, ...]:
        operator = self.call.operator
        if len(given) > len(wanted):
            raise InvalidArgument(f"{operator}: got {len(given)} {kind}s, but has only {', '.join(wanted)}")
        if kind == "output" and not all(
            isinstance(x, np.ndarray | SimpleTensor) or is_device_array(x) for x in given
        ):
            raise InvalidArgument(f"{operator}: out must be an array, or a tuple of arrays")
        given = _padded(given, len(wanted))
        arrays = tuple(map(_array, given))
        for (name, info), tensor, array in zip(wanted.items(), given, arrays, strict=True):
            found = _info(tensor if isinstance(tensor, SimpleTensor) else array)
            alike = info and found and (info.shape, info.dtype) == (found.shape, found.dtype)
            if not (found is info or (alike and found and found.quantization in (None, info.quantization))):
                problem = f"is {found or 'missing'}, but was configured as {info or 'absent'}"
                raise InvalidArgument(f"{operator}: the {kind} {name} {problem}")
        return arrays


def _padded(given: tuple[Any, ...], count: int) -> tuple[Any, ...]:
    """None stands for each that was left off the end."""
    return given + (None,) * (count - len(given))


def _values(call: Call, inputs: Sequence[Any]) -> Values:
    named = dict(zip(call.inputs, inputs, strict=False))
    on_device = [name for name, array in named.items() if is_device_array(array)]
    return Values(lambda name: to_host(named[name]), on_device)


def to_device(array: Any, device: str | None = None) -> Any:
    """A pyopencl Array with these values. Operators take such arrays, and return them, without a copy."""
    from implementations.cl import transfer

    return transfer.to_device(_array(array), device)


def to_host(array: Any) -> Array:
    """A NumPy array with the values of an array on either side."""
    if not is_device_array(array):
        return _array(array)
    from implementations.cl import transfer

    return transfer.to_host(array)


def _signature(arrays: Sequence[Any]) -> list[Any]:
    """Quick to compare; anything but a plain array takes the careful path."""
    return [(x.shape, x.dtype) if type(x) is np.ndarray else None if x is None else False for x in arrays]


def _array(tensor: Any) -> Any:
    if tensor is None or is_device_array(tensor):
        return tensor
    if isinstance(tensor, np.ma.MaskedArray | TensorInfo):
        raise InvalidArgument(f"an array is needed, not a {type(tensor).__name__}")
    return tensor.array if isinstance(tensor, SimpleTensor) else np.asarray(tensor)


def _info(tensor: Any) -> TensorInfo | None:
    if tensor is None or isinstance(tensor, TensorInfo):
        return tensor
    if isinstance(tensor, SimpleTensor):
        return tensor.info
    array = _array(tensor)
    return TensorInfo(array.shape, array.dtype)


def validate(operator: str, /, *inputs: Any, **params: Any) -> Status:
    """Whether the operator accepts these arguments, which may be arrays or TensorInfos. Does no work."""
    try:
        declared = find_operator(operator)
        call = declared.bind([_info(each) for each in inputs], params)
        if not any(isinstance(each, TensorInfo) for each in inputs):
            declared.check(call, _values(call, _padded(inputs, len(call.inputs))))
    except InvalidArgument as error:
        return Status(str(error))
    return Status()


def configure(
    operator: str, /, *inputs: Any, backend: str = "cpu", device: str | None = None, **params: Any
) -> Configured:
    """Plan and build an operator once, from arrays or TensorInfos.

    `backend` is "reference", "cpu" or "cl"; `device` is the number or part of the name of an OpenCL device.
    """
    declared = find_operator(operator)
    call = declared.bind([_info(each) for each in inputs], params)
    if backend == "reference":
        return Configured(declared, call, reference_executor(declared, call))
    for kernel in backend_kernels(backend):
        if kernel.operator == operator and Contract(kernel).admits(call):
            return Configured(declared, call, executor(kernel, call, device))
    raise UsageError(f"the {backend} backend has no kernel for {call}")


def compute(
    operator: str,
    /,
    *inputs: Any,
    backend: str = "cpu",
    device: str | None = None,
    out: Any = None,
    **params: Any,
) -> Any:
    """Configure and run in one call. Recent plans are kept, so repeating a call is cheap."""
    described = tuple([(x.shape, x.dtype) if type(x) is np.ndarray else _info(x) for x in inputs])
    try:
        frozen = pickle.dumps(params)
    except (pickle.PicklingError, TypeError, AttributeError):
        return configure(operator, *inputs, backend=backend, device=device, **params).run(*inputs, out=out)
    return _configured(find_operator(operator), backend, device, described, frozen).run(*inputs, out=out)


@lru_cache(maxsize=64)
def _configured(
    operator: Operator, backend: str, device: str | None, inputs: Any, params: bytes
) -> Configured:
    infos = [TensorInfo(*each) if isinstance(each, tuple) else each for each in inputs]
    return configure(operator.name, *infos, backend=backend, device=device, **pickle.loads(params))
