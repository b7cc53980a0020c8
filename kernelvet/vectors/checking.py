"""Checks the reference, kernels, or a target's output files against vectors."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from kernelvet.contract import Contract
from kernelvet.engine import diagnosis
from kernelvet.engine.accuracy import accuracy
from kernelvet.engine.checker import Checker, Record, new_record, variant_of
from kernelvet.engine.examination import Subject
from kernelvet.engine.options import Options
from kernelvet.engine.tasks import Task, built_in_kernels, users_kernels
from kernelvet.engine.trial import Inputs
from kernelvet.vectors.files import Vector, read_vectors, read_windows, vector_files
from kernelvet.vectors.returned import read_outputs
from validation import window
from validation.case import Case, Input
from validation.catalogue import find_operator, operators
from validation.errors import InvalidArgument, UsageError, unknown
from validation.tensor import Array
from validation.tolerances import Tolerances, load_tolerances
from validation.verdict import Verdict

DISAGREES = "disagrees with the vector"


class VectorSubject(Subject):
    """A kernel has its own tolerance on top of the vector's, provided that the reference meets the vector."""

    repeatable = False

    def __init__(self, vector: Vector, tolerances: Tolerances) -> None:
        inputs = {name: Input(array.shape, array.dtype.name, array) for name, array in vector.inputs.items()}
        operator = find_operator(vector.operator)
        wanted = operator.input_names(vector.params)
        for name in inputs.keys() - wanted.keys():
            raise InvalidArgument(unknown("input", name, wanted))
        super().__init__(
            Case.literal(operator, [inputs.get(name) for name in wanted], vector.params), tolerances
        )
        self.vector = vector

    def draw(self, number: int) -> Inputs:
        return self.case.inputs()

    def objection(self, outputs: dict[str, Array]) -> str | None:
        return self.vector.objection(outputs, {name: self.truth.valid(name) for name in outputs})

    @cached_property
    def reference_objection(self) -> str | None:
        return self.objection(self.truth.expected)

    def judge(self, outputs: dict[str, Array], data: int = 0) -> list[Verdict]:
        verdicts = super().judge(outputs)
        if self.reference_objection:
            message = self.objection(outputs)
            return [
                replace(verdicts[0], deviations=None, objection=(DISAGREES, message) if message else None)
            ]
        return verdicts


def verdict_record(problem: str | None, cause: str = DISAGREES) -> Record:
    return (
        {"status": "failed", "failure": {"cause": cause, "message": problem}}
        if problem
        else {"status": "passed"}
    )


def _reference_outcome(checker: Checker, subject: VectorSubject) -> Record:
    elements = sum(each.size for each in subject.vector.outputs.values())
    return {"elements": elements, **verdict_record(subject.reference_objection)}


def _returned_outcome(checker: Checker, subject: VectorSubject, folder: Path) -> Record:
    try:
        verdicts = subject.judge(read_outputs(folder, subject.vector, subject.call))
    except InvalidArgument as error:
        return verdict_record(str(error), "an output file is missing or malformed")
    record = accuracy(subject.truth, verdicts) | {"status": "passed"}
    if not verdicts[0].passed:
        cause = diagnosis.likely_cause(subject.truth, verdicts[0], ())
        record |= verdict_record(diagnosis.evidence(subject.truth, verdicts[0]), cause)
    return record


def _window_outcome(checker: Checker, case: dict[str, Any], record: Record) -> Record:
    helpers = (
        "calculate_max_window",
        "calculate_max_enlarged_window",
        "calculate_max_window_horizontal",
        "split_window",
    )
    if case["function"] not in helpers:
        raise UsageError(unknown("window helper", case["function"], helpers))
    try:
        args = {
            key: window.BorderSize(**value) if key == "border" else value
            for key, value in case["args"].items()
        }
        found = [list(each) for each in getattr(window, case["function"])(**args)]
    except (TypeError, IndexError, AttributeError) as error:
        raise UsageError(f"window vector {case['id']}: {error}") from None
    problem = None if found == case["window"] else f"{case['function']} gives {found}, not {case['window']}"
    return record | {"elements": len(found), **verdict_record(problem)}


def _task(subject: VectorSubject, name: str, case: str, outcome: Any) -> Task:
    def run(checker: Checker) -> Record:
        return (
            new_record(subject.vector.operator, name, case)
            | variant_of(subject.call)
            | outcome(checker, subject)
        )

    return Task(subject.vector.operator, name, case, run)


def _unchecked(operator: str, case: str) -> Task:
    record = new_record(operator, "reference", case) | {
        "status": "skipped",
        "reason": f"no operator {operator} is declared",
    }
    return Task(operator, "reference", case, lambda checker: record)


def plan_vectors(
    options: Options, paths: Sequence[str], backends: Sequence[str], files: Sequence[str], outputs: str | None
) -> list[Task]:
    kernels = users_kernels(files) + built_in_kernels([], [each for each in backends if each != "reference"])
    contracts, tolerances = [Contract(each) for each in kernels], load_tolerances(options.tolerances)

    def tasks(path: Path) -> Iterator[Task]:
        if path.suffix == ".json":
            for case in read_windows(path) if "reference" in backends else ():
                names = "windows", "reference", f"vector:{path.stem}/{case['id']}"
                yield Task(*names, partial(_window_outcome, case=case, record=new_record(*names)))
            return
        for vector in read_vectors(path):
            name = f"vector:{path.stem}/{vector.id}"
            if vector.operator not in operators():
                yield _unchecked(vector.operator, name)
                continue
            try:
                subject = VectorSubject(vector, tolerances)
            except InvalidArgument as error:
                raise UsageError(f"{path}, case {vector.id}: {error}") from None
            if "reference" in backends:
                yield _task(subject, "reference", name, _reference_outcome)
            if outputs:
                yield _task(
                    subject,
                    Path(outputs).resolve().name,
                    name,
                    partial(_returned_outcome, folder=Path(outputs)),
                )
            for contract in contracts:
                if contract.kernel.operator == vector.operator and contract.admits(subject.call):
                    yield _task(subject, contract.kernel.name, name, lambda c, s, k=contract: c.outcome(k, s))

    return [task for path in vector_files(paths) for task in tasks(path)]
