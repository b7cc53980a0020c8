"""A case: choices from a dataset, built into a call and its data. Its id and the run's seed fix both."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from validation.call import Call
from validation.datasets.algebra import Choices
from validation.datasets.fills import FILLS, Fill
from validation.datasets.pictures import picture_values
from validation.datasets.quantizations import random_quant
from validation.errors import UsageError, unknown
from validation.operator import Operator
from validation.params import Quant
from validation.signature import keywords_for, names
from validation.tensor import QUANTIZED_TYPES, Array, TensorInfo, storage_type


class Input(NamedTuple):
    """An input that is yet to be filled. `fill` is a fill's name, a function, an array or a picture."""

    shape: Sequence[int]
    data_type: str
    fill: str | Fill | Array | Path = "uniform"

    def values(self, rng: np.random.Generator, info: TensorInfo) -> Array:
        fill = self.fill
        if isinstance(fill, str):
            if fill not in FILLS:
                raise UsageError(unknown("fill", fill, FILLS))
            fill = FILLS[fill]
        if isinstance(fill, Path):
            fill = picture_values(fill, rng, info)
        with np.errstate(all="ignore"):
            values = fill(rng, info) if callable(fill) else fill
            return np.broadcast_to(values, info.shape).astype(info.dtype, order="C")


def label(value: Any) -> str:
    """A choice as text that is safe in a shell, a file name and pytest's -k."""
    if isinstance(value, Path):
        return re.sub(r"[^\w.-]", "_", value.name)
    if isinstance(value, Mapping):
        return "+".join(map(label, value.values()))
    if isinstance(value, list | tuple):
        nested = any(isinstance(each, list | tuple) for each in value)
        return ("+" if nested else "x").join(map(label, value))
    return re.sub(r"[^\w.+-]", "_", str(value))


def case_id(choices: Choices) -> str:
    return "/".join(f"{name}:{label(value)}" for name, value in choices.items() if value is not None)


def parse_case_id(text: str, rows: Iterable[Choices]) -> Choices:
    """The choices that an id names. Its shape may be any; its other values must occur in `rows`."""
    known: dict[str, dict[str, Any]] = {}
    wanted = {name: word for name, _, word in (part.partition(":") for part in text.split("/"))}
    choices: Choices = dict.fromkeys(wanted)
    for row in rows:
        for name, value in row.items():
            known.setdefault(name, {})[label(value)] = value
        if wanted.keys() == {name for name, value in row.items() if value is not None}:
            choices |= dict.fromkeys(row)  # An id leaves out the axes that are None.
    for name, word in wanted.items():
        if name not in known:
            raise UsageError(unknown("axis in the case id", name, known))
        if name == "shape" and re.fullmatch(r"\d+(x\d+)*", word):
            choices[name] = tuple(map(int, word.split("x")))
        elif word in known[name]:
            choices[name] = known[name][word]
        else:
            raise UsageError(unknown(f"{name} in the case id", word, known[name]))
    return choices


@dataclass(frozen=True, eq=False)
class Case:
    """`pins` holds the values to which a kernel's contract confines parameters that are not axes."""

    operator: Operator
    choices: Choices
    seed: int = 0
    pins: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @classmethod
    def literal(cls, operator: Operator, inputs: Sequence[Input | None], params: Mapping[str, Any]) -> Self:
        """A case whose arguments are given, not built from choices."""
        case = cls(operator, dict(params))
        vars(case)["arguments"] = list(inputs), dict(params)
        return case

    @cached_property
    def id(self) -> str:
        return case_id(self.choices)

    def rng(self, purpose: object) -> np.random.Generator:
        text = f"{self.seed} {self.operator.name} {self.id} {purpose}"
        return np.random.default_rng(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=16).digest()))

    @cached_property
    def arguments(self) -> tuple[list[Input | None], dict[str, Any]]:
        operator = self.operator
        choices: Choices = {"data_type": operator.data_types[0], "fill": "uniform"} | self.choices
        for name, values in self.pins.items():
            if name not in choices:
                choices[name] = values[int(self.rng(name).integers(len(values))) if len(values) > 1 else 0]

        built: dict[str, Any] = {}
        if choices["data_type"] in QUANTIZED_TYPES:
            rng = self.rng("quantization")
            quants = (name for name, param in operator.params.items() if isinstance(param, Quant))
            built = {name: random_quant(rng, choices["data_type"]) for name in quants}
        if operator.build:
            extra = {"rng": self.rng("build")} if names(operator.build, "rng") else {}
            built |= operator.build(**keywords_for(operator.build, choices), **extra)
        built |= {name: value for name, value in choices.items() if isinstance(value, Input)}
        params = {name: value for name, value in (built | choices).items() if name in operator.params}

        default = Input(choices.get("shape", ()), choices["data_type"], choices["fill"])
        wanted = operator.input_names(params)
        return [built.get(name, default if required else None) for name, required in wanted.items()], params

    @cached_property
    def call(self) -> Call:
        """Raises InvalidArgument if the choices do not make a valid call."""
        inputs, params = self.arguments
        infos = [each and TensorInfo(each.shape, storage_type(each.data_type)) for each in inputs]
        return self.operator.bind(infos, params)

    def inputs(self, draw: int = 0) -> list[Array | None]:
        """The case's data; another `draw` gives other data of the same kind."""
        rng = self.rng(draw)
        pairs = zip(self.arguments[0], self.call.inputs.values(), strict=True)
        return [each.values(rng, info) if each and info else None for each, info in pairs]
