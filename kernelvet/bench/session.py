"""Runs a benchmark's plan in a child process, and records what comes of each kernel and peer."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.live import Live

from implementations.cpu.threads import get_threads
from kernelvet.bench import measuring
from kernelvet.bench.measuring import Recipe, Settings
from kernelvet.bench.peer import all_peers
from kernelvet.bench.plan import Plan, batch
from kernelvet.bench.table import Table
from kernelvet.commands.running import summarize
from kernelvet.engine.checker import Checker, Record, new_record, variant_of
from kernelvet.engine.options import Options
from kernelvet.engine.recorder import Recorder, run_record
from kernelvet.engine.sandbox import PASSED_ON, Mishap, Sandbox
from validation.case import Case
from validation.errors import DeviceError
from validation.implementation import Implementation

THREAD_VARIABLES = (
    "KERNELVET_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS", "OPENCV_FOR_THREADS_NUM", "POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT",
)  # fmt: skip
"""Set before the child loads any library, which is when most of them size their pools."""

PATIENT_SECONDS = 900.0
"""For references, and for measuring the machine."""

PEER_SECONDS = 120.0
FATAL = ("died", "hung")
TROUBLE = (Mishap, *PASSED_ON)


def _brief(error: Exception) -> str:
    """The line that names the error, without the traceback before it."""
    text = error.message if isinstance(error, Mishap) else str(error)
    return next((line for line in text.splitlines() if line[:1].strip()), type(error).__name__)[:300]


class Output(Recorder):
    """Also prints the tables, and on a terminal how far the run has come."""

    def __init__(self, folder: Path, header: Record, table: Table, planned: int) -> None:
        self.table, self.planned = table, planned
        # With no thread of its own, which would run while something is being timed.
        self.progress = Live(console=table.console, auto_refresh=False, transient=True)
        super().__init__(folder, header)

    def add(self, record: Record) -> None:
        super().add(record)
        self.table.add(record)
        if self.progress.is_started:
            self.progress.update(f"{self.outcome.done}/{self.planned}", refresh=True)


class Session:
    def __init__(self, plan: Plan, options: Options, settings: Settings, output: Output) -> None:
        self.plan, self.settings, self.output, self.checker = plan, settings, output, Checker(options)
        threads = str(settings.threads or get_threads())
        self.sandbox = Sandbox(options.device, dict.fromkeys(THREAD_VARIABLES, threads))
        self._batch: list[Recipe] = []
        self._machines: dict[str, Record] = {}
        self._failed: set[tuple[Implementation, str | None]] = set()
        """Kernels with the variant that failed, or with None if all of the kernel is out."""
        self._lost_peers: dict[int, str] = {}

    def run(self) -> None:
        for kernel, tasks in self.plan.suites.items():
            for task in tasks:
                self.output.note(task.note)
                self.output.add(record := task.run(self.checker))
                if "failure" in record:
                    self._failed.add((kernel, None))
        try:
            for position, entry in enumerate(self.plan.entries):
                self._batch = batch(self.plan.entries[position:])
                peers: dict[str, list[Record]] = {}
                for kernel in entry.kernels:
                    self._bench(kernel, entry.case, peers)
        finally:
            self.sandbox.stop()

    def _call(self, kernel: Implementation, task: Callable[..., Any], *args: Any) -> Any:
        """A task that does not run the kernel, so that its trouble is no verdict on it."""
        try:
            return self.sandbox.call(kernel, PATIENT_SECONDS, task, *args)
        except Mishap as mishap:
            raise DeviceError(_brief(mishap)) from None

    def _on_workload(self, kernel: Implementation, deadline: float, task: Any, *args: Any) -> Any:
        self._call(kernel, measuring.prepare, self.settings, self._batch)
        return self.sandbox.call(kernel, deadline, task, self.settings, self._batch[0], *args)

    def _bench(self, kernel: Implementation, case: Case, peers: dict[str, list[Record]]) -> None:
        """`peers` keeps their results on this workload, for the next kernel on the same hardware."""
        variant = variant_of(case.call)
        record, figures = new_record(kernel.operator, kernel.name, case.id) | variant, None
        try:
            if self._failed & {(kernel, None), (kernel, str(variant))}:
                raise DeviceError("not timed, because the kernel had failed")
            record["device"], hardware, on_gpu = self._call(kernel, measuring.locate)
            machine = self._machine(kernel, hardware, on_gpu)
            deadline = self.checker.deadline(kernel, case.call) + 2 * self.settings.seconds
            checked, figures = self._on_workload(kernel, deadline, measuring.time_kernel)
        except PASSED_ON as error:
            checked = {"status": "skipped", "reason": str(error) or "out of memory"}
        except Mishap as mishap:
            failure = {"cause": mishap.cause, "message": f"{mishap.message}\n{self.sandbox.output()}".strip()}
            checked = {"status": "crashed" if mishap.kind in FATAL else "failed", "failure": failure}
            self.sandbox.stop()  # An error on a GPU can leave its context unusable.
        self.output.add(record | checked)
        if "failure" in checked:
            self._failed.add((kernel, None if checked["status"] == "crashed" else str(variant)))
        if figures:
            if hardware not in peers:
                peers[hardware] = self._peers(kernel, machine, on_gpu)
            names = {
                key: record[key] for key in ("operator", "implementation", "case", "data_type", "device")
            }
            self.output.add(
                {"kind": "bench", **names, "hardware": hardware, **figures, "peers": peers[hardware]}
            )

    def _machine(self, kernel: Implementation, hardware: str, on_gpu: bool) -> Record:
        if hardware in self._machines:
            return self._machines[hardware]
        limits = self._call(kernel, measuring.machine_limits, self.settings)
        machine = {"kind": "machine", "hardware": hardware, **limits, "peers": {}, "missing": {}}
        operators = {each.operator for each in self.plan.suites} if self.settings.peers else set()
        for library, number in {
            x.library: n for n, x in enumerate(all_peers()) if x.operator in operators
        }.items():
            try:
                if library.station_type(on_gpu):
                    machine["peers"][library.name] = self._call(kernel, measuring.library_version, number)
            except PASSED_ON as error:
                machine["missing"][library.name] = _brief(error)
        self.output.add(machine)
        return self._machines.setdefault(hardware, machine)

    def _peers(self, kernel: Implementation, machine: Record, on_gpu: bool) -> list[Record]:
        results = []
        for number, peer in enumerate(all_peers()):
            present = peer.operator == kernel.operator and peer.library.name in machine["peers"]
            if present and (figures := self._peer(kernel, number, on_gpu)):
                results.append(
                    {"name": peer.name, **figures, **({"differs": peer.differs} if peer.differs else {})}
                )
        return results

    def _peer(self, kernel: Implementation, number: int, on_gpu: bool) -> Record | None:
        if number in self._lost_peers:
            return {"skipped": self._lost_peers[number]}
        try:
            deadline = PEER_SECONDS + 2 * self.settings.seconds
            return self._on_workload(kernel, deadline, measuring.time_peer, number)
        except TROUBLE as error:
            died = isinstance(error, Mishap) and error.kind in FATAL
            if died or (on_gpu and not self._still_works(kernel, number)):
                self._lost_peers[number] = _brief(error)
                self.sandbox.stop()
            return {"skipped": _brief(error)}

    def _still_works(self, kernel: Implementation, number: int) -> bool:
        """After a bad access, CUDA refuses all work from the process."""
        try:
            self._call(kernel, measuring.library_version, number)
        except PASSED_ON:
            return False
        return True


def run_benchmark(plan: Plan, options: Options, settings: Settings, out: Path, command: str) -> int:
    """Print the tables, write the results and the report, and return the exit status."""
    console = Console(file=sys.stdout, highlight=False, soft_wrap=True, markup=False, emoji=False)
    table = Table(console, "least" if settings.minimum else "seconds")
    output = Output(out, run_record(command, options), table, plan.size)
    if console.is_terminal:
        output.progress.start()
    try:
        Session(plan, options, settings, output).run()
    finally:
        output.progress.stop()
        table.finish()
        summarize(output.outcome, console, time.monotonic() - output.started, plan.size)
        console.print(f"report: {output.finish(plan.size)}")
    if not output.outcome.exit_status and not table.has_rows:
        raise DeviceError("nothing could be timed")
    return output.outcome.exit_status
