"""Which kernels meet which workloads, and in what order."""

import itertools
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kernelvet.backends import BUILT_IN
from kernelvet.bench.measuring import Recipe
from kernelvet.contract import Contract
from kernelvet.engine.job import keyword_filter
from kernelvet.engine.options import Options
from kernelvet.engine.selection import select_workloads
from kernelvet.engine.tasks import Task, kernel_tasks
from validation.case import Case
from validation.errors import UsageError
from validation.implementation import Implementation

AHEAD_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 128
"""The tensors of the workloads whose references run together. A reference needs many times as much."""

MOST_AHEAD = 4 * (os.cpu_count() or 1)


class Entry(NamedTuple):
    """A workload, and the kernels that are timed on it."""

    case: Case
    kernels: list[Implementation]


class Plan(NamedTuple):
    suites: dict[Implementation, list[Task]]
    """The cases that each of the users' kernels must pass, among guards, before it is timed."""
    entries: list[Entry]

    @property
    def size(self) -> int:
        return sum(map(len, self.suites.values())) + sum(len(entry.kernels) for entry in self.entries)


def make_plan(kernels: Iterable[Implementation], options: Options, keyword: str) -> Plan:
    matches, suites = keyword_filter(keyword), {}
    by_operator: dict[str, dict[tuple[str, str], Entry]] = {}
    for kernel in kernels:
        suite = [] if kernel.backend in BUILT_IN else kernel_tasks([kernel], options)
        for case in select_workloads(Contract(kernel), options):
            if matches(f"{kernel.operator}/{kernel.name}/{case.id}"):
                entries = by_operator.setdefault(kernel.operator, {})
                # Contracts can pin parameters that the id does not show.
                entries.setdefault((case.id, str(case.call)), Entry(case, [])).kernels.append(kernel)
                suites[kernel] = suite
    if not by_operator:
        raise UsageError(f"no workload matches -k {keyword!r}" if keyword else "there is no kernel to time")
    return Plan(suites, [entry for entries in by_operator.values() for entry in entries.values()])


def batch(entries: Sequence[Entry]) -> list[Recipe]:
    """The first workload, and the next ones, whose references may run beside its own."""

    def is_known(case: Case) -> bool:
        """The child meets a user's operator only with the first of its kernels."""
        origin = case.operator.origin
        return case.operator is entries[0].case.operator or bool(
            origin and origin.module.startswith("validation.")
        )

    cases = list(itertools.takewhile(is_known, (entry.case for entry in entries[:MOST_AHEAD])))
    totals = itertools.accumulate(sum(info.nbytes for info in case.call.tensors) for case in cases)
    count = max(1, sum(total <= AHEAD_BYTES for total in totals))
    return [Recipe(case.operator.name, case.choices, case.seed, case.pins) for case in cases[:count]]
