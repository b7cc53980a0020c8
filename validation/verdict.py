"""Compares a kernel's outputs with the truth, inside the valid region."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from validation.rules import Deviations, Listed, Row
from validation.tensor import DATA_DEPENDENT, Array
from validation.tolerances import Tolerances
from validation.truth import Truth


@dataclass(frozen=True)
class Verdict:
    """On one output: either an `objection` to the whole of it, or the `deviations` of its elements."""

    output: str
    row: Row
    actual: Array
    compared: int
    deviations: Deviations | None = None
    objection: tuple[str, str] | None = None
    """A cause and a message."""

    @cached_property
    def passed(self) -> bool:
        return self.objection is None and (self.deviations is None or not self.deviations.wrong.any())

    @cached_property
    def worst(self) -> int | None:
        """The position in `deviations` of the element that uses most of its limit."""
        if self.deviations is None or not self.deviations.at.size:
            return None
        return int(np.argmax(self.deviations.error / np.maximum(self.deviations.limit, 1e-30)))

    @property
    def error_and_limit(self) -> tuple[float, float]:
        if self.deviations is None or self.worst is None:
            return 0.0, 0.0
        return float(self.deviations.error[self.worst]), float(self.deviations.limit[self.worst])

    @property
    def severity(self) -> tuple[bool, float]:
        error, limit = self.error_and_limit
        return not self.passed, error / max(limit, 1e-30)


def judge(truth: Truth, outputs: Mapping[str, Array], tolerances: Tolerances) -> list[Verdict]:
    """A verdict on each output, the worst first."""
    rows = {name: tolerances.row(truth.operator, truth.call, name) for name in truth.call.outputs}
    for name, row in rows.items():
        if objection := _malformed(truth, name, outputs[name]):
            return [Verdict(name, row, outputs[name], 0, objection=objection)]
    with np.errstate(all="ignore"):
        verdicts = [_judge_output(truth, outputs, name, row) for name, row in rows.items()]
        return sorted(verdicts, key=lambda each: each.severity, reverse=True)


def _malformed(truth: Truth, name: str, actual: Array) -> tuple[str, str] | None:
    info = truth.call.outputs[name]
    if actual.dtype != info.dtype:
        return "wrong output type", f"{name} is {actual.dtype}, but must be {info.dtype}"
    pairs = zip(actual.shape, info.shape, strict=False)
    if actual.ndim != info.ndim or any(wanted not in (n, DATA_DEPENDENT) for n, wanted in pairs):
        return "wrong output shape", f"{name} has the shape {list(actual.shape)}, but must be {info}"
    return None


def _judge_output(truth: Truth, outputs: Mapping[str, Array], name: str, row: Row) -> Verdict:
    actual, expected = outputs[name], truth.expected[name]
    if isinstance(row.rule, Listed):
        message = row.rule.objection(truth, outputs)
        objection = ("wrong entries in a list", message) if message else None
        return Verdict(name, row, actual, max(expected.size, 1), objection=objection)
    if actual.shape != expected.shape:
        message = f"{name} has the shape {list(actual.shape)}, but the reference gives {list(expected.shape)}"
        return Verdict(name, row, actual, expected.size, objection=("wrong length of a list", message))

    differs, valid = row.rule.differing(actual, expected), truth.valid(name)
    at = np.flatnonzero(differs if valid is None else differs & valid)
    compared = actual.size if valid is None else int(np.count_nonzero(np.broadcast_to(valid, actual.shape)))
    deviations = row.rule.measure(truth, name, at, actual.reshape(-1)[at]) if at.size else None
    return Verdict(name, row, actual, compared, deviations)
