"""One valid use of an operator, without its data."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from validation.tensor import Array, TensorInfo


@dataclass(frozen=True)
class Call:
    """Tensor descriptions and parameters, each also an attribute: `call.src.shape`, `call.border`.

    Parameters are checked, plain values with their defaults filled in; real ones are rounded to
    float32. An absent optional input is None.
    """

    operator: str
    inputs: dict[str, TensorInfo | None]
    params: dict[str, Any]
    outputs: dict[str, TensorInfo]

    def __getattr__(self, name: str) -> Any:
        # Through vars(), because unpickling asks for attributes before any field exists.
        for group in ("inputs", "params", "outputs"):
            if name in vars(self).get(group, ()):
                return vars(self)[group][name]
        raise AttributeError(f"{vars(self).get('operator')} has no input, parameter or output {name!r}")

    @property
    def first_input(self) -> TensorInfo:
        first = next(iter(self.inputs.values()))
        assert first is not None
        return first

    @property
    def data_type(self) -> str:
        return self.first_input.data_type

    @property
    def fixed_outputs(self) -> dict[str, TensorInfo]:
        """The outputs that the caller allocates; the others are returned by the kernel."""
        return {name: info for name, info in self.outputs.items() if not info.data_dependent}

    @property
    def tensors(self) -> list[TensorInfo]:
        """Every tensor of known size that the kernel reads or writes."""
        return [info for info in self.inputs.values() if info] + list(self.fixed_outputs.values())

    def __str__(self) -> str:
        inputs = ", ".join(f"{name}: {info}" for name, info in self.inputs.items() if info)
        params = ", ".join(f"{name}={value!r}" for name, value in self.params.items() if value is not None)
        return f"{self.operator}({'; '.join(filter(None, [inputs, params]))})"


@dataclass(frozen=True)
class Values:
    """`values(name)` fetches an input, so that an array leaves its device only if a check reads it."""

    fetch: Callable[[str], Any]
    on_device: Collection[str] = ()

    @classmethod
    def on_host(cls, call: Call, inputs: Sequence[Array | None]) -> "Values":
        return cls(dict(zip(call.inputs, inputs, strict=True)).__getitem__)

    def __call__(self, name: str) -> Array:
        return self.fetch(name)
