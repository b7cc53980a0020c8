"""Turns a kernel and a case into a result record, and remembers how each kernel has fared."""

import socket
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from kernelvet.backends import BUILT_IN
from kernelvet.contract import Contract
from kernelvet.engine import diagnosis, reproducer, sanitizer, trial
from kernelvet.engine.accuracy import accuracy, finite
from kernelvet.engine.examination import Examination, Finding, Subject
from kernelvet.engine.options import Options
from kernelvet.engine.sandbox import InProcess, Mishap, Sandbox
from kernelvet.engine.shrinking import shrink
from validation.call import Call
from validation.case import Case
from validation.errors import DeviceError, InvalidArgument
from validation.implementation import Implementation
from validation.records import Failure
from validation.tolerances import load_tolerances

Record = dict[str, Any]

DEADLINE_SECONDS = 20.0
SECONDS_PER_ELEMENT = 1e-4
"""Added to the deadline, so that even a loop in plain Python finishes."""

MOST_MISHAPS = {"hung": 1, "build": 3, "died": 3}
MOST_FAILURES = 12
"""For each function and data type of a kernel."""

MOST_SHRINKS = 3

COMPILE_ONCE = {"POCL_WORK_GROUP_SPECIALIZATION": "0"}
"""PoCL compiles again for each work-group size, which is each shape if a launch leaves it open."""


Sandboxes = dict[tuple[str, str | None], Sandbox]
"""One child for each built-in backend, and one for each kind of users' kernels, on each device."""

SHARED_SANDBOXES: Sandboxes = {}


@dataclass
class History:
    failures: Counter[object] = field(default_factory=Counter)
    mishaps: Counter[str] = field(default_factory=Counter)
    causes: list[str] = field(default_factory=list)
    unavailable: str | None = None

    def excuse(self, variant: object) -> str | None:
        """Why no more time is spent on this variant of the kernel."""
        if any(self.mishaps[kind] >= most for kind, most in MOST_MISHAPS.items()):
            return "not run, because the kernel had already hung, crashed or failed to build"
        if self.failures[variant] >= MOST_FAILURES:
            return f"not run, because {MOST_FAILURES} similar cases had already failed"
        return self.unavailable


class Checker:
    def __init__(self, options: Options, sandboxes: Sandboxes = SHARED_SANDBOXES) -> None:
        self.options, self._sandboxes = options, sandboxes
        self.tolerances = load_tolerances(options.tolerances)
        self._histories: defaultdict[Implementation, History] = defaultdict(History)
        self._descriptions: dict[Implementation, tuple[str, list[dict[str, Any]]]] = {}
        self._last: Subject | None = None

    def sandbox(self, kernel: Implementation) -> InProcess:
        device = sanitizer.DEVICE if self.options.sanitize else self.options.device
        device = None if kernel.arrays == "numpy" else device
        if not self.options.isolate:
            return InProcess(device)
        built_in = kernel.backend in BUILT_IN
        key = kernel.name if built_in else kernel.arrays, device
        if key not in self._sandboxes:
            self._sandboxes[key] = Sandbox(device, sanitizer.ENVIRONMENT | ({} if built_in else COMPILE_ONCE))
        return self._sandboxes[key]

    def deadline(self, kernel: Implementation, call: Call) -> float:
        usual = DEADLINE_SECONDS + SECONDS_PER_ELEMENT * max(info.size for info in call.tensors)
        return self.options.timeout or (kernel.timeout or usual) * (
            sanitizer.SLOWDOWN if self.options.sanitize else 1
        )

    def describe(self, kernel: Implementation) -> tuple[str, list[dict[str, Any]]]:
        """The name of the kernel's device, and its launch settings there."""
        if kernel not in self._descriptions:
            self._descriptions[kernel] = self.sandbox(kernel).call(kernel, DEADLINE_SECONDS, trial.describe)
        return self._descriptions[kernel]

    def examine(self, kernel: Implementation, subject: Subject, **how: Any) -> Finding:
        try:
            settings = self.describe(kernel)[1]
        except Mishap as mishap:
            return Finding("crashed", "cannot be loaded", mishap.message, mishap="hung")
        deadline = self.deadline(kernel, subject.call)
        sandbox = self.sandbox(kernel)
        if not self.options.sanitize:
            return Examination(kernel, subject, sandbox, deadline, settings, **how).run()
        from implementations.cl.library import load_source

        how |= {"explain": False, "brief": True}
        finding = Examination(kernel, subject, sandbox, deadline, settings, **how).run()
        if complaint := sanitizer.complaint(sandbox.output(most=-1), load_source(kernel)):
            sandbox.stop()  # After a few errors the simulator stays silent for good.
            return Finding("failed", *complaint, mishap="sanitizer")
        return finding

    def history(self, kernel: Implementation) -> History:
        return self._histories[kernel]

    def subject(self, case: Case) -> Subject:
        """The last one is kept, because the backends take each case in turn."""
        last = self._last and self._last.case
        if not (
            self._last and last and (last.operator, last.id, last.pins) == (case.operator, case.id, case.pins)
        ):
            self._last = Subject(case, self.tolerances)
        return self._last

    def check(self, contract: Contract, case: Case) -> Record:
        started = time.perf_counter()
        record = new_record(case.operator.name, contract.kernel.name, case.id)
        try:
            record |= variant_of(case.call)
            record |= self.outcome(contract, self.subject(case))
        except (InvalidArgument, MemoryError) as error:
            record |= {"status": "skipped", "reason": str(error) or "out of memory"}
        return record | {"seconds": finite(time.perf_counter() - started, 3)}

    def outcome(self, contract: Contract, subject: Subject) -> Record:
        kernel, history = contract.kernel, self._histories[contract.kernel]
        variant = subject.call.params.get("function"), subject.call.data_type
        if reason := history.excuse(variant):
            return {"status": "skipped", "reason": reason}
        try:
            finding = self.examine(kernel, subject)
        except DeviceError as error:
            history.unavailable = str(error)
            return {"status": "skipped", "reason": str(error)}

        record: Record = {"status": finding.status}
        if kernel in self._descriptions:
            record["device"] = self._descriptions[kernel][0]
        if finding.verdicts:
            record |= accuracy(subject.truth, finding.verdicts)
            if domain := self.tolerances.domain(subject.call):
                record["tolerance"] += f", for inputs in {domain}"
        if finding.kernel_seconds is not None:
            record["kernel_seconds"] = finite(finding.kernel_seconds, 3)
        if finding.status != "passed":
            history.failures[variant] += 1
            history.mishaps[finding.mishap or ""] += 1
            record["failure"] = self._failure(contract, subject, finding)
        return record

    def _explained(self, kernel: Implementation, subject: Subject, finding: Finding) -> Failure:
        wrong = [each for each in finding.verdicts[:1] if not each.passed]
        lines = [finding.message, *(diagnosis.evidence(subject.truth, each) for each in wrong)]
        cause = finding.cause or diagnosis.likely_cause(
            subject.truth, wrong[0], self._histories[kernel].causes
        )
        failure: Failure = {"cause": cause, "message": "\n".join(filter(None, lines))}
        if wrong and wrong[0].deviations:
            failure["picture"] = diagnosis.picture(subject.truth, wrong[0])
        return failure

    def _failure(self, contract: Contract, subject: Subject, finding: Finding) -> Failure:
        kernel, case, causes = contract.kernel, subject.case, self._histories[contract.kernel].causes
        if not finding.mishap and (printed := self.sandbox(kernel).output()):
            finding.message = f"{finding.message}\nthe kernel printed:\n{printed}".strip()
        failure = self._explained(kernel, subject, finding)
        if not subject.repeatable:
            return failure
        if failure["cause"] not in causes:
            causes.append(failure["cause"])
            if (
                len(causes) <= MOST_SHRINKS
                and finding.mishap not in ("hung", "build")
                and not self.options.case
            ):
                case = shrink(case, lambda each: self._fails_alike(contract, each, finding))
                failure["smallest"] = case.id
            if script := reproducer.script(kernel, case, self.options):
                failure["script"] = script
        failure["command"] = reproducer.command(kernel, case, self.options)
        return failure

    def _fails_alike(self, contract: Contract, case: Case, original: Finding) -> bool:
        try:
            if not contract.admits(case.call):
                return False
        except InvalidArgument:
            return False
        subject = Subject(case, self.tolerances)
        finding = self.examine(contract.kernel, subject, explain=False)
        return (finding.status, finding.mishap, not finding.cause) == (
            original.status,
            original.mishap,
            not original.cause,
        )


def new_record(operator: str, implementation: str, case: str) -> Record:
    return {
        "kind": "case",
        "operator": operator,
        "implementation": implementation,
        "case": case,
        "host": _host(),
    }


_host = cache(socket.gethostname)


def variant_of(call: Call) -> Record:
    function = call.params.get("function")
    return {"data_type": call.data_type} | ({"function": function} if function else {})
