"""What a kernel's declaration promises, and so which calls it must get right."""

import inspect
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from validation.call import Call
from validation.catalogue import find_operator
from validation.datasets.algebra import Scope
from validation.errors import UsageError, unknown
from validation.implementation import Implementation
from validation.params import REQUIRED, Choice
from validation.tensor import QUANTIZED_TYPES


class Contract:
    def __init__(self, kernel: Implementation) -> None:
        self.kernel = kernel
        try:
            self.operator = find_operator(kernel.operator)
            self.pins = self._pins()
            self.data_types = self._data_types()
        except UsageError as error:
            raise UsageError(f"{kernel.name}: {error}") from None

    def _takes(self, parameter: str) -> bool:
        inputs = self.operator.inputs
        return self.kernel.takes(parameter, 1 if callable(inputs) else len(inputs))

    def _pins(self) -> dict[str, list[Any]]:
        """The values to which each narrowed parameter is confined."""
        params, pins = self.operator.params, {}
        for name, values in self.kernel.only.items():
            if name not in params:
                raise UsageError(unknown("parameter in `only`", name, params))
            pins[name] = _listed(values)
            for value in pins[name]:
                if value is not None:
                    params[name].parse(name, value)
            if len(pins[name]) != 1 and not self._takes(name):
                raise UsageError(
                    f"`only` gives {len(pins[name])} values of {name}, which the function does not take"
                )
        for name, param in params.items():
            if name not in pins and not self._takes(name):
                if param.default is REQUIRED:
                    raise UsageError(f"{name} has no default: take it as a parameter, or pin it with `only`")
                pins[name] = [param.plain_default]
        return pins

    def _data_types(self) -> list[str]:
        inputs, supported = self.operator.inputs, self.operator.data_types
        quant = "" if callable(inputs) else f"{inputs[0]}_quant"
        quantized = quant in self.kernel.only or self._takes(quant)
        usable = [each for each in supported if quantized or each not in QUANTIZED_TYPES]
        if self.kernel.dtypes is None:
            return usable
        covered = []
        for dtype in _listed(self.kernel.dtypes):
            name = dtype if isinstance(dtype, str) else np.dtype(dtype).name
            matching = [each for each in supported if name in (each, QUANTIZED_TYPES.get(each))]
            if not matching:
                raise UsageError(unknown(f"data type of {self.operator.name}", name, supported))
            if not set(matching) & set(usable):
                raise UsageError(
                    f"{self.operator.name} takes {name} only quantized: the function must take {quant}"
                )
            covered += matching
        return [each for each in usable if each in covered]

    def scope(self, rounds: int = 1) -> Scope:
        listed = {name for name in self.pins if isinstance(self.operator.params[name], Choice)}
        keep = {
            name: [self.operator.params[name].parse(name, each) for each in self.pins[name]]
            for name in listed
        }
        pins = {name: values for name, values in self.pins.items() if name not in listed}
        return Scope(keep | {"data_type": self.data_types}, pins, rounds)

    @property
    def narrows(self) -> bool:
        kernel = self.kernel
        return bool(
            self.pins or kernel.where or kernel.shapes or self.data_types != list(self.operator.data_types)
        )

    def admits(self, call: Call) -> bool:
        kernel = self.kernel
        if call.data_type not in self.data_types:
            return False
        if kernel.shapes and call.first_input.shape not in map(tuple, kernel.shapes):
            return False
        if not all(call.params[name] in self._resolved(name, call) for name in self.pins):
            return False
        try:
            return kernel.where is None or bool(kernel.where(call))
        except IndexError:  # It asked for an axis that this case lacks.
            return False
        except Exception as error:
            raise UsageError(f"{kernel.name}: `where` raised {error!r} for {call}") from None

    def _resolved(self, name: str, call: Call) -> Iterable[Any]:
        param = self.operator.params[name]
        for value in self.pins[name]:
            if value is None:
                value = param.default(call) if callable(param.default) else param.default
            yield None if value is None else param.parse(name, value)

    def check_signature(self, call: Call) -> None:
        """Refuse a function that could not be called, before it fails every case."""
        kernel = self.kernel
        leading = ["program", "queue"] if kernel.arrays == "opencl" else []
        positional = [*leading, *(["case"] if kernel.plan else call.inputs)]
        offered = [*([] if kernel.plan else call.params), "out"]
        for slot, name in list(zip(positional, kernel.parameters, strict=False))[len(leading) + 1 :]:
            if name in offered and name != slot:
                raise UsageError(f"{kernel.name} must take {', '.join(positional)} before {name}")
        if callable(kernel.settings):
            return  # Their names depend on the device.
        offered += kernel.settings
        for name, each in list(kernel.parameters.items())[len(positional) :]:
            needed = each.default is each.empty and each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
            if needed and name not in offered:
                raise UsageError(f"{kernel.name}: {unknown(f'parameter of {call.operator}', name, offered)}")
        try:
            inspect.signature(kernel.function).bind_partial(*positional, **dict.fromkeys(kernel.settings))
        except TypeError as error:
            wanted = ", ".join([*positional, *kernel.settings])
            raise UsageError(f"{kernel.name} must take {wanted}: {error}") from None

    def describe(self) -> str:
        kernel, parts = self.kernel, []
        if self.data_types != list(self.operator.data_types):
            parts.append(f"only {', '.join(self.data_types)}")
        parts += [f"{name} in {self.pins[name]}" for name in kernel.only]
        if defaults := [name for name in self.pins if name not in kernel.only]:
            parts.append(f"default {', '.join(defaults)}")
        flags = {
            "cases that `where` accepts": kernel.where,
            "the listed shapes": kernel.shapes,
            "no padded rows": kernel.contiguous,
            f"aligned to {kernel.align} bytes": kernel.align > 1,
        }
        return "; ".join(parts + [text for text, applies in flags.items() if applies])


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Sequence | set) and not isinstance(values, str) else [values]
