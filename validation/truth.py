"""What the reference says of one call on one set of inputs."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from validation.call import Call
from validation.errors import UsageError
from validation.operator import Operator
from validation.reference.quantization import dequantize, quantize
from validation.signature import keywords_for, names
from validation.tensor import Array, TensorInfo

SMALLEST_NORMAL = float(np.finfo(np.float32).smallest_normal)


class Truth:
    """Inputs (as the reference sees them) and parameters are also attributes: `truth.src`, `truth.a`."""

    def __init__(self, operator: Operator, call: Call, inputs: Sequence[Array | None]) -> None:
        self.operator = operator
        self.call = call
        self.inputs = dict(zip(call.inputs, inputs, strict=True))
        with np.errstate(invalid="ignore"):
            self.real_inputs = {name: self._widened(name) for name in self.inputs}

    def __getattr__(self, name: str) -> Any:
        for group in (self.real_inputs, self.call.params):
            if name in group:
                return group[name]
        raise AttributeError(f"{self.operator.name} has no input or parameter {name!r}")

    def _widened(self, name: str) -> Array | None:
        array, info = self.inputs[name], self.call.inputs[name]
        if array is None or info is None:
            return None
        if info.quantization and not names(self.operator.reference, f"{name}_quant"):
            array = dequantize(array, info.quantization)
        widened = array.astype(np.float64) if array.dtype.kind == "f" else array.view()
        widened.flags.writeable = False  # Kernels and rules read the same data afterwards.
        return widened

    def evaluate(self, **changes: Any) -> dict[str, Array]:
        """The reference's unrounded outputs with some inputs or parameters changed."""
        inputs = [changes.get(name, array) for name, array in self.real_inputs.items()]
        params = {name: changes.get(name, value) for name, value in self.call.params.items()}
        reference = self.operator.reference
        with np.errstate(all="ignore"):
            results = reference(*inputs, **keywords_for(reference, params))
        results = results if isinstance(results, tuple) else (results,)
        if len(results) != len(self.call.outputs):
            declared = ", ".join(self.call.outputs)
            raise UsageError(
                f"the reference of {self.operator.name} returned {len(results)} outputs, not {declared}"
            )
        return dict(zip(self.call.outputs, map(np.asarray, results), strict=True))

    @cached_property
    def exact(self) -> dict[str, Array]:
        """The outputs before their one rounding."""
        outputs = self.evaluate()
        for name, info in self.call.fixed_outputs.items():
            if outputs[name].shape != info.shape:
                found = f"{outputs[name].dtype}{list(outputs[name].shape)}"
                raise UsageError(
                    f"the reference of {self.operator.name} returned {found}, but {name} is {info}"
                )
        return outputs

    @cached_property
    def expected(self) -> dict[str, Array]:
        return {name: rounded(self.exact[name], info) for name, info in self.call.outputs.items()}

    @cached_property
    def flushed(self) -> Self | None:
        """The truth with subnormal float32 inputs read as zero, or None if there are none."""
        inputs, changed = list(self.inputs.values()), False
        for position, array in enumerate(inputs):
            if array is not None and array.dtype == np.float32:
                subnormal = (np.abs(array) < SMALLEST_NORMAL) & (array != 0)
                if subnormal.any():
                    inputs[position] = np.where(subnormal, np.copysign(np.float32(0), array), array)
                    changed = True
        return type(self)(self.operator, self.call, inputs) if changed else None

    def valid(self, output: str) -> Array | None:
        """Which elements of an output are defined, or None if all are."""
        info = self.call.outputs[output]
        if info.valid_region:
            mask = np.zeros(info.shape, bool)
            mask[info.valid_region.slices] = True
            return mask
        return self.operator.valid_mask(self, output) if self.operator.valid_mask else None


def rounded(exact: Array, info: TensorInfo) -> Array:
    with np.errstate(all="ignore"):
        if info.quantization and exact.dtype.kind == "f":
            return np.asarray(quantize(exact, info.quantization, info.dtype))
        return exact.astype(info.dtype, order="C", copy=False)
