"""A workload's data, and the judging of a contender's outputs."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from kernelvet.engine import diagnosis
from kernelvet.engine.accuracy import accuracy
from validation.call import Call
from validation.case import Case
from validation.tensor import Array, Shape, TensorInfo
from validation.tolerances import Tolerances
from validation.truth import Truth
from validation.verdict import Verdict, judge

PERIOD = 65537
"""The input of an elementwise operator repeats after so many elements: a prime, which no tile divides."""

ROW_PERIOD = 251
"""The same for the rows of a local operator's image."""

ALIGNMENT = 256
POISON = 0xA5


def aligned(info: TensorInfo, alignment: int = ALIGNMENT) -> Array:
    raw = np.empty(info.nbytes + alignment, np.uint8)
    start = -raw.ctypes.data % alignment
    return raw[start : start + info.nbytes].view(info.dtype).reshape(info.shape)


def _filled(info: TensorInfo, values: Array) -> Array:
    """An aligned array of `values`, repeated as often as it takes."""
    array = aligned(info)
    flat, whole = array.reshape(-1), info.size - info.size % max(values.size, 1)
    flat[:whole].reshape(-1, max(values.size, 1))[...] = values.reshape(-1)
    flat[whole:] = values.reshape(-1)[: info.size - whole]
    return array


class Workload:
    """Making one runs the reference. Contenders share its arrays, so each meets the same memory."""

    def __init__(self, case: Case, tolerances: Tolerances) -> None:
        self.call, self.tolerances = case.call, tolerances
        self.truth = self._truth(case)
        self.truth.expected  # noqa: B018
        pairs = zip(self.call.inputs.values(), self._data(), strict=True)
        self.inputs = [_filled(info, array) if info and array is not None else None for info, array in pairs]

    def _truth(self, case: Case) -> Truth:
        inputs = self.tolerances.confine(case.call, case.inputs(), case.rng("domain"))
        return Truth(case.operator, case.call, inputs)

    def _data(self) -> list[Array | None]:
        return list(self.truth.inputs.values())

    @cached_property
    def _outputs(self) -> list[Array]:
        return [aligned(info) for info in self.call.fixed_outputs.values()]

    def poisoned_outputs(self) -> list[Array]:
        for array in self._outputs:
            array.reshape(-1).view(np.uint8).fill(POISON)
        return self._outputs

    def judge(self, outputs: Mapping[str, Array]) -> list[Verdict]:
        return judge(self.truth, outputs, self.tolerances)

    def accuracy(self, verdicts: list[Verdict]) -> dict[str, Any]:
        """The figures for a case's record. A curve would say little of such ordinary inputs."""
        return {name: value for name, value in accuracy(self.truth, verdicts).items() if name != "curve"}

    def evidence(self, verdict: Verdict) -> str:
        """Of the outputs that were judged last."""
        return diagnosis.evidence(self.truth, verdict)


class Periodic(Workload):
    """The first input repeats, so the reference can run on a tensor with most periods cut out.

    Every element is still judged: a period that was cut equals the one that stays, or takes its place.
    """

    period, unit = PERIOD, "elements"
    margin = 0
    """What stays on each side of that period, for the sake of borders."""

    def _units(self, tensor: Array) -> Array:
        return tensor.reshape(-1)

    def _values(self, case: Case, period: Array) -> Array:
        """Libraries take a slow path for the logarithm of a negative number, which nobody wants timed."""
        (exact,) = Truth(case.operator, self._call_on(case, period.shape), [period]).exact.values()
        usual = np.isfinite(exact)
        return np.resize(period[usual], period.shape) if usual.any() else period

    def _call_on(self, case: Case, shape: Shape) -> Call:
        first, *others = case.call.inputs.values()
        assert first
        return case.operator.bind([replace(first, shape=shape), *others], case.arguments[1])

    def _truth(self, case: Case) -> Truth:
        length, *inner = self._units(np.broadcast_to(0, case.call.first_input.shape)).shape
        kept = min(length, 2 * self.margin + self.period + length % self.period)
        self._cut, self._judged_from = length - kept, self.margin
        infos, rng = self._call_on(case, (min(length, self.period), *inner)).inputs.values(), case.rng(0)
        drawn = [
            x.values(rng, info) if x and info else None
            for x, info in zip(case.arguments[0], infos, strict=True)
        ]
        period, *others = self.tolerances.confine(case.call, drawn, case.rng("domain"))
        assert period is not None
        first = np.resize(self._values(case, period), (kept, *inner))
        self._repeated = first[: self.period]
        return Truth(case.operator, self._call_on(case, first.shape), [first, *others])

    def _data(self) -> list[Array | None]:
        return [self._repeated, *super()._data()[1:]]

    def judge(self, outputs: Mapping[str, Array]) -> list[Verdict]:
        ((name, actual),), (info,) = outputs.items(), self.call.outputs.values()
        if (actual.shape, actual.dtype) != (info.shape, info.dtype):
            found = TensorInfo(actual.shape, actual.dtype)
            objection = "wrong output type or shape", f"{name} is {found}, but must be {info}"
            row = self.tolerances.row(self.truth.operator, self.call, name)
            return [Verdict(name, row, actual, 0, objection=objection)]
        units, end = self._units(actual), self.margin + self.period
        bits = units.view(f"u{units.itemsize}")
        worst: list[Verdict] = []
        for start in range(self.margin, end + self._cut, self.period):
            band = slice(start, start + self.period)
            if worst and (not worst[0].passed or np.array_equal(bits[band], bits[self.margin : end])):
                continue
            shortened = np.concatenate([units[: self.margin], units[band], units[end + self._cut :]])
            verdicts = super().judge({name: shortened})
            if not worst or verdicts[0].severity > worst[0].severity:
                worst, self._judged_from = verdicts, start
        return worst

    def accuracy(self, verdicts: list[Verdict]) -> dict[str, Any]:
        figures, (info,) = super().accuracy(verdicts), self.call.outputs.values()
        whole = math.prod(info.valid_region.shape) if info.valid_region else info.size
        return figures | ({"elements": whole} if verdicts[0].passed else {})

    def evidence(self, verdict: Verdict) -> str:
        end, before = self.margin + self.period, self._judged_from - self.margin
        note = (
            f"the output was judged with {self._cut:,} {self.unit} cut out: add {before:,} to a first index "
            f"from {self.margin:,} to {end - 1:,}, and {self._cut:,} to a later one\n"
        )
        return note * bool(self._cut and verdict.objection is None) + super().evidence(verdict)


class PeriodicRows(Periodic):
    period, unit, margin = ROW_PERIOD, "rows", ROW_PERIOD

    def _units(self, tensor: Array) -> Array:
        return tensor

    def _values(self, case: Case, period: Array) -> Array:
        return period


def make_workload(case: Case, tolerances: Tolerances) -> Workload:
    source, call = case.arguments[0][0], case.call
    if source and isinstance(source.fill, str) and len(call.outputs) == 1:
        if case.operator.elementwise and len(call.inputs) == 1:
            return Periodic(case, tolerances)
        if case.operator.local and call.first_input.ndim == 2 and call.first_input.rows > 4 * ROW_PERIOD:
            return PeriodicRows(case, tolerances)
    return Workload(case, tolerances)
