"""One case, one kernel: which calls to make, and what their results mean."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from kernelvet.engine import trial
from kernelvet.engine.guards import OUTPUT_POISONS, Layout
from kernelvet.engine.sandbox import InProcess, Mishap
from kernelvet.engine.trial import Inputs, Seen, Step
from validation.case import Case
from validation.implementation import Implementation
from validation.rules import differing
from validation.tensor import Array
from validation.tolerances import Tolerances
from validation.truth import Truth
from validation.verdict import Verdict, judge

PLAIN = Layout()
FENCED = Layout(fenced=True)
HUGE_BYTES = 2**28
"""A case above this size gets one call, to stay within memory."""


class Subject:
    """A case's data and truth, which every kernel that meets the case shares."""

    repeatable = True
    """Whether the case's id is enough to make it again."""

    def __init__(self, case: Case, tolerances: Tolerances) -> None:
        self.case, self.call, self.tolerances = case, case.call, tolerances

    def draw(self, number: int) -> Inputs:
        return self.tolerances.confine(self.call, self.case.inputs(number), self.case.rng(f"domain {number}"))

    @cached_property
    def data(self) -> list[Inputs]:
        """The inputs, and unless they are huge, others of their kind to run in between."""
        huge = sum(info.nbytes for info in self.call.tensors) > HUGE_BYTES
        return [self.draw(number) for number in range(1 if huge else 2)]

    @cached_property
    def truth(self) -> Truth:
        return Truth(self.case.operator, self.call, self.data[0])

    def judge(self, outputs: dict[str, Array], data: int = 0) -> list[Verdict]:
        truth = Truth(self.case.operator, self.call, self.data[data]) if data else self.truth
        return judge(truth, outputs, self.tolerances)


@dataclass
class Finding:
    """The outcome. A failure with no `cause` is one of values, whose pattern is yet to be read."""

    status: str = "passed"
    cause: str | None = None
    message: str = ""
    verdicts: list[Verdict] = field(default_factory=list)
    kernel_seconds: float | None = None
    mishap: str | None = None


@dataclass
class Examination:
    kernel: Implementation
    subject: Subject
    sandbox: InProcess
    deadline: float
    settings: Sequence[dict[str, Any]]
    source: str | None = None
    explain: bool = True
    """Make further calls to tell the causes of a failure apart."""
    brief: bool = False
    """Make only the calls that differ in their memory accesses."""

    def steps(self) -> list[Step]:
        """Twice as users would call it, then twice in awkward buffers, the first time on other data."""
        call = self.subject.call
        if len(self.subject.data) == 1:
            return [Step(FENCED)]
        seed = int(self.subject.case.rng("layout").integers(2**30))
        awkward, poison = Layout(padded=True, shifted=True, seed=seed), seed % 2
        if self.brief:
            return [Step(FENCED), Step(awkward, 0, poison, seed % len(self.settings))]
        steps = [Step(FENCED), Step(FENCED, poison=1), Step(awkward, 1, 1 - poison), Step(awkward, 0, poison)]
        steps += [Step(awkward, 0, poison, settings) for settings in range(1, len(self.settings))]
        first, output = call.first_input, next(iter(call.outputs.values()))
        if (
            self.kernel.in_place
            and self.kernel.writes_out
            and (first.shape, first.dtype) == (output.shape, output.dtype)
        ):
            steps.append(Step(awkward, 0, poison, in_place=True))
        return steps

    def _perform(self, steps: Sequence[Step]) -> list[Seen]:
        call, data = self.subject.call, self.subject.data
        return self.sandbox.call(self.kernel, self.deadline, trial.perform, call, data, steps, self.source)

    def _passes(self, *steps: Step) -> bool:
        """Whether the last of these calls gives the right result."""
        try:
            seen = self._perform(steps)
        except Mishap:
            return False
        return not seen[-1].damage and self.subject.judge(seen[-1].outputs or seen[0].outputs or {})[0].passed

    def run(self) -> Finding:
        steps = self.steps()
        try:
            seen = self._perform(steps)
        except Mishap as mishap:
            return self._after(mishap, steps[mishap.step])
        first = seen[0].outputs
        assert first
        finding = Finding(
            verdicts=self.subject.judge(first), kernel_seconds=min(each.seconds for each in seen)
        )
        for number, (step, each) in enumerate(zip(steps, seen, strict=False)):
            if each.damage:
                return Finding("failed", self._circumstance(step) or each.damage[0], ": ".join(each.damage))
            if step.layout == FENCED:
                if number and each.outputs and (unstable := self._instability(first, each.outputs)):
                    return unstable
            elif not finding.verdicts[0].passed:
                break
            # Other data needs a second reference only if the kernel seems to have ignored it.
            elif (each.outputs is None) == bool(step.data):
                verdicts = self.subject.judge(each.outputs or first, step.data)
                if not verdicts[0].passed and step.data:
                    return Finding("failed", STALE, "new inputs gave the previous call's result")
                if not verdicts[0].passed:
                    return Finding(
                        "failed", self._circumstance(step) or self._layout_cause(step), "", verdicts
                    )
        finding.status = "passed" if finding.verdicts[0].passed else "failed"
        return finding

    def _after(self, mishap: Mishap, step: Step) -> Finding:
        printed = self.sandbox.output()
        message = f"{mishap.message}\n{printed}".strip()
        cause = mishap.cause
        if self.explain and mishap.kind in ("died", "raised"):
            if mishap.kind == "died" and step.layout.fenced and self._survives(step._replace(layout=PLAIN)):
                cause = "reads past the end of an input"
            elif not step.layout.fenced:
                cause = self._circumstance(step) or self._layout_cause(step._replace(data=0), cause)
        return Finding(mishap.status, cause, message, mishap=mishap.kind)

    def _survives(self, step: Step) -> bool:
        try:
            self._perform([step])
        except Mishap:
            return False
        return True

    def _circumstance(self, step: Step) -> str | None:
        if step.in_place:
            return "wrong only in place"
        if step.settings:
            return "wrong only with " + ", ".join(f"{k}={v}" for k, v in self.settings[step.settings].items())
        return None

    def _layout_cause(self, step: Step, otherwise: str = "wrong only in some calls") -> str:
        """The plain calls were right and the awkward one was not: find what made the difference."""
        if not self.explain:
            return otherwise
        if not self._passes(Step(step.layout._replace(padded=False))):
            return "wrong only at an offset: assumes alignment or ignores offsets"
        if not self._passes(step):
            return "wrong only with strides: ignores them or reads the padding"
        return otherwise if self._passes(step._replace(data=1), step) else STALE

    def _instability(self, first: dict[str, Array], second: dict[str, Array]) -> Finding | None:
        """The same call with other poison gave another result."""
        for name, before in first.items():
            after, valid = second[name], self.subject.truth.valid(name)
            if (before.shape, before.dtype) != (after.shape, after.dtype):
                return Finding(
                    "failed", UNREPEATABLE, f"{name} was {list(before.shape)}, then {list(after.shape)}"
                )
            if before.shape != self.subject.truth.expected[name].shape and valid is not None:
                continue
            changed = differing(before, after) & (True if valid is None else valid)
            if not changed.any():
                continue
            verdicts = self.subject.judge(first)
            verdicts = self.subject.judge(second) if verdicts[0].passed else verdicts
            index = [int(each) for each in np.unravel_index(changed.argmax(), changed.shape)]
            count = f"{np.count_nonzero(changed)} elements of {name}"
            unwritten = _holds(before, OUTPUT_POISONS[0]) & _holds(after, OUTPUT_POISONS[1])
            if (unwritten & changed).any():
                return Finding(
                    "failed", "never written", f"{count} kept their poison, the first at {index}", verdicts
                )
            message = f"{count} differ between two calls on the same inputs, the first at {index}"
            return Finding("failed", self._instability_cause(), message, verdicts)
        return None

    def _instability_cause(self) -> str:
        if not self.explain:
            return UNREPEATABLE
        try:
            repeats = self._perform([Step(FENCED)] * 4)
        except Mishap:
            return UNREPEATABLE
        if any(each.outputs for each in repeats[1:]):
            return UNREPEATABLE
        return "reads the old output or memory around an input"


STALE = "keeps state from an earlier call"
UNREPEATABLE = "repeated runs differ"


def _holds(array: Array, poison: int) -> Array:
    bits = np.dtype(f"u{array.itemsize}")
    return array.view(bits) == np.full(array.itemsize, poison, np.uint8).view(bits)[0]
