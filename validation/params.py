"""The kinds of parameter. Each checks a value, makes it plain, and knows values to try and to refuse."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from validation.errors import InvalidArgument, require, unknown
from validation.tensor import Quantization

REQUIRED: Any = type("Required", (), {"__repr__": lambda self: "REQUIRED"})()


class Param:
    """A parameter. Passing None asks for its default.

    `default` may be a function of the call, which sees the inputs and the parameters before this
    one. `examples` are the values that default cases try besides the default.
    """

    def __init__(self, *, default: Any = REQUIRED, examples: Sequence[Any] = ()) -> None:
        self.default = default
        self.examples = list(examples)

    def parse(self, name: str, value: Any) -> Any:
        """The value in its plain form; raises InvalidArgument."""
        raise NotImplementedError

    def illegal_values(self) -> list[Any]:
        return ["nonsense"]

    @property
    def plain_default(self) -> Any:
        """The default, or None (which asks for it) where it depends on the call."""
        return None if callable(self.default) else self.default

    def values_to_try(self) -> list[Any]:
        listed = self.default is REQUIRED or self.plain_default in self.examples
        return self.examples if listed else [self.plain_default, *self.examples]


class Choice(Param):
    def __init__(self, *options: Any, default: Any = REQUIRED) -> None:
        super().__init__(default=default, examples=options)

    def parse(self, name: str, value: Any) -> Any:
        if isinstance(value, np.dtype) or (isinstance(value, type) and issubclass(value, np.generic)):
            value = np.dtype(value).name
        if not np.isscalar(value) or value not in self.examples:
            raise InvalidArgument(unknown(name, value, self.examples))
        return self.examples[self.examples.index(value)]

    def __str__(self) -> str:
        return ", ".join(map(str, self.examples))


class Flag(Choice):
    def __init__(self, *, default: Any = REQUIRED) -> None:
        super().__init__(False, True, default=default)


class Integer(Param):
    kind = "an integer"

    def __init__(self, low: float = -math.inf, high: float = math.inf, **param: Any) -> None:
        super().__init__(**param)
        self.low, self.high = low, high

    def parse(self, name: str, value: Any) -> Any:
        whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        require(whole and self.low <= value <= self.high, f"{name} must be {self}, not {value!r}")
        return int(value)

    def illegal_values(self) -> list[Any]:
        return [1.5, *(each for each in (self.low - 1, self.high + 1) if math.isfinite(each))]

    def __str__(self) -> str:
        if math.isfinite(self.high):
            return f"{self.kind} from {self.low} to {self.high}"
        return f"{self.kind} of at least {self.low}" if math.isfinite(self.low) else self.kind


class Real(Integer):
    """A finite number, rounded to float32 unless `double`. With `positive`, zero is refused too."""

    kind = "a finite number"

    def __init__(self, *bounds: float, positive: bool = False, double: bool = False, **param: Any) -> None:
        super().__init__(*bounds, **param)
        self.positive, self.double = positive, double

    def parse(self, name: str, value: Any) -> float:
        real = isinstance(value, numbers.Real) and not isinstance(value, bool)
        with np.errstate(over="ignore"):
            rounded = float(value if self.double else np.float32(value)) if real else math.nan
        legal = math.isfinite(rounded) and self.low <= rounded <= self.high
        require(legal and (rounded > 0 or not self.positive), f"{name} must be {self}, not {value!r}")
        return rounded

    def illegal_values(self) -> list[Any]:
        return [math.nan, math.inf, *super().illegal_values()[1:], *([0.0] if self.positive else [])]

    def __str__(self) -> str:
        return "a finite number above 0" if self.positive else super().__str__()


class ListOf(Param):
    def __init__(self, item: Param, length: int | None = None, **param: Any) -> None:
        super().__init__(**param)
        self.item, self.length = item, length

    def parse(self, name: str, value: Any) -> list[Any]:
        items = value.tolist() if isinstance(value, np.ndarray) else value
        fits = isinstance(items, list | tuple) and self.length in (None, len(items))
        require(fits, f"{name} must be {self}, not {value!r}")
        return [self.item.parse(f"{name}[{index}]", each) for index, each in enumerate(items)]

    def illegal_values(self) -> list[Any]:
        return [3, *([each] * (self.length or 1) for each in self.item.illegal_values())]

    def __str__(self) -> str:
        return f"a list{f' of {self.length}' if self.length else ''}, each {self.item}"


class OneOrMany(ListOf):
    """One value, or a list with one for each channel."""

    def parse(self, name: str, value: Any) -> Any:
        return self.item.parse(name, value) if np.isscalar(value) else super().parse(name, value)

    def illegal_values(self) -> list[Any]:
        return self.item.illegal_values()

    def __str__(self) -> str:
        return f"{self.item}, or a list of them"


class Record(Param):
    """A dict with fixed keys. A field's default may be a function of the fields before it."""

    def __init__(self, fields: Mapping[str, Param], **param: Any) -> None:
        super().__init__(**param)
        self.fields = fields

    def parse(self, name: str, value: Any) -> dict[str, Any]:
        require(isinstance(value, Mapping), f"{name} must be {self}, not {value!r}")
        parsed: dict[str, Any] = {}
        parse_params(self.fields, value, into=parsed, context=parsed, owner=name)
        return parsed

    def __str__(self) -> str:
        return f"a dict of {', '.join(self.fields)}"


class Quant(Record):
    """`{"scale": s, "offset": o}`. Named `NAME_quant`, it makes the input NAME quantized."""

    def __init__(self, *, default: Any = None, per_channel: bool = False) -> None:
        scale = Real(positive=True)
        fields = {"scale": OneOrMany(scale) if per_channel else scale, "offset": Integer(default=0)}
        super().__init__(fields, default=default)

    def parse(self, name: str, value: Any) -> dict[str, Any]:
        return super().parse(name, value._asdict() if isinstance(value, Quantization) else value)

    def illegal_values(self) -> list[Any]:
        return [0.5, {"scale": 0.0}, {"offset": 1}]


def parse_params(
    declared: Mapping[str, Param],
    given: Mapping[str, Any],
    into: dict[str, Any],
    context: Any,
    owner: str = "",
) -> None:
    """Fill `into` in the declared order, so that a default can read the earlier values from `context`."""
    for name in given:
        if name not in declared:
            raise InvalidArgument(unknown(f"key of {owner}" if owner else "parameter", name, declared))
    for name, param in declared.items():
        full_name = f"{owner}.{name}" if owner else name
        value = given.get(name)
        if value is None:
            require(param.default is not REQUIRED, f"{full_name} is required: {param}")
            value = param.default(context) if callable(param.default) else param.default
        into[name] = None if value is None else param.parse(full_name, value)


def quantization_of(quant: Mapping[str, Any] | None) -> Quantization | None:
    if quant is None:
        return None
    scale = quant["scale"]
    return Quantization(tuple(scale) if isinstance(scale, list) else scale, quant["offset"])
