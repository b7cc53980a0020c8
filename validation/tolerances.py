"""The limits in force: the operators' own rows, as a profile or a user's TOML table adjusts them."""

import math
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from validation.call import Call
from validation.catalogue import find_operator, operators
from validation.errors import UsageError, require, unknown
from validation.operator import Operator
from validation.params import Choice, Integer, ListOf, Real
from validation.rules import Identical, Listed, Row, applies
from validation.tensor import PLAIN_TYPES, QUANTIZED_TYPES, Array
from validation.ulps import Ulps

MAX_TABLE_BYTES = 2**20


@dataclass(frozen=True)
class Limit:
    """One `[[limit]]` of a table. What it leaves out stays as the operator declares it."""

    when: Mapping[str, Any] = field(default_factory=dict)
    ulps: float | None = None
    absolute: float = 0.0
    steps: int = 0
    domain: Sequence[float] | None = None
    reason: str = "Set by the table."

    def adjust(self, row: Row, half: bool) -> Row:
        if isinstance(row.rule, Listed | Identical):
            return row
        rule = replace(row.rule, steps=self.steps)
        if isinstance(rule, Ulps):
            rule = replace(rule, absolute=self.absolute)
            if self.ulps is not None:
                rule = replace(rule, half=self.ulps) if half else replace(rule, count=self.ulps)
        return Row(rule, self.reason)


_APPROXIMATE = "Relaxed profile: 10 bits, as OpenCL's half_ functions keep, plus an absolute 2^-11."
_ONE_STEP = {"uint8", "int8", "int16", *QUANTIZED_TYPES}
PROFILES = {
    "strict": [],
    "relaxed": [
        Limit({"output_type": "float32"}, ulps=8192, absolute=2**-11, reason=_APPROXIMATE),
        Limit({"output_type": "float16"}, ulps=16, absolute=2**-11, reason=_APPROXIMATE),
        Limit({"output_type": _ONE_STEP}, steps=1, reason="Relaxed profile: one step either way."),
    ],
}


@dataclass(frozen=True)
class Tolerances:
    name: str = "strict"
    limits: Sequence[Limit] = ()

    def _limit(self, call: Call, output: str) -> Limit | None:
        return next((each for each in self.limits if applies(each.when, call, output)), None)

    def row(self, operator: Operator, call: Call, output: str) -> Row:
        row = next((each for each in operator.tolerance if each.matches(call, output)), None)
        if row is None:
            raise UsageError(f"{operator.name} has no tolerance row for {output} of {call}")
        limit = self._limit(call, output)
        return limit.adjust(row, call.outputs[output].dtype == np.float16) if limit else row

    def domain(self, call: Call) -> Sequence[float] | None:
        limit = self._limit(call, next(iter(call.outputs)))
        return limit.domain if limit else None

    def confine(self, call: Call, inputs: list[Array | None], rng: np.random.Generator) -> list[Array | None]:
        """The inputs, with the floats that lie outside the table's domain drawn again inside it."""
        domain = self.domain(call)
        if domain is None:
            return inputs
        return [x if x is None or x.dtype.kind != "f" else _inside(x, domain, rng) for x in inputs]


def _inside(values: Array, domain: Sequence[float], rng: np.random.Generator) -> Array:
    low, high = domain
    kept = values.astype(np.float64)
    largest = float(np.finfo(values.dtype).max)
    drawn = rng.uniform(max(low, -largest), min(high, largest), values.shape).astype(values.dtype)
    # Rounding to the type can step over an end.
    drawn = np.where(drawn.astype(np.float64) < low, np.nextafter(drawn, np.inf), drawn)
    drawn = np.where(drawn.astype(np.float64) > high, np.nextafter(drawn, -np.inf), drawn)
    return np.where((kept >= low) & (kept <= high), values, drawn)


def load_tolerances(name: str | Path) -> Tolerances:
    """A profile by its name, or a table by its path."""
    if name in PROFILES:
        return Tolerances(str(name), PROFILES[str(name)])
    path = Path(name)
    if not path.is_file():
        raise UsageError(f"{unknown('tolerance profile', str(name), PROFILES)} (nor is it a file)")
    try:
        require(path.stat().st_size <= MAX_TABLE_BYTES, f"a table may have {MAX_TABLE_BYTES:,} bytes at most")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        for key in table.keys() - {"profile", "limit"}:
            raise UsageError(unknown("key", key, ["profile", "limit"]))
        profile = Choice(*PROFILES).parse("profile", table.get("profile", "strict"))
        entries = table.get("limit", [])
        listed = isinstance(entries, list) and all(isinstance(each, dict) for each in entries)
        require(listed, "write each limit as [[limit]], with double brackets")
        limits = [_parse_limit(number, entry) for number, entry in enumerate(entries, 1)]
    except (OSError, ValueError) as error:
        raise UsageError(f"{path}: {error}") from None
    return Tolerances(path.name, [*limits, *PROFILES[profile]])


_NUMBERS = {
    "ulps": Real(0, double=True),
    "absolute": Real(0, double=True),
    "steps": Integer(0),
    "domain": ListOf(Real(double=True), 2),
}


def _parse_limit(number: int, entry: Mapping[str, Any]) -> Limit:
    try:
        types = Choice(*PLAIN_TYPES, *QUANTIZED_TYPES)
        selectors: dict[str, Any] = {
            "operator": Choice(*operators()),
            "data_type": types,
            "output_type": types,
        }
        require("operator" in entry, f"the key 'operator' is missing; found {', '.join(entry) or 'none'}")
        operator = find_operator(selectors["operator"].parse("operator", entry["operator"]))
        selectors |= {
            name: each for name, each in operator.params.items() if isinstance(each, Choice | Integer)
        }
        for key in entry.keys() - {*selectors, *_NUMBERS, "reason"}:
            raise UsageError(unknown("key", key, [*selectors, *_NUMBERS, "reason"]))

        when = {
            key: {selectors[key].parse(key, each) for each in (value if isinstance(value, list) else [value])}
            for key, value in entry.items()
            if key in selectors
        }
        numbers = {key: _NUMBERS[key].parse(key, value) for key, value in entry.items() if key in _NUMBERS}
        require(numbers, f"it sets none of {', '.join(_NUMBERS)}")
        low, high = numbers.get("domain", (0, math.inf))
        require(low < high, f"domain must be [low, high], not {[low, high]}")
        return Limit(when, **numbers, reason=str(entry.get("reason", Limit.reason)))
    except UsageError as error:
        raise UsageError(f"limit {number}: {error}") from None
