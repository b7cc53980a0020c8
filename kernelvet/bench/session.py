"""Runs a benchmark: which kernels meet which workloads, in what order, and what is recorded."""

import itertools
import os
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console

from implementations.cpu.threads import get_threads
from kernelvet.backends import BUILT_IN
from kernelvet.bench import measuring
from kernelvet.bench.measuring import Recipe, Settings
from kernelvet.bench.peer import all_peers
from kernelvet.bench.table import Table
from kernelvet.commands.running import summarize
from kernelvet.contract import Contract
from kernelvet.engine.checker import Checker, Record, new_record, variant_of
from kernelvet.engine.job import keyword_filter
from kernelvet.engine.options import Options
from kernelvet.engine.recorder import Recorder, run_record
from kernelvet.engine.sandbox import PASSED_ON, Mishap, Sandbox
from kernelvet.engine.selection import select_workloads
from validation.case import Case
from validation.errors import UsageError
from validation.implementation import Implementation

THREAD_VARIABLES = (
    "KERNELVET_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM", "POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT",
)  # fmt: skip

PATIENT_SECONDS = 900.0
"""For a reference, a peer, or measuring the machine."""

AHEAD_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 128
"""The tensors of the workloads whose references run together. A reference needs many times as much."""


class Entry(NamedTuple):
    """A workload, and the kernels that are timed on it."""

    case: Case
    contracts: list[Contract]

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.case.operator.name, self.case.choices, self.case.seed, self.case.pins)


def plan(kernels: Iterable[Implementation], options: Options, keyword: str) -> list[Entry]:
    matches, by_operator = keyword_filter(keyword), dict[str, dict[tuple[str, str], Entry]]()
    for kernel in kernels:
        contract = Contract(kernel)
        cases = select_workloads(contract, options)
        if not cases:
            raise UsageError(f"no case of {kernel.operator} fits {kernel.name} ({contract.describe()})")
        if not kernel.plan:
            contract.check_signature(cases[0].call)
        for case in cases:
            if matches(f"{kernel.operator}/{kernel.name}/{case.id}"):
                entries = by_operator.setdefault(kernel.operator, {})
                entries.setdefault((case.id, str(case.call)), Entry(case, [])).contracts.append(contract)
    if not by_operator:
        raise UsageError(f"no workload matches -k {keyword!r}" if keyword else "there is no kernel to time")
    return [entry for entries in by_operator.values() for entry in entries.values()]


def _brief(error: Exception) -> str:
    text = error.message if isinstance(error, Mishap) else str(error)
    return (text.strip().splitlines() or [type(error).__name__])[-1][:300]


class Session:
    def __init__(self, options: Options, settings: Settings, emit: Callable[[Record], None]) -> None:
        self.settings, self.emit, self.checker = settings, emit, Checker(options)
        # Set before the child loads any library, which is when most of them size their pools.
        environment = dict.fromkeys(THREAD_VARIABLES, str(settings.threads or get_threads()))
        self.sandbox = Sandbox(options.device, environment)
        self._machines: dict[str, Record] = {}
        self._lost: set[Implementation] = set()

    def _call(self, kernel: Implementation, task: Callable[..., Any], *args: Any) -> Any:
        return self.sandbox.call(kernel, PATIENT_SECONDS, task, *args)

    def run(self, entries: Sequence[Entry]) -> None:
        self._operators = {entry.case.operator.name for entry in entries}
        try:
            for position, entry in enumerate(entries):
                self._ahead = self._together(entries[position:])
                peers: dict[str, list[Record]] = {}
                for contract in entry.contracts:
                    self._bench(contract, entry, peers)
        finally:
            self.sandbox.stop()

    @staticmethod
    def _together(entries: Sequence[Entry]) -> list[Recipe]:
        """The first workload, and those of its operator whose references may run beside its own."""
        alike = list(
            itertools.takewhile(lambda each: each.case.operator is entries[0].case.operator, entries)
        )
        totals = itertools.accumulate(sum(info.nbytes for info in each.case.call.tensors) for each in alike)
        return [each.recipe for each in alike[: max(1, sum(total <= AHEAD_BYTES for total in totals))]]

    def _on_workload(self, kernel: Implementation, deadline: float, task: Any, *args: Any) -> Any:
        self._call(kernel, measuring.prepare, self.settings, self._ahead)
        return self.sandbox.call(kernel, deadline, task, self.settings, self._ahead[0], *args)

    def _bench(self, contract: Contract, entry: Entry, peers: dict[str, list[Record]]) -> None:
        kernel, case = contract.kernel, entry.case
        record = new_record(kernel.operator, kernel.name, case.id) | variant_of(case.call)
        if kernel in self._lost:
            return self.emit(
                record | {"status": "skipped", "reason": "not run, because the kernel had crashed or hung"}
            )
        if kernel.backend not in BUILT_IN:
            # Among guards first: a stray write in the child could spoil the other contenders' results.
            record = self.checker.check(contract, case)
            if record["status"] != "passed":
                return self.emit(record)
        try:
            device, hardware, on_gpu = self._call(kernel, measuring.locate)
            record["device"], machine = device, self._machine(kernel, hardware, on_gpu)
            deadline = self.checker.deadline(kernel, case.call) + 2 * self.settings.seconds
            checked, figures = self._on_workload(kernel, deadline, measuring.time_kernel)
        except PASSED_ON as error:
            return self.emit(record | {"status": "skipped", "reason": str(error) or "out of memory"})
        except Mishap as mishap:
            return self.emit(record | self._after(kernel, mishap))
        self.emit(record | checked)
        if figures:
            if hardware not in peers:
                peers[hardware] = self._peers(kernel, machine)
            names = {
                key: record[key] for key in ("operator", "implementation", "case", "data_type", "device")
            }
            self.emit({"kind": "bench", **names, "hardware": hardware, **figures, "peers": peers[hardware]})
        return None

    def _after(self, kernel: Implementation, mishap: Mishap) -> Record:
        fatal = mishap.kind in ("died", "hung")
        if fatal:
            self._lost.add(kernel)
        failure = {"cause": mishap.cause, "message": f"{mishap.message}\n{self.sandbox.output()}".strip()}
        self.sandbox.stop()  # An error on a GPU can leave its context unusable.
        return {"status": "crashed" if fatal else "failed", "failure": failure}

    def _machine(self, kernel: Implementation, hardware: str, on_gpu: bool) -> Record:
        if hardware not in self._machines:
            limits = self._call(kernel, measuring.machine_limits, self.settings)
            found: dict[str, str] = {}
            missing: dict[str, str] = {}
            for number, peer in enumerate(all_peers() if self.settings.peers else []):
                name = peer.library.name
                if (
                    peer.operator in self._operators
                    and peer.library.station_type(on_gpu)
                    and name not in found | missing
                ):
                    try:
                        found[name] = self._call(kernel, measuring.library_version, number)
                    except (Mishap, *PASSED_ON) as error:
                        missing[name] = _brief(error)
            self._machines[hardware] = {
                "kind": "machine",
                "hardware": hardware,
                **limits,
                "peers": found,
                "missing": missing,
            }
            self.emit(self._machines[hardware])
        return self._machines[hardware]

    def _peers(self, kernel: Implementation, machine: Record) -> list[Record]:
        results = []
        for number, peer in enumerate(all_peers()):
            if peer.operator == kernel.operator and peer.library.name in machine["peers"]:
                try:
                    figures = self._on_workload(kernel, PATIENT_SECONDS, measuring.time_peer, number)
                except (Mishap, *PASSED_ON) as error:
                    figures = {"skipped": _brief(error)}
                    if "illegal" in figures["skipped"].lower():  # CUDA refuses all work after a bad access.
                        self.sandbox.stop()
                if figures:
                    results.append(
                        {"name": peer.name, **figures} | ({"differs": peer.differs} if peer.differs else {})
                    )
        return results


def run_benchmark(
    entries: Sequence[Entry], options: Options, settings: Settings, out: Path, command: str
) -> int:
    """Print the tables, write the results and the report, and return the exit status."""
    recorder = Recorder(out, run_record(command, options))
    console = Console(file=sys.stdout, highlight=False, soft_wrap=True, markup=False, emoji=False)
    table = Table(console, "least" if settings.minimum else "seconds")

    def emit(record: Record) -> None:
        recorder.add(record)
        table.add(record)

    planned = sum(len(entry.contracts) for entry in entries)
    try:
        Session(options, settings, emit).run(entries)
    finally:
        table.finish()
        summarize(recorder.outcome, console, time.monotonic() - recorder.started, planned)
        console.print(f"report: {recorder.finish(planned)}")
    return recorder.outcome.exit_status
