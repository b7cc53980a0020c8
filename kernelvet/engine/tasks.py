"""Tasks are what pytest runs: each yields one result record."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from kernelvet.backends import backend_kernels
from kernelvet.contract import Contract
from kernelvet.engine import sanitizer
from kernelvet.engine.checker import Checker, Record
from kernelvet.engine.options import Options
from kernelvet.engine.refusals import VALIDATE, check_refusal, refusals
from kernelvet.engine.selection import select_cases
from kernelvet.loading import declared_in
from validation.catalogue import find_operator, operators
from validation.errors import UsageError, unknown
from validation.implementation import Implementation
from validation.operator import Operator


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
        note, reason = None, "" if kernel.backend else contract.describe()
        if options.sanitize and not options.case:
            if kernel.arrays != "opencl":
                continue
            small = sanitizer.small_cases(cases)
            cases, left_out = small, left_out + len(cases) - len(small)
            reason = "; ".join(filter(None, [reason, "a few small cases, for the simulator"]))
        if cases and reason:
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
    if options.sanitize and not by_case and not options.case:
        raise UsageError("--sanitize needs an OpenCL kernel, one declared with source=")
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


def chosen_kernels(
    words: Sequence[str], backends: Sequence[str], names: Sequence[str]
) -> list[Implementation]:
    """Those that the `FILE.py`s among the words declare, and the built-in ones of the other words."""
    files = [each for each in words if each.endswith(".py")]
    named = [each for each in words if each not in files]
    return users_kernels(files, names) + (built_in_kernels(named, backends) if named or not files else [])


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
