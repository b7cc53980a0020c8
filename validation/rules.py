"""How an output is judged. No rule excuses a share of the elements or hides an absolute floor."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np

from validation.call import Call
from validation.tensor import Array
from validation.truth import Truth


class Deviations(NamedTuple):
    """The elements that differ from the rounded truth, by flat index; the others have no error."""

    at: Array
    error: Array
    limit: Array
    unit: str

    @property
    def wrong(self) -> Array:
        return ~(self.error <= self.limit)


def differing(actual: Array, expected: Array) -> Array:
    """NaN meets NaN, and the sign of a zero does not count."""
    differs = actual != expected
    if actual.dtype.kind == "f" and differs.any():
        return differs & ((actual == actual) | (expected == expected))
    return differs


def pick(values: Any, shape: Sequence[int], at: Array) -> Array:
    """The elements at these flat indices of `values`, which may need broadcasting to `shape`."""
    values = np.asarray(values)
    if values.ndim == 0:
        return np.broadcast_to(values, at.shape)
    return np.broadcast_to(values, shape).reshape(-1)[at]


@dataclass(frozen=True)
class Rule:
    """Judges an output element by element. Only a user's table or a profile sets `steps`."""

    _: KW_ONLY
    steps: int = 0

    def differing(self, actual: Array, expected: Array) -> Array:
        return differing(actual, expected)

    def allowed_steps(self, truth: Truth, output: str, at: Array, actual: Array) -> Any:
        """How far each of these elements may be from its expected value, in the direction that it is."""
        return 0

    def measure(self, truth: Truth, output: str, at: Array, actual: Array) -> Deviations:
        """`actual` holds the kernel's elements at the flat indices `at`."""
        error = np.abs(actual.astype(np.float64) - truth.expected[output].reshape(-1)[at])
        limit = np.maximum(self.allowed_steps(truth, output, at, actual), np.full(at.shape, self.steps))
        return Deviations(at, np.nan_to_num(error, nan=np.inf, posinf=np.inf), limit, "steps")

    def describe(self, call: Call, output: str) -> str:
        """The limit as it applies to this output."""
        return str(self)

    def __str__(self) -> str:
        return f"within {self.steps}" if self.steps else "exact"


class Exact(Rule):
    """Equal to the reference."""


class Identical(Rule):
    """Equal with nothing flushed, the sign of a zero included: for operators that only move data."""

    def differing(self, actual: Array, expected: Array) -> Array:
        return differing(actual, expected) | ((actual == 0) & (np.signbit(actual) != np.signbit(expected)))

    def measure(self, truth: Truth, output: str, at: Array, actual: Array) -> Deviations:
        return Deviations(at, np.full(at.shape, np.inf), np.zeros(at.shape), "steps")

    def __str__(self) -> str:
        return "identical"


@dataclass(frozen=True)
class Between(Rule):
    """Integers that rounding decides: `bounds(truth, output)` gives each one's lowest and highest value."""

    bounds: Callable[[Truth, str], tuple[Array, Array]]

    def allowed_steps(self, truth: Truth, output: str, at: Array, actual: Array) -> Array:
        expected = truth.expected[output]
        low, high = (pick(bound, expected.shape, at) for bound in self.bounds(truth, output))
        return steps_towards(actual, expected.reshape(-1)[at], low, high)

    def __str__(self) -> str:
        return "what rounding can explain" + (f", or within {self.steps}" if self.steps else "")


def steps_towards(actual: Array, expected: Array, low: Array, high: Array) -> Array:
    centre = expected.astype(np.float64)
    return np.where(actual > expected, high - centre, centre - low)


@dataclass(frozen=True)
class Accepted(Rule):
    """For answers that form no interval: `accepts(truth, output, actual)` marks the right elements.

    It gets the whole output, with the expected values in place of undefined ones.
    """

    accepts: Callable[[Truth, str, Array], Array]

    def allowed_steps(self, truth: Truth, output: str, at: Array, actual: Array) -> Array:
        whole = truth.expected[output].copy()
        distance = np.abs(actual.astype(np.float64) - whole.reshape(-1)[at])
        whole.reshape(-1)[at] = actual
        accepted = pick(self.accepts(truth, output, whole), whole.shape, at)
        return np.where(accepted, np.nan_to_num(distance, nan=np.inf, posinf=np.inf), 0)

    __str__ = Between.__str__


@dataclass(frozen=True)
class Listed:
    """For lists whose length rounding can change, which are judged together.

    `objection(truth, outputs)` says what is wrong with the kernel's outputs, or returns None.
    """

    objection: Callable[[Truth, Mapping[str, Array]], str | None]

    def describe(self, call: Call, output: str) -> str:
        return str(self)

    def __str__(self) -> str:
        return "the entries that rounding can explain"


class Row:
    """A line of a tolerance table.

    `when` narrows it by `data_type` (of the first input), `output` (its name), `output_type` or any
    parameter; each takes one value or a set of them.
    """

    def __init__(self, rule: Rule | Listed, reason: str, /, **when: Any) -> None:
        self.rule, self.reason, self.when = rule, reason, when

    def matches(self, call: Call, output: str) -> bool:
        return applies(self.when, call, output)


def applies(when: Mapping[str, Any], call: Call, output: str) -> bool:
    facts = call.params | {
        "operator": call.operator,
        "data_type": call.data_type,
        "output": output,
        "output_type": call.outputs[output].data_type,
    }
    return all(
        key in facts and facts[key] in (list(wanted) if isinstance(wanted, set | frozenset) else [wanted])
        for key, wanted in when.items()
    )
