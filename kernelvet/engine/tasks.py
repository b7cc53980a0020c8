"""Tasks are what pytest runs: each yields one result record."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kernelvet.backends import backend_kernels
from kernelvet.contract import Contract
from kernelvet.engine.checker import Checker, Record
from kernelvet.engine.options import Options
from kernelvet.engine.refusals import check_refusal, refusals
from kernelvet.engine.selection import select_cases
from kernelvet.loading import declared_in
from validation.catalogue import find_operator, operators
from validation.errors import UsageError, unknown
from validation.implementation import Implementation
from validation.operator import Operator

VALIDATE = "validate"
"""Stands for the implementation in cases of invalid arguments, which no kernel sees."""


@dataclass(frozen=True)
class Task:
    operator: str
    implementation: str
    case: str
    run: Callable[[Checker], Record]
    note: Record | None = None
    """A record on the kernel as a whole, written once however many of its tasks run."""

    @property
    def name(self) -> str:
        return f"{self.operator}/{self.implementation}/{self.case}"


def kernel_tasks(kernels: Iterable[Implementation], options: Options) -> list[Task]:
    """Grouped by operator, with the kernels taking each case in turn so that they share its reference."""
    by_case: dict[str, dict[str, list[Task]]] = {}
    for kernel in kernels:
        contract = Contract(kernel)
        cases, left_out = select_cases(contract, options)
        if not cases and not options.case:
            raise UsageError(
                f"no case of {kernel.operator} fits {kernel.name} ({contract.describe()}); "
                "if it needs particular shapes, list them with shapes=[...]"
            )
        note = None
        if cases and not kernel.backend and (reason := contract.describe()):
            names = {"operator": kernel.operator, "implementation": kernel.name}
            note = {"kind": "contract", **names, "left_out": left_out, "reason": reason}
        for case in cases:
            task = Task(
                kernel.operator,
                kernel.name,
                case.id,
                partial(Checker.check, contract=contract, case=case),
                note,
            )
            by_case.setdefault(kernel.operator, {}).setdefault(case.id, []).append(task)
        if cases and not kernel.plan:
            contract.check_signature(cases[0].call)
    return [task for cases in by_case.values() for tasks in cases.values() for task in tasks]


def refusal_tasks(declared: Iterable[Operator], options: Options) -> list[Task]:
    return [
        Task(
            operator.name,
            VALIDATE,
            f"invalid:{each.label}",
            partial(check_refusal, operator=operator, invalid=each),
        )
        for operator in ([] if options.case or options.sanitize else declared)
        for each in refusals(operator)
    ]


def built_in_kernels(names: Sequence[str], backends: Sequence[str]) -> list[Implementation]:
    """The backends' kernels for the named operators, or for all."""
    chosen = dict.fromkeys(find_operator(name).name for name in names or operators())
    available = [kernel for backend in backends for kernel in backend_kernels(backend)]
    return [kernel for name in chosen for kernel in available if kernel.operator == name]


def users_kernels(files: Sequence[str], names: Sequence[str] = ()) -> list[Implementation]:
    """The kernels that the files declare, or those of them with these names."""
    kernels = [each for file in files for each in declared_in(file) if isinstance(each, Implementation)]
    known = [each.name for each in kernels]
    for name in set(names) - set(known):
        raise UsageError(unknown("kernel", name, known))
    distinct: dict[tuple[str, str], Implementation] = {}
    for kernel in kernels:
        if distinct.setdefault((kernel.operator, kernel.name), kernel) is not kernel:
            raise UsageError(f"two kernels of {kernel.operator} are called {kernel.name}; give one a name=")
    return [each for each in distinct.values() if not names or each.name in names]


def plan_run(options: Options, names: Sequence[str], backends: Sequence[str]) -> list[Task]:
    declared = [find_operator(name) for name in dict.fromkeys(names or operators())]
    return kernel_tasks(built_in_kernels(names, backends), options) + refusal_tasks(declared, options)


def plan_check(options: Options, files: Sequence[str], names: Sequence[str]) -> list[Task]:
    kernels = users_kernels(files, names)
    if not kernels:
        raise UsageError(
            f"no function in {', '.join(Path(each).name for each in files)} has @kv.implementation"
        )
    declared = {each for file in files for each in declared_in(file) if isinstance(each, Operator)}
    return kernel_tasks(kernels, options) + refusal_tasks(
        sorted(declared, key=lambda each: each.name), options
    )
