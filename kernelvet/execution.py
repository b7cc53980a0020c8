"""Runs a kernel on whatever arrays a user has, copying only those that its contract does not cover."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from validation.call import Call
from validation.errors import InvalidArgument, UsageError
from validation.implementation import Implementation
from validation.operator import Operator
from validation.tensor import Array, row_pitch
from validation.truth import Truth

Execute = Callable[[tuple[Any, ...], tuple[Any, ...] | None], tuple[Any, ...]]
"""From the inputs, and the fixed outputs or None, to all the outputs."""


def is_device_array(tensor: Any) -> bool:
    return hasattr(tensor, "base_data")


def all_outputs(call: Call, fixed: Sequence[Any], returned: Any) -> tuple[Any, ...]:
    """The outputs in their declared order: `fixed` were written in place, the others `returned`."""
    count = len(call.outputs) - len(fixed)
    if count == 0:
        return tuple(fixed)
    values = returned if isinstance(returned, tuple | list) else (returned,)
    if len(values) != count or any(each is None for each in values):
        got = "None" if returned is None else f"{len(values)} values"
        raise TypeError(f"the kernel returned {got}, but must return {count} of {', '.join(call.outputs)}")
    written, rest = iter(fixed), iter(values)
    return tuple(
        next(written if fixed and not info.data_dependent else rest) for info in call.outputs.values()
    )


def executor(kernel: Implementation, call: Call, device: str | None) -> Execute:
    if not any(info.size for info in call.outputs.values()):
        return lambda inputs, out: out or tuple(np.empty(x.shape, x.dtype) for x in call.outputs.values())
    if kernel.arrays == "opencl":
        from implementations.cl.runner import configure

        return _for_any_layout(call, configure(kernel, call, device), kernel.contiguous, in_place=True)
    if kernel.arrays != "numpy" or kernel.align > 1:
        raise UsageError(
            f"{kernel.name} can be checked, but compute() cannot hand it the arrays that it needs"
        )
    run = kernel.prepare(call, kernel.launch_settings()[0])
    fixed = [(info.shape, info.dtype) for info in call.fixed_outputs.values()]
    only_fixed = len(fixed) == len(call.outputs)

    def writing(inputs: tuple[Any, ...], out: tuple[Any, ...] | None) -> tuple[Any, ...]:
        out = out or tuple([np.empty(*each) for each in fixed])
        returned = run(*inputs, *out)
        return out if only_fixed else all_outputs(call, out, returned)

    execute = (
        writing if kernel.writes_out else _returning(call, lambda inputs: all_outputs(call, (), run(*inputs)))
    )
    return _for_any_layout(call, execute, kernel.contiguous, kernel.in_place, host_only=True)


def reference_executor(operator: Operator, call: Call) -> Execute:
    def evaluate(inputs: tuple[Any, ...]) -> tuple[Array, ...]:
        # Copied, since a reference may return a view of its input.
        return tuple(each.copy() for each in Truth(operator, call, inputs).expected.values())

    return _for_any_layout(call, _returning(call, evaluate), contiguous=False, in_place=True, host_only=True)


def _returning(call: Call, evaluate: Callable[[tuple[Any, ...]], tuple[Any, ...]]) -> Execute:
    def execute(inputs: tuple[Any, ...], out: tuple[Any, ...] | None) -> tuple[Any, ...]:
        results = dict(zip(call.outputs, evaluate(inputs), strict=True))
        for name, array in zip(call.fixed_outputs, out or (), strict=False):
            array[...] = results[name]
            results[name] = array
        return tuple(results.values())

    return execute


def _for_any_layout(
    call: Call, execute: Execute, contiguous: bool, in_place: bool, host_only: bool = False
) -> Execute:
    def suits(array: Any) -> bool:
        if not isinstance(array, np.ndarray):
            if host_only and array is not None:
                raise InvalidArgument(f"{call.operator}: an array on a device needs backend='cl'")
            return True
        flags = array.flags
        rows = flags.c_contiguous or (not contiguous and row_pitch(array) is not None)
        return rows and flags.aligned and array.dtype.isnative

    def writable_as_it_is(array: Any, inputs: tuple[Any, ...]) -> bool:
        if isinstance(array, np.ndarray):
            if not array.flags.writeable:
                raise InvalidArgument(f"{call.operator}: out is read-only")
            for position, other in enumerate(inputs):
                allowed = in_place and position == 0 and other is array
                if not allowed and isinstance(other, np.ndarray) and np.may_share_memory(array, other):
                    return False
        return suits(array)

    def adapted(inputs: tuple[Any, ...], out: tuple[Any, ...] | None) -> tuple[Any, ...]:
        if not all(map(suits, inputs)):
            inputs = tuple(x if suits(x) else x.astype(x.dtype.newbyteorder("="), order="C") for x in inputs)
        if out is None:
            return execute(inputs, None)
        if len(out) > 1:
            on_host = [each for each in out if isinstance(each, np.ndarray)]
            if any(itertools.starmap(np.shares_memory, itertools.combinations(on_host, 2))):
                raise InvalidArgument(f"{call.operator}: the arrays in out overlap each other")
        direct = [writable_as_it_is(each, inputs) for each in out]
        if all(direct):
            return execute(inputs, out)
        staged = [
            x if ok else np.empty(x.shape, x.dtype.newbyteorder("="))
            for x, ok in zip(out, direct, strict=True)
        ]
        results = dict(zip(call.outputs, execute(inputs, tuple(staged)), strict=True))
        for name, array, written in zip(call.fixed_outputs, out, staged, strict=True):
            if written is not array:
                array[...] = written
                results[name] = array
        return tuple(results.values())

    return adapted
