"""A workload's data, and the judging of a contender's outputs."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from kernelvet.engine import diagnosis
from kernelvet.engine.accuracy import accuracy
from validation.case import Case, Input
from validation.tensor import Array, TensorInfo
from validation.tolerances import Tolerances
from validation.truth import Truth
from validation.verdict import Verdict, judge

PERIOD = 65537
"""The input of an elementwise operator repeats after so many elements: a prime, which no tile divides."""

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
        pairs = zip(self.call.inputs.values(), self.truth.inputs.values(), strict=True)
        self.inputs = [_filled(info, array) if info and array is not None else None for info, array in pairs]

    def _truth(self, case: Case) -> Truth:
        inputs = self.tolerances.confine(case.call, case.inputs(), case.rng("domain"))
        return Truth(case.operator, case.call, inputs)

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
    """Every element is still judged, but the reference runs on one period, and equal periods count once."""

    _judged_from = 0

    def _truth(self, case: Case) -> Truth:
        (source, *_), params = case.arguments
        assert source
        length = min(PERIOD, case.call.first_input.size)
        period = Case.literal(case.operator, [Input((length,), source.data_type, source.fill)], params)
        values = source.values(case.rng(0), period.call.first_input)
        truth = Truth(
            case.operator, period.call, self.tolerances.confine(case.call, [values], case.rng("domain"))
        )
        # Libraries take a slow path for the logarithm of a negative number, which nobody wants timed.
        (drawn,), (exact,) = truth.inputs.values(), truth.exact.values()
        usual = np.isfinite(exact)
        if drawn is None or usual.all() or not usual.any():
            return truth
        return Truth(case.operator, period.call, [np.resize(drawn[usual], length)])

    def judge(self, outputs: Mapping[str, Array]) -> list[Verdict]:
        ((name, actual),), (info,) = outputs.items(), self.call.outputs.values()
        if (actual.shape, actual.dtype) != (info.shape, info.dtype):
            found = TensorInfo(actual.shape, actual.dtype)
            objection = "wrong output type or shape", f"{name} is {found}, but must be {info}"
            row = self.tolerances.row(self.truth.operator, self.call, name)
            return [Verdict(name, row, actual, 0, objection=objection)]
        flat = actual.reshape(-1)
        bits, length = flat.view(f"u{flat.itemsize}"), self.truth.call.first_input.size
        worst, self._judged_from = super().judge({name: flat[:length].copy()}), 0
        for start in range(length, flat.size, length):
            count = min(length, flat.size - start)
            if worst[0].passed and not np.array_equal(bits[start : start + count], bits[:count]):
                period = np.concatenate([flat[start : start + count], flat[count:length]])
                if (verdicts := super().judge({name: period}))[0].severity > worst[0].severity:
                    worst, self._judged_from = verdicts, start
        return worst

    def accuracy(self, verdicts: list[Verdict]) -> dict[str, Any]:
        return super().accuracy(verdicts) | (
            {"elements": self.call.first_input.size} if verdicts[0].passed else {}
        )

    def evidence(self, verdict: Verdict) -> str:
        place = f"in the flattened output, counting from element {self._judged_from:,}:\n"
        return place * (verdict.objection is None) + super().evidence(verdict)


def make_workload(case: Case, tolerances: Tolerances) -> Workload:
    periodic = case.operator.elementwise and len(case.call.inputs) == len(case.call.outputs) == 1
    source = case.arguments[0][0]
    return (Periodic if periodic and source and isinstance(source.fill, str) else Workload)(case, tolerances)
